# Simulated: likes high, wide hands
_target_: kinesica.gesture.tuning.judges.expansive
_partial_: true
