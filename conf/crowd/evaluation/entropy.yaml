# The entropy of the errors one step ahead, and nothing else (the paper's Algorithm 1)
_target_: kinesica.crowd.evaluation.entropy.Entropy
goals: ${oc.select:paper.goals,false}  # reveal each track's last point and its time
absolute_clock: ${oc.select:paper.absolute_clock,false}  # the scene's time; otherwise now is 0
repeats: ${oc.select:paper.repeats,5}  # read-outs a step, where the interaction samples
split: test  # or validation
