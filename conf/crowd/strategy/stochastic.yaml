# One GP: a few steps on each person in turn, until it settles
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.Stochastic
