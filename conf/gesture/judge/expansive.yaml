# Simulated: likes high, wide hands
_target_: kinesica.gesture.taste.judges.expansive
_partial_: true
