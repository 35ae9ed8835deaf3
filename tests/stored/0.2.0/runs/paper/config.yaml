seed: 0
device: cpu
threads: 1
dataset:
  _target_: kinesica.gesture.data.synthetic.synthetic_dataset
  takes: 3
  seconds: 8
  seed: 0
model:
  _target_: kinesica.gesture.model.hfcrbm.Architecture
  hidden: 8
  factors: 6
  features: 3
  order: 3
  feedback: false
  noise: 0
  paced: false
  rests: false
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 0.007
  fused: true
trainer:
  devices: 1
callbacks: {}
tuner:
  duels: null
  clips: null
  frames: null
  flip: null
  always_keep: null
judge:
  _target_: kinesica.gesture.tuning.judges.paper
  _partial_: true
evaluation:
  _target_: kinesica.gesture.evaluation.report.MotionEvaluation
  split: test
  seeds: 1
  baselines: false
recipe:
  _target_: kinesica.gesture.training.recipe.Recipe
  bottom_epochs: 2
  top_epochs: 1
  rollout_epochs: 0
  batches: 10
  batch_frames: 128
  sweeps: 1
  rollouts: 4
  rollout_frames: 48
  frames: null
preview: 0
