# Simulated: likes little acceleration for the distance covered
_target_: kinesica.gesture.taste.judges.smooth
_partial_: true
