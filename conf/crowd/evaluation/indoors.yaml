# Drive a simulated robot with a noisy tracker through corridors, doors and people who react
_target_: kinesica.crowd.evaluation.closed_loop.IndoorTrials
planner:
  _target_: kinesica.crowd.navigation.temperament.Temperament
drive:
  _target_: kinesica.crowd.navigation.drives.DifferentialDrive
