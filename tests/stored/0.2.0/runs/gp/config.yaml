seed: 0
device: cpu
threads: 1
unit: m
training_steps: 400
finetune: false
adaptable: true
kernel: null
one_step:
  _target_: kinesica.crowd.evaluation.entropy.Entropy
  goals: false
  absolute_clock: false
  repeats: 5
  split: test
  most_cases: 200000
paper:
  goals: false
  simulator_goals: null
  absolute_clock: false
  repeats: 5
  agents: 194-224
  train_on: null
dataset:
  _target_: kinesica.crowd.simulation.simulated.simulated_dataset
  people: 40
  arrivals: 1.0
  seed: 0
model:
  _target_: kinesica.crowd.model.gp.PedestrianGP
  kernel: matern
  prior:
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
  goals: false
  absolute_clock: false
  repeats: 5
  split: test
  most_cases: 200000
strategy:
  _target_: kinesica.crowd.fitting.strategies.Joint
trainer:
  devices: 1
callbacks: {}
