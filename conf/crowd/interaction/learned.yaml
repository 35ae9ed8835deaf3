# The mixture's network reads the nearest people: companions move together, strangers give way
neighbours: 12
readout: null
