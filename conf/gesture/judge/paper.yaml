# Simulated: the paper's metric, how the motion follows pitch and loudness compared with the speaker
_target_: kinesica.gesture.tuning.judges.paper
_partial_: true
