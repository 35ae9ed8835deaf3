# ADE, FDE, best of 20, KDE-NLL, coverage and collisions, beside the tuned linear filter
_target_: kinesica.crowd.evaluation.displacement.Displacement
