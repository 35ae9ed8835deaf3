# @package _global_
# The mixture under the first paper's protocol, trained for it: one step ahead, with known goals
defaults:
  - traft2014
  - override /strategy: mixture

strategy:
  weights:
    next: 100.0
  augmentation:
    tempos: [-1.0]
    noisy: 0.1
    told: 0.6
