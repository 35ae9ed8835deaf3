# Guy et al.'s entropy for noisy sightings, by an ensemble Kalman smoother and EM
_target_: kinesica.crowd.evaluation.simulation.FullEntropy
goals: ${paper.simulator_goals}
absolute_clock: ${paper.absolute_clock}
