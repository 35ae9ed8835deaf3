# Simulated: likes the right hand to lead
_target_: kinesica.gesture.taste.judges.right_handed
_partial_: true
