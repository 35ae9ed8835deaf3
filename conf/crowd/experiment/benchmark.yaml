# @package _global_
# The ETH/UCY benchmark: add -m dataset=eth,hotel,univ,zara1,zara2
defaults:
  - override /dataset: eth
  - override /evaluation: displacement
