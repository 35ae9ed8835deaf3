# @package _global_
# Chiu and Marsella (2012): contrastive divergence on 1140 frames, then 1000 duels of DBGD
defaults:
  - override /model: paper
  - override /tuner: dbgd_context
  - override /judge: paper

optimizer:
  lr: 0.001
recipe:
  bottom_epochs: 20
  top_epochs: 20
  rollout_epochs: 0
  frames: 1140
tuner:
  clips: 20
  frames: 57
  always_keep: true
