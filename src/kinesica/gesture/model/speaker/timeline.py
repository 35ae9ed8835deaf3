"""Postures over time, as a sum of overlapping movements that each start and stop smoothly."""

import numpy as np

from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.easing import fade
from kinesica.gesture.model.speaker.posture import ANGLES, SHAPING

SPARE = 5 * FPS  # frames by which the plan grows at a time
TAIL, LINGERING = 0.22, 2.6  # the share of a reach that is slow, and how many times as slow

# Frames by which an angle trails its movement. The shoulder leads and the fingers come last, one
# after another, so that hands travel in arcs and no two joints stop at once.
_LAGS = {"bend": 0.5, "supinate": 1, "flex": 1.5, "deviate": 1.5, "tilt": 2}
_LAGS |= dict.fromkeys(SHAPING, 1) | {"middle": 1.5, "ring": 2, "pinky": 2.5}
LAGS, _LAG_OF_ANGLE = np.unique(
    [_LAGS.get(angle.rpartition(".")[2], 0) for angle in ANGLES], return_inverse=True
)


class Timeline:
    """Movements are planned from the frame `now` on, and frames are taken once it has passed them.

    Attributes:
        goal: The posture that is reached when all that is planned is over.
    """

    def __init__(self, start: np.ndarray) -> None:
        self.goal, self.now = start.copy(), 0
        self._posture, self._taken = start.copy(), 0
        self._steps = np.zeros((SPARE, len(ANGLES)))

    def move(self, change: np.ndarray, frames: float, wait: float = 0) -> None:
        """Add `change` to the posture over `frames`, starting in `wait` frames."""
        times = np.arange(int(wait + frames + LAGS[-1]) + 2)[:, None] - wait - LAGS
        left = fade((times / frames).clip(min=0))
        steps = (left[:-1] - left[1:])[:, _LAG_OF_ANGLE] * change
        first = self.now - self._taken
        self._reserve(first + len(steps))
        self._steps[first : first + len(steps)] += steps
        self.goal += change

    def reach(self, change: np.ndarray, frames: float, wait: float = 0) -> None:
        """As `move`, but the last of the way takes longer, so that the hold after it is alive."""
        self.move((1 - TAIL) * change, frames, wait)
        self.move(TAIL * change, LINGERING * frames, wait)

    def pulse(self, change: np.ndarray, there: float, back: float, wait: float = 0) -> None:
        """Make `change` over `there` frames, and undo it over `back` frames."""
        self.move(change, there, wait)
        self.move(-change, back, wait + 0.8 * there)

    def take(self) -> tuple[np.ndarray, np.ndarray]:
        """The postures (frames, angles) up to `now`, and by how much each is about to change."""
        count, self._taken = self.now - self._taken, self.now
        self._reserve(count)
        steps, self._steps = self._steps[:count], self._steps[count:]
        postures = np.cumsum([self._posture, *steps], axis=0)
        self._posture = postures[-1]
        return postures[:-1], steps

    def _reserve(self, frames: int) -> None:
        if frames > len(self._steps):
            self._steps = np.pad(self._steps, ((0, frames + SPARE - len(self._steps)), (0, 0)))
