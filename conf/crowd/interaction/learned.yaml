# The mixture's network reads the nearest people: companions move together, strangers give way
neighbours: 8
readout: null
