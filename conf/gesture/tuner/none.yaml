# No duels: keep the model as it was trained
_target_: kinesica.rating.simulation.no_tuning
# The keys that every tuner has, so that a sweep over tuners may set them.
duels: null
clips: null
frames: null
flip: null
always_keep: null
