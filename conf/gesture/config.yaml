defaults:
  - job
  - dataset: synthetic
  - model: phrases
  - optimizer: adam
  - trainer: single
  - callbacks: none
  - tuner: none
  - judge: paper
  - evaluation: motion
  - _self_
  - experiment: null

recipe:
  _target_: kinesica.gesture.training.recipe.Recipe

preview: 6.0  # seconds of held-out speech to animate, in TensorBoard and as a BVH; 0 for none
