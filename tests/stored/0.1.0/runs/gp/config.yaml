seed: 0
device: cpu
threads: 1
dataset:
  _target_: kinesica.crowd.simulation.simulated.simulated_dataset
  people: 40
  arrivals: 1.0
  seed: 0
training_steps: 400
model:
  _target_: kinesica.crowd.model.forecaster.Forecaster
  prior:
    _target_: kinesica.crowd.model.prior.Prior
    kernel: matern
optimizer:
  _target_: kinesica.crowd.fitting.optimizers.Scoring
  steps: 50
  tolerance: 0.005
interaction:
  neighbours: 0
  readout: null
evaluation:
  _target_: kinesica.crowd.evaluation.entropy.Entropy
  goals: ${oc.select:paper.goals,false}
  absolute_clock: ${oc.select:paper.absolute_clock,false}
  repeats: ${oc.select:paper.repeats,5}
  split: test
paper:
  agents: 194-224
strategy:
  _target_: kinesica.crowd.fitting.strategies.Joint
one_step:
  _target_: kinesica.crowd.evaluation.entropy.Entropy
  goals: ${oc.select:paper.goals,false}
  absolute_clock: ${oc.select:paper.absolute_clock,false}
  repeats: 1
  split: test
unit: ${oc.select:strategy.unit,m}
