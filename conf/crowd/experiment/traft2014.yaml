# @package _global_
# The first paper's protocol: entropy on its 12 sequences, in pixels, with known goals
defaults:
  - override /dataset: ewap_eth
  - override /evaluation: entropy
  - override /strategy: bagged

adaptable: false
unit: px
paper:
  goals: true
  simulator_goals: ${paper.goals}
  absolute_clock: true
  repeats: 20  # the paper had 5; more estimate the same number with less noise
  train_on: ${paper.agents}  # the mixture trains on people in no sequence
