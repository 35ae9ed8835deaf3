# Simulated: likes little acceleration for the distance covered
_target_: kinesica.gesture.tuning.judges.smooth
_partial_: true
