# The entropy of the truth plus known noise, which checks the metric (the paper's Figure 3)
_target_: kinesica.crowd.evaluation.noise.NoisyTruth
