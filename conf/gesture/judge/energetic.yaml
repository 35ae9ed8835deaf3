# Simulated: likes energy in the arms
_target_: kinesica.gesture.tuning.judges.energetic
_partial_: true
