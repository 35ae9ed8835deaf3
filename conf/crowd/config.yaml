defaults:
  - job
  - dataset: simulated
  - model: mixture
  - optimizer: adamw
  - interaction: learned
  - evaluation: displacement
  - strategy: mixture
  - _self_
  - experiment: null

unit: ${oc.select:strategy.unit,m}  # m, or px to fit and score in the pixels of the scene's image
