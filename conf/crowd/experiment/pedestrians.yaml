# @package _global_
# Train the model that ships: all of ETH/UCY, with more noise and gaps, as users' trackers have
defaults:
  - override /dataset: eth_ucy

training_steps: 4000
strategy:
  augmentation:
    noisy: 0.6
    noise: 1.0
    gappy: 0.4
