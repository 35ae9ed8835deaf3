# @package _global_
# Train the shipped model, or the run at model.path, further on your tracks: add dataset.path=FILE
defaults:
  - override /dataset: file
  - override /model: saved

finetune: true
training_steps: 500
model:
  path: pedestrians
