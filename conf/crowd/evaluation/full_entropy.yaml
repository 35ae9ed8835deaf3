# Guy et al.'s entropy for noisy sightings, by an ensemble Kalman smoother and EM
_target_: kinesica.crowd.evaluation.simulation.FullEntropy
goals: ${oc.select:paper.goals,null}
absolute_clock: ${oc.select:paper.absolute_clock,false}
