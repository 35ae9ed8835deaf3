# Simulated: likes a steady upper body that does not lean in
_target_: kinesica.gesture.taste.judges.composed
_partial_: true
