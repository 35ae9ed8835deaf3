"""What becomes of a metric that has no finite value."""

import logging
import math
from collections.abc import Mapping

log = logging.getLogger(__name__)


def finite(metrics: Mapping[str, float]) -> dict[str, float]:
    """The `metrics` that have a finite value. A warning names the others."""
    if undefined := [name for name, value in metrics.items() if not math.isfinite(value)]:
        log.warning("Left out, as undefined on this data: %s.", ", ".join(undefined))
    return {name: float(value) for name, value in metrics.items() if name not in undefined}
