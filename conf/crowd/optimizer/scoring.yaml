# Damped Fisher scoring of many tracks at once, for model=gp
_target_: kinesica.crowd.fitting.optimizers.Scoring
