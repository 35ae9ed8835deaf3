# The paper's GP: the one person's fit that predicts the validation tracks best
defaults:
  - /paper_gp
  - _self_

_target_: kinesica.crowd.fitting.strategies.BestSingle
candidates: 100  # the most people to try
goals: ${oc.select:evaluation.goals,false}  # validate as the evaluation will test
absolute_clock: ${oc.select:evaluation.absolute_clock,false}
