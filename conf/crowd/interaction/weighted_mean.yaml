# The paper's IGP: the mean of joint samples, weighted against collisions
neighbours: 0
readout:
  _target_: kinesica.crowd.model.igp.Readout
  alpha: 1.0  # how much of a sample's weight a collision takes
  h: ${oc.select:interaction.h.${unit},0}
  samples: 100
  resample: false
h: {m: 0.5, px: 11}  # the distance that counts as close, by unit
