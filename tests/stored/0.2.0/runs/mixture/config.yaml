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
  agents: null
  train_on: null
dataset:
  _target_: kinesica.crowd.simulation.simulated.simulated_dataset
  people: 40
  arrivals: 1.0
  seed: 0
model:
  _target_: kinesica.crowd.model.mixture_forecaster.MixtureForecaster
  neighbours: 12
  kernel: matern
  components: 3
  paths: 4
  memory: 8
  reach: 12
  width: 8
  depth: 2
  precedents: 24
  far_reach: 50
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 0.005
  betas:
  - 0.9
  - 0.98
  weight_decay: 0.05
  fused: true
interaction:
  neighbours: 12
  readout: null
evaluation:
  _target_: kinesica.crowd.evaluation.entropy.Entropy
  goals: false
  absolute_clock: false
  repeats: 5
  split: test
  most_cases: 200000
strategy:
  _target_: kinesica.crowd.fitting.training.MixtureTraining
  steps: 50
  augmentation:
    _target_: kinesica.crowd.fitting.augmentation.Augmentation
    tempos:
    - 1.3
    - -1.0
    zoom: 0.15
    noisy: 0.3
    noise: 0.6
    gappy: 0.15
    swirl: 1.0
    told: 0.2
    alone: 0.2
    dense: 0.2
    familiar: 0.6
  passes: 300
  batch_size: 512
  balance: 0.7
  weights:
    density: 1.0
    likelihood: 0.3
    next: 10.0
    path: 1.0
    guided: 1.0
    closest: 4.0
    closest_end: 2.0
    shares: 0.1
  most_searched: 2500000
trainer:
  devices: 1
callbacks: {}
