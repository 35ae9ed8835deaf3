# Fit the mixture and its network to all tracks at once, by the likelihood of each future
_target_: kinesica.crowd.fitting.training.MixtureTraining
steps: 6000  # the most updates
passes: 100  # the most times that the average sighting is drawn
batch_size: 256
balance: 0.5  # 0 draws every sighting equally often, 1 every scene
weights:
  density: 1.0  # of each future position
  likelihood: 0.3  # of the whole path
  path: 1.0  # the best path's error
  guided: 1.0  # the same, given a goal
  closest: 3.0  # the closest representative's mean error
  closest_end: 1.5  # the closest representative's final error
  shares: 0.1  # the representatives' probabilities
augmentation:
  _target_: kinesica.crowd.fitting.examples.Augmentation
  tempos: [1.5, 2.0]  # the tracks are also played this many times as fast
  zoom: 0.15  # deviation of the log of a random scale
  noisy: 0.3  # share of examples with a tracker's noise
  noise: 0.6  # its largest deviation, in strides
  gappy: 0.1  # share of examples with gaps
  alone: 0.1  # share of examples without their neighbours
