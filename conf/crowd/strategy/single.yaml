# The paper's GP, fitted to one person
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.Single
agent: null  # an id among the training people; null: whoever has the longest track
