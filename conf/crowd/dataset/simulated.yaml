# @package _global_
# A simulated social-force crowd with groups and destinations; needs no download
dataset:
  _target_: kinesica.crowd.simulation.simulated.simulated_dataset
  people: 300
  arrivals: 1.0 # people a second
  seed: 0 # of the crowd itself, so that runs with different seeds are scored on the same data
training_steps: 400 # of strategy=mixture, which keeps a first run short
