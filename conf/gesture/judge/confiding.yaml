# Simulated: likes one hand near the face and the other quiet
_target_: kinesica.gesture.tuning.judges.confiding
_partial_: true
