# One GP: the one person's fit that predicts the validation tracks best
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.BestSingle
goals: ${one_step.goals}  # validate as the evaluation will test
absolute_clock: ${one_step.absolute_clock}
