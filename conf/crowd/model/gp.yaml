# Traft's model: one GP for each axis, over the whole past in the data's own coordinates
_target_: kinesica.crowd.model.gp.PedestrianGP
kernel: ${model.prior.kernel}
prior:
  kernel: matern  # or squared_exponential
