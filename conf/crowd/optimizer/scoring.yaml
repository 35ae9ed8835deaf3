# Damped Fisher scoring of many tracks at once, for the paper's GP
_target_: kinesica.crowd.fitting.optimizers.Scoring
steps: 50
tolerance: 0.005  # nats still to gain
