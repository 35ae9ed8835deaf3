# Simulated: likes strokes and holds
_target_: kinesica.gesture.taste.judges.punctuated
_partial_: true
