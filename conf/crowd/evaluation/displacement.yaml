# ADE, FDE, best of 20, KDE-NLL, coverage and collisions, beside constant velocity and social force
_target_: kinesica.crowd.evaluation.displacement.Displacement
