"""How the gap at a join dies away."""

import numpy as np

from kinesica.gesture.data.prosody import FPS

# The frames over which a join fades: its gap in the arms, in the rest of the body, on the way to
# the idle, and its difference in velocity.
ARMS, BODY, SETTLING, MOMENTUM = 18, FPS, 3 * FPS // 2, 10


def fade(time: np.ndarray) -> np.ndarray:
    """From 1 to 0 as `time` goes from 0 to 1, with the least jerk."""
    t = time.clip(max=1)
    return 1 - t**3 * (10 - 15 * t + 6 * t**2)


def coast(time: np.ndarray) -> np.ndarray:
    """From 0 with a slope of 1, and back to 0 as `time` reaches 1, with the least jerk."""
    t = time.clip(max=1)
    return t * (1 - t) ** 3 * (1 + 3 * t)
