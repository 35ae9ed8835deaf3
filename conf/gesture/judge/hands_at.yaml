# Simulated: likes the hands at one height, and no higher
_target_: kinesica.gesture.tuning.judges.hands_at
_partial_: true
