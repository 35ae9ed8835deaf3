defaults:
  - job
  - dataset: simulated
  - model: mixture
  - optimizer: adamw
  - interaction: learned
  - evaluation: displacement
  - strategy: mixture
  - evaluation/entropy@one_step
  - _self_
  - experiment: null

unit: ${oc.select:strategy.unit,m}  # m, or px to fit and score in the pixels of the scene's image
one_step:  # the entropy that a run reports if its evaluation has none
  repeats: 1  # read-outs a step
