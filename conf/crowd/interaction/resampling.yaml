# The paper's IGP: the mean of joint samples, resampled by those weights
defaults:
  - weighted_mean
  - _self_

readout:
  resample: true
