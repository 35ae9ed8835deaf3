# A small HFCRBM with its code fed back, slow noise, a pace set by the speech, and a resting pose
_target_: kinesica.gesture.model.hfcrbm.Architecture
