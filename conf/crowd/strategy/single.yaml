# One GP, fitted to one person
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.Single
