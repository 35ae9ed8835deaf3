"""All that a painter needs to show a motion. `frames.py` and `figure.js` paint the same scene."""

import base64
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kinesica.base.errors import InputError
from kinesica.gesture.data.body import Body, find_body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.mannequin import Mannequin, Part

BACKGROUND = "#f3f0ea"
SPAN = 1.5  # metres across the picture
CENTRE = 0.3  # metres above the pelvis
YAW = 15.0  # degrees by which the figure is turned from facing us
DISTANCE = 3.5  # metres to the camera
# The coats of paint: metres added to each radius, and moved towards the light at the upper left.
COATS = ((0.0035, 0.0), (0.0, 0.0), (-0.008, 0.0045))


@dataclass(frozen=True)
class Scene:
    parts: list[Part]
    points: np.ndarray  # (frames, points, 3) metres
    fps: float


def stage(motion: Motion, body: Body | None = None) -> Scene:
    """A figure acting out `motion`. Figures to be compared should share a `body`."""
    if not len(motion):
        raise InputError("A motion without frames cannot be drawn.")
    mannequin = Mannequin(body or find_body([motion]))
    return Scene(mannequin.parts, mannequin.points(motion).numpy(), motion.fps)


def scene(motion: Motion, body: Body | None = None) -> dict[str, Any]:
    """The staged `motion` in JSON's types, for `figure.js`. Points are 16-bit half millimetres."""
    staged = stage(motion, body)
    points = (staged.points * 2000).round().clip(-32000, 32000).astype("<i2")
    return {
        "parts": [asdict(part) for part in staged.parts],
        "points": base64.b64encode(points.tobytes()).decode(),
        "unit": 1 / 2000,
        "frames": len(points),
        "fps": staged.fps,
        "view": {"span": SPAN, "centre": CENTRE, "yaw": YAW, "distance": DISTANCE},
        "coats": COATS,
        "background": BACKGROUND,
    }
