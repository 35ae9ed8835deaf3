# One process
devices: 1
