# The paper's GP with hyperparameters of your choice
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.Fixed
hyperparameters: ???  # [a,b,c,d], or one such list for each axis
