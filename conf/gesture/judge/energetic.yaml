# Simulated: likes energy in the arms
_target_: kinesica.gesture.taste.judges.energetic
_partial_: true
