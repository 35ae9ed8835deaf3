# Traft's model: one GP for each axis, over the whole past in the data's own coordinates
_target_: kinesica.crowd.model.forecaster.Forecaster
prior:
  _target_: kinesica.crowd.model.prior.Prior
  kernel: matern  # or squared_exponential
