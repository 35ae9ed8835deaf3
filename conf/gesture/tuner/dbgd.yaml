# The paper's method: random steps in the top layer's weights, kept when they win a duel
_target_: kinesica.rating.simulation.DbgdTuning
duels: 1000
clips: 10  # the first of the training takes, all shown in every duel
frames: 114  # in a clip
explore_degrees: 2.5  # how far a challenger's joints move, as a root mean square
exploit_degrees: ${.explore_degrees}  # the step that a win earns; any other value doubles the cost of a win
flip: 0.0  # the share of the judge's answers that are reversed
always_keep: false  # true keeps the result even where validation does not improve
