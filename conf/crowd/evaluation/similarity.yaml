# Wolinski et al.'s six simpler metrics, beside social force's
_target_: kinesica.crowd.evaluation.simulation.Similarity
goals: true # reveal each track's last point and its time, as crowd simulators are usually run
absolute_clock: ${oc.select:paper.absolute_clock,false} # the scene's time; otherwise now is 0
split: test # or validation
simulator: null # a _target_ of your own to judge instead of the run's model
