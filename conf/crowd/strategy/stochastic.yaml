# The paper's GP: a few steps on each person in turn, until it settles
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.Stochastic
steps: 3  # of the optimizer, on one person
cycles: 20  # the most passes through everyone, or through 200 tracks drawn anew
tolerance: 0.02  # a pass that moves no log hyperparameter further ends the fit
