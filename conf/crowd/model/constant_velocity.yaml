# A simple baseline: everyone keeps their last velocity
_target_: kinesica.crowd.simulation.baselines.ConstantVelocity
