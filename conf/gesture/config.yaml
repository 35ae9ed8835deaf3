defaults:
  - job
  - dataset: synthetic
  - model: lively
  - optimizer: adam
  - trainer: single
  - tuner: none
  - judge: paper
  - evaluation: motion
  - _self_
  - experiment: null

recipe:
  bottom_epochs: 8  # of contrastive divergence on the poses
  top_epochs: 4  # of contrastive divergence on their codes, given the speech
  rollout_epochs: 12  # of matching generated motion to the speaker's; 0 is the paper's training
  batches: 50  # in an epoch, however much data there is
  batch_frames: 128  # in a batch of contrastive divergence
  sweeps: 1  # the k of CD-k
  rollouts: 26  # in a batch of rollouts
  rollout_frames: 48  # that the gradient flows back through
  frames: null  # train on only the first so many frames

preview: 6.0  # seconds of held-out speech to animate, in TensorBoard and as a BVH; 0 for none
