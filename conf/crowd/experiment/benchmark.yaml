# @package _global_
# The public benchmarks: add -m dataset=eth,hotel,univ,zara1,zara2 for ETH/UCY, or dataset=sdd
defaults:
  - override /dataset: eth
  - override /evaluation: displacement
  - override /strategy: quick_mixture

adaptable: false  # they allow no knowledge of the site, and this halves the training time
