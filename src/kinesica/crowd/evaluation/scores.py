"""To be removed once nothing imports it."""

from kinesica.crowd.metrics.displacement import collisions  # noqa: F401
