# The entropy of the errors one step ahead, and nothing else (the paper's Algorithm 1)
_target_: kinesica.crowd.evaluation.entropy.Entropy
goals: ${paper.goals}
absolute_clock: ${paper.absolute_clock}
repeats: ${paper.repeats}
