# Fit the mixture and its network to all tracks at once, by the likelihood of each future
_target_: kinesica.crowd.fitting.training.MixtureTraining
steps: ${training_steps}
augmentation:
  _target_: kinesica.crowd.fitting.augmentation.Augmentation
