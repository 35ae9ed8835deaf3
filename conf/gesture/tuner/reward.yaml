# Learn the judge's taste from a few duels, and move the controls and the choice of gestures toward it
_target_: kinesica.gesture.tuning.methods.ControlTuning
algorithm: {_target_: kinesica.preference.reward.RewardTuner, _partial_: true}
