# As dbgd, but only in the weights that read the speech
defaults:
  - dbgd
  - _self_

weights: context
