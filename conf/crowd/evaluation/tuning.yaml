# Tune the potential or social force by a simpler metric on validation data; report the test entropy
_target_: kinesica.crowd.evaluation.simulation.Tuning
goals: ${oc.select:paper.goals,false} # reveal each track's last point and its time
absolute_clock: ${oc.select:paper.absolute_clock,false} # the scene's time; otherwise now is 0
repeats: ${oc.select:paper.repeats,5} # read-outs a step, for the potential's entropy
subject: null # potential or social_force; null: the potential, if the interaction has one
metric: progressive_difference # or any other of evaluation=similarity
search:
  _target_: kinesica.preference.minimise.minimise
  _partial_: true
  duels: 40
  step: 1.0 # in the parameters' logarithms
ranges:
  potential:
    alpha: [0.01, 1.0]
    h: [0.01, 100.0]
  social_force:
    relaxation: [0.1, 10.0]
    strength: [0.01, 20.0]
    falloff: [0.05, 2.0]
    anticipation: [0.1, 5.0]
    rear_weight: [0.01, 1.0]
