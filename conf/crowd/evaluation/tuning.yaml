# Tune the potential or social force by a simpler metric on validation data; report the test entropy
_target_: kinesica.crowd.evaluation.simulation.AutomaticTuning
goals: ${paper.goals}
absolute_clock: ${paper.absolute_clock}
repeats: ${paper.repeats}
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
