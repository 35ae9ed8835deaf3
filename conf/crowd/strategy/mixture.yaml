# Fit the mixture and its network to all tracks at once, by the likelihood of each future
_target_: kinesica.crowd.fitting.training.MixtureTraining
steps: ${oc.select:training_steps,3000}  # the most updates
passes: 300  # the most times that the average sighting is drawn
batch_size: 512
balance: 0.7  # 0 draws every sighting equally often, 1 every scene
weights:
  density: 1.0  # of each future position
  likelihood: 0.3  # of the whole path
  next: 10.0  # the mean's error one step ahead
  path: 1.0  # the best path's error
  guided: 1.0  # the same, given a goal
  closest: 4.0  # the closest representative's mean error
  closest_end: 2.0  # the closest representative's final error
  shares: 0.1  # the representatives' probabilities
augmentation:
  _target_: kinesica.crowd.fitting.augmentation.Augmentation
  tempos: [1.3, -1.0]  # the tracks are also played this many times as fast; backwards if negative
  zoom: 0.15  # deviation of the log of a random scale
  noisy: 0.3  # share of examples with a tracker's noise
  noise: 0.6  # its largest deviation, in strides
  gappy: 0.15  # share of examples with gaps
  swirl: 1.0  # radians by which distant neighbours are turned about the walker
  told: 0.2  # share of examples whose goal is known
  alone: 0.2  # share of examples without their neighbours
