# What the first paper's protocol changes in evaluation=full_entropy
goals: ${paper.goals}
absolute_clock: ${paper.absolute_clock}
