# One GP: the mean of every person's own fit
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.Bagged
