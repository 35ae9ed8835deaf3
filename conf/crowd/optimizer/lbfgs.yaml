# SciPy's L-BFGS-B, one track at a time, for the paper's GP
_target_: kinesica.crowd.fitting.optimizers.LBFGS
steps: 200
