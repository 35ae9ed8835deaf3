# Replay the crowd with a robot in one person's place, beside a straight line, social force and IGP
_target_: kinesica.crowd.evaluation.navigation.Navigation
split: test # or validation
episodes: 100 # at most
shortest: 4.0 # metres from a trip's start to its goal
radius: 0.25 # metres; the robot's
person_radius: 0.25 # metres
max_speed: 1.5 # m/s, for every method
tolerance: 0.3 # metres from the goal that count as arriving
planner:
  _target_: kinesica.crowd.navigation.planner.Temperament
  caution: 300.0 # nats for each second of expected contact
  haste: 4.0 # nats for each second of delay
  steadiness: 1.0 # nats for changing velocity by the top speed within a second
  foresight: 1.5 # seconds; a contact this far off counts 1/e
  blur: 0.05 # metres of doubt about every position, on top of the forecast's
  agility: 0.6 # the prior's spread of velocity, as a share of the top speed
  persistence: 1.0 # seconds for which a swerve tends to last
  legs: 8 # of 0.4 s each
  particles: 128
  stages: 8
social_force: # tuned for the fewest collisions, on the scenes that the planner was set on
  _target_: kinesica.crowd.simulation.social_force.SocialForce
  relaxation: 0.34
  strength: 8.5
  falloff: 0.66
  anticipation: 0.98
  rear_weight: 0.99
igp:
  _target_: kinesica.crowd.model.igp.Readout
  alpha: 1.0
  h: 0.25 # metres; the best of 0.25, 0.5 and 1 on those scenes
  samples: 100
