# Guy et al.'s entropy for noisy sightings, by an ensemble Kalman smoother and EM
_target_: kinesica.crowd.evaluation.simulation.FullEntropy
goals: ${oc.select:paper.goals,false} # reveal each track's last point and its time
absolute_clock: ${oc.select:paper.absolute_clock,false} # the scene's time; otherwise now is 0
split: test # or validation
noise: null # a sighting's standard deviation, in the run's unit; null: 5% of the mean step
velocity: false # the state is position and velocity; otherwise position, with its past
simulator: null # a _target_ of your own to judge instead of the run's model
