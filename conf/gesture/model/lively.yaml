# A small HFCRBM with its code fed back, slow noise, a pace set by the speech, and a resting pose
_target_: kinesica.gesture.model.hfcrbm.Architecture
hidden: 64  # binary units in each layer
factors: 64
features: 16  # that the prosody window is reduced to
order: 2  # past frames that each layer sees
feedback: true  # false re-encodes each new pose
noise: 24  # channels; with 0, every seed gives the same motion
paced: true  # speech and noise set how far the code moves in a frame
rests: true  # the body returns to a resting pose in silence
