# A baseline: everyone heads on, and is pushed away by the others
_target_: kinesica.crowd.simulation.baselines.SocialForceForecaster
