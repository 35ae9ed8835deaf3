# Wolinski et al.'s six simpler metrics, beside social force's
_target_: kinesica.crowd.evaluation.simulation.Similarity
absolute_clock: ${paper.absolute_clock}
