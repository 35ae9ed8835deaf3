defaults:
  - job
  - _self_
  - dataset: simulated
  - model: mixture
  - kernel: null
  - optimizer: adamw
  - interaction: learned
  - evaluation: displacement
  - strategy: mixture
  - trainer: single
  - callbacks: none
  - experiment: null

unit: m  # or px, to fit and score in the pixels of the scene's image
training_steps: 3000  # of strategy=mixture; a data set or an experiment may set another number
finetune: false  # fit a saved model further, as experiment=finetune does
adaptable: true  # a new mixture also learns to read a site's tracks and to look 20 s ahead
kernel: null  # a GPyTorch kernel in place of the model's own
one_step:  # the entropy that a run reports if its evaluation has none
  _target_: kinesica.crowd.evaluation.entropy.Entropy
  goals: ${paper.goals}
  absolute_clock: ${paper.absolute_clock}
  repeats: 1
paper:  # the parts of the first paper's protocol, which experiment=traft2014 turns on
  goals: false  # reveal each track's last point and its time
  simulator_goals: null  # the same for evaluation=full_entropy; null: only to your own simulator
  absolute_clock: false  # use the scene's time; otherwise now is 0
  repeats: 5  # read-outs a step, where the interaction samples
  agents: null  # whom the paper's strategies train on
  train_on: null  # whom dataset=ewap_eth trains on
