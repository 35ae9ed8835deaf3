# One GP, fitted to all tracks together
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.Joint
