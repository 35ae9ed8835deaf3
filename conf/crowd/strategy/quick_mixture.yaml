# @package _global_
# The mixture in fewer steps, for data as large as the benchmarks'
defaults:
  - mixture@strategy
  - _self_
  - override /optimizer: soap

training_steps: 2300
strategy:
  weights:  # the representative paths are the slowest to learn
    closest: 6.0
    closest_end: 3.0
