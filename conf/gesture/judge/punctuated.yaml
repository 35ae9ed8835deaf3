# Simulated: likes strokes and holds
_target_: kinesica.gesture.tuning.judges.punctuated
_partial_: true
