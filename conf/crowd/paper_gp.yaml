# @package _global_
# What each of the first paper's strategies brings along, unless the command line says otherwise.
defaults:
  - override /model: gp
  - override /optimizer: scoring
  - override /interaction: none

paper:
  agents: 194-224  # whom experiment=traft2014 then trains on
