seed: 0
device: cpu
threads: 1
unit: m
training_steps: 400
finetune: false
adaptable: true
kernel:
  _target_: gpytorch.kernels.AdditiveKernel
  _args_:
  - _target_: gpytorch.kernels.ScaleKernel
    base_kernel:
      _target_: gpytorch.kernels.ProductKernel
      _args_:
      - _target_: gpytorch.kernels.MaternKernel
      - _target_: gpytorch.kernels.PeriodicKernel
  - _target_: gpytorch.kernels.ScaleKernel
    base_kernel:
      _target_: gpytorch.kernels.PolynomialKernel
      power: 1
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
  kernel:
    _target_: gpytorch.kernels.AdditiveKernel
    _args_:
    - _target_: gpytorch.kernels.ScaleKernel
      base_kernel:
        _target_: gpytorch.kernels.ProductKernel
        _args_:
        - _target_: gpytorch.kernels.MaternKernel
        - _target_: gpytorch.kernels.PeriodicKernel
    - _target_: gpytorch.kernels.ScaleKernel
      base_kernel:
        _target_: gpytorch.kernels.PolynomialKernel
        power: 1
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
  _target_: kinesica.crowd.fitting.strategies.Bagged
trainer:
  devices: 1
callbacks: {}
