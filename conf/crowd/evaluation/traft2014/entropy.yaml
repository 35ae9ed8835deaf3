# What the first paper's protocol changes in evaluation=entropy
goals: ${paper.goals}
absolute_clock: ${paper.absolute_clock}
repeats: ${paper.repeats}
