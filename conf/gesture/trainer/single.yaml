# One process
processes: 1
