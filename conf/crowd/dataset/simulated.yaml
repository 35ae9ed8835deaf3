# A simulated social-force crowd with groups and destinations; needs no download
_target_: kinesica.crowd.simulation.simulated.simulated_dataset
people: 300
arrivals: 1.0 # people a second
seed: 0 # of the crowd itself, so that runs with different seeds are scored on the same data
