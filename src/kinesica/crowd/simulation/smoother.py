"""To be removed once nothing imports it."""

from kinesica.crowd.metrics.full_entropy import full_entropy  # noqa: F401
