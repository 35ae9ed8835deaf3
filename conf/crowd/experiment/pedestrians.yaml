# @package _global_
# Train the model that ships: real and simulated sites, with the noise and gaps of users' trackers
defaults:
  - override /dataset: eth_ucy_and_sites

training_steps: 10000
strategy:
  batch_size: 384
  most_searched: 4_000_000
  augmentation:
    noisy: 0.55
    noise: 0.8
    gappy: 0.45
    dense: 0.3
