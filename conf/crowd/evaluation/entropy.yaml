# The entropy of the errors one step ahead, and nothing else (the paper's Algorithm 1)
_target_: kinesica.crowd.evaluation.entropy.Entropy
goals: ${oc.select:paper.goals,false}
absolute_clock: ${oc.select:paper.absolute_clock,false}
repeats: ${oc.select:paper.repeats,5}
