# Simulated: likes a steady upper body that does not lean in
_target_: kinesica.gesture.tuning.judges.composed
_partial_: true
