# A baseline: constant velocity, with samples that are turned at random
_target_: kinesica.crowd.simulation.baselines.SampledConstantVelocity
