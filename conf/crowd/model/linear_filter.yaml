# The baseline to beat: the best straight-line filter for the training tracks
_target_: kinesica.crowd.simulation.linear_filter.LinearFilter
