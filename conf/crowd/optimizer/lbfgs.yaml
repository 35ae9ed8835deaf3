# SciPy's L-BFGS-B, one track at a time, for model=gp
_target_: kinesica.crowd.fitting.optimizers.LBFGS
