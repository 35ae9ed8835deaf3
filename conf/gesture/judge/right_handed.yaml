# Simulated: likes the right hand to lead
_target_: kinesica.gesture.tuning.judges.right_handed
_partial_: true
