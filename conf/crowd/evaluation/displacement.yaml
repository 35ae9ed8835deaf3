# ADE, FDE, best of 20, KDE-NLL, coverage and collisions, beside constant velocity and social force
_target_: kinesica.crowd.evaluation.displacement.Displacement
split: test # or validation
observed: 8 # steps
horizon: 12 # steps
best_of: 20
kde_samples: 2000 # 0 leaves out the KDE-NLL, which takes most of the time
collision_distance: 0.2 # metres between centres
goals: unknown # known: where and when each track ends; destinations: inferred from the scene's
