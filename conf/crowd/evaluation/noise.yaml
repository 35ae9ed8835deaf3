# The entropy of the truth plus known noise, which checks the metric (the paper's Figure 3)
_target_: kinesica.crowd.evaluation.noise.NoisyTruth
variances: [0.1, 0.3, 1, 3, 10, 30, 100]
repeats: 20
