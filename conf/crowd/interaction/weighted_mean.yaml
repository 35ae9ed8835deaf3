# The paper's IGP: the mean of joint samples, weighted against collisions
neighbours: 0
readout:
  _target_: kinesica.crowd.model.igp.Readout
  h: ${interaction.h.${unit}}
h: {m: 0.5, px: 11}  # the distance that counts as close, by unit
