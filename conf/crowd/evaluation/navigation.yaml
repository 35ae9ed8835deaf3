# Replay the crowd with a robot in one person's place, beside velocity obstacles and other baselines
_target_: kinesica.crowd.evaluation.navigation.Navigation
planner:
  _target_: kinesica.crowd.navigation.temperament.Temperament
velocity_obstacles:
  _target_: kinesica.crowd.navigation.baselines.VelocityObstacles
social_force: # tuned for the fewest collisions, on the scenes that the planner was set on
  _target_: kinesica.crowd.simulation.social_force.SocialForce
  relaxation: 0.34
  strength: 8.5
  falloff: 0.66
  anticipation: 0.98
  rear_weight: 0.99
igp:
  _target_: kinesica.crowd.model.igp.Readout
  h: 0.25 # metres; the best of 0.25, 0.5 and 1 on those scenes
