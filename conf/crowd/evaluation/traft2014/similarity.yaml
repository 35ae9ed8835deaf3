# What the first paper's protocol changes in evaluation=similarity
absolute_clock: ${paper.absolute_clock}
