# A small HFCRBM with its code fed back, slow noise, a pace set by the speech, and a resting pose
_target_: kinesica.gesture.model.hfcrbm.Architecture
hidden: 64  # binary units in each layer
factors: 64
features: 16  # that the prosody window is reduced to
order: 2  # past frames that each layer sees
feedback: true  # false re-encodes each new pose
noise: 16  # channels; with 0, every seed gives the same motion
paced: true  # the code moves like a damped spring, at a pace set by the speech
rests: true  # the body returns to a resting pose in silence
