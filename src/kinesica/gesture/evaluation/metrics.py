from kinesica.gesture.metrics.statistics import trunk_depth  # noqa: F401 TRANSITION
