# No duels: keep the model as it was trained
# The keys that every tuner has, so that a sweep over tuners may set them.
duels: null
clips: null
frames: null
flip: null
always_keep: null
