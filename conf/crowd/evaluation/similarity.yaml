# Wolinski et al.'s six simpler metrics, beside social force's
_target_: kinesica.crowd.evaluation.simulation.Similarity
absolute_clock: ${oc.select:paper.absolute_clock,false}
