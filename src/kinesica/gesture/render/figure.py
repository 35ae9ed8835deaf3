"""All that a painter needs to show a motion. `frames.py` and `figure.js` paint the same figure."""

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
_STEPS, _FURTHEST = 2000, 32_000  # a page is sent 16-bit points: steps to the metre, and the most


@dataclass(frozen=True)
class PosedFigure:
    """A mannequin's parts, and where their points are in each frame."""

    parts: list[Part]
    points: np.ndarray  # (frames, points, 3) metres


def pose_figure(motion: Motion, body: Body | None = None) -> PosedFigure:
    """A figure acting out `motion`. Figures to be compared should share a `body`."""
    if not len(motion):
        raise InputError("A motion without frames cannot be drawn.")
    mannequin = Mannequin(body or find_body([motion]))
    return PosedFigure(mannequin.parts, mannequin.points(motion).numpy())


def figure_json(motion: Motion, body: Body | None = None) -> dict[str, Any]:
    """What `pose_figure` gives, in JSON's types, for `figure.js`."""
    figure = pose_figure(motion, body)
    points = (figure.points * _STEPS).round().clip(-_FURTHEST, _FURTHEST).astype("<i2")
    return {
        "parts": [asdict(part) for part in figure.parts],
        "points": base64.b64encode(points.tobytes()).decode(),
        "unit": 1 / _STEPS,
        "frames": len(points),
        "fps": motion.fps,
        "view": {"span": SPAN, "centre": CENTRE, "yaw": YAW, "distance": DISTANCE},
        "coats": COATS,
        "background": BACKGROUND,
    }
