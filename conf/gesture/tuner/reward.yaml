# Learn the judge's taste from a few duels, and move the taste controls toward it
_target_: kinesica.rating.simulation.RewardTuning
duels: 40
clips: 48  # the first of the training takes; a duel shows one
frames: 180  # in a clip
flip: 0.0  # the share of the judge's answers that are reversed
always_keep: false  # true keeps the result even where validation does not improve
