# Simulated: likes the hands to stop with the voice
_target_: kinesica.gesture.tuning.judges.still_in_pauses
_partial_: true
