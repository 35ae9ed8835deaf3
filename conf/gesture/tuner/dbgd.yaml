# The paper's method: random steps in the top layer's weights, kept when they win a duel
_target_: kinesica.gesture.tuning.methods.WeightTuning
algorithm: {_target_: kinesica.preference.dbgd.DBGD, _partial_: true}
