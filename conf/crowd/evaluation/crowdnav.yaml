# Drive through the CrowdNav benchmark's circle of simulated people, beside three baselines
_target_: kinesica.crowd.evaluation.closed_loop.CrowdNavBenchmark
planner:
  _target_: kinesica.crowd.navigation.temperament.Temperament
