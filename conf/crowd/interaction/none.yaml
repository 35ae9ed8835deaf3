# Everyone is forecast alone
neighbours: 0
readout: null
