from kinesica.gesture.metrics.statistics import correlation, rate  # noqa: F401 TRANSITION
