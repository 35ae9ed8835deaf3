# Simulated: likes the hands at one height, and no higher
_target_: kinesica.gesture.taste.judges.hands_at
_partial_: true
height: 0.25  # metres above the pelvis
