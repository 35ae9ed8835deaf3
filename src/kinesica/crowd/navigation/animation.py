"""An episode as a film: one panel for each way of driving."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from PIL import Image, ImageDraw, ImageFont

from kinesica.crowd.data.plane import as_pairs

FPS = 10
_LONGEST = 25.0  # seconds shown
_PANEL, _ZOOM = 300, 2  # pixels; frames are drawn larger and shrunk, which smooths their edges
_COLUMNS = 3
_GOAL_RING = 0.3  # metres
_MARGIN = 1.5  # metres around the paths
_GROUND, _INK, _FAINT = "#faf8f4", "#33373d", "#d8d4cc"
_PERSON, _ROBOT, _HIT = "#9aa3ad", "#1f6fb2", "#d6402b"


@dataclass(frozen=True)
class Footage:
    """One robot's trip, at steps `period` seconds apart. Points are complex."""

    period: float
    goal: complex
    radius: float
    path: ndarray  # (steps,)
    crowd: ndarray  # (steps, people) NaN for someone who is not there
    radii: ndarray  # (steps, people)
    gaps: ndarray  # (steps, people) negative where the robot touches someone
    facing: ndarray | None = None  # (steps,) if the robot has a front
    walls: ndarray | tuple[()] = ()  # close points along them
    guide: ndarray | tuple[()] = ()  # a faint line


def animate(trips: Mapping[str, Footage]) -> list[Image.Image]:
    """Frames of the `trips`, by name. Whoever the robot has touched stays red."""
    seconds = min(max(trip.period * (len(trip.path) - 1) for trip in trips.values()), _LONGEST)
    shown = [np.append(t.path[: int(seconds / t.period) + 2], t.goal) for t in trips.values()]
    points = as_pairs(np.concatenate(shown))
    span = np.ptp(points, axis=0).max() + 2 * _MARGIN
    corner = complex(*(points.min(axis=0) + points.max(axis=0)) / 2) + span / 2 * (-1 + 1j)
    panels = [_Panel(name, trip, corner, _PANEL * _ZOOM / span) for name, trip in trips.items()]
    frames, size = [], (_COLUMNS * _PANEL, math.ceil(len(panels) / _COLUMNS) * _PANEL)
    for time in np.arange(0, seconds * FPS + 1) / FPS:
        frame = Image.new("RGB", size, _GROUND)
        for index, panel in enumerate(panels):
            frame.paste(panel.draw(time), (index % _COLUMNS * _PANEL, index // _COLUMNS * _PANEL))
        frames.append(frame)
    return frames + frames[-1:] * FPS


class _Panel:
    """Draws one trip. `corner` is the top left in metres, and `scale` the pixels to a metre."""

    def __init__(self, name: str, trip: Footage, corner: complex, scale: float) -> None:
        self.name, self.trip, self.corner, self.scale = name.replace("_", " "), trip, corner, scale
        self.touched = np.maximum.accumulate(trip.gaps < 0, axis=0)
        self.font = ImageFont.load_default(14 * _ZOOM)
        self.floor = Image.new("RGB", (_PANEL * _ZOOM,) * 2, _GROUND)
        pen = ImageDraw.Draw(self.floor)
        if len(trip.guide):
            pen.line(self._pixels(trip.guide), _FAINT, 2 * _ZOOM)
        for point in self._pixels(trip.walls):
            pen.circle(point, _ZOOM, _INK)
        pen.circle(self._pixels(trip.goal)[0], _GOAL_RING * scale, None, _INK, _ZOOM)

    def draw(self, time: float) -> Image.Image:
        image, trip = self.floor.copy(), self.trip
        pen, step = ImageDraw.Draw(image), min(round(time / trip.period, 6), len(trip.path) - 1)
        touched, radii = self.touched[math.ceil(step)], trip.radii[math.ceil(step)]
        for person, radius, hit in zip(_between(trip.crowd, step), radii, touched, strict=True):
            if not np.isnan(person):
                pen.circle(self._pixels(person)[0], radius * self.scale, _HIT if hit else _PERSON)
        robot = _between(trip.path, step)
        trail = self._pixels(np.append(trip.path[: int(step) + 1], robot))
        pen.line(trail, _ROBOT, 2 * _ZOOM)
        pen.circle(trail[-1], trip.radius * self.scale, _ROBOT)
        if trip.facing is not None:
            nose = robot + trip.radius * _between(trip.facing, step)
            pen.line(self._pixels(np.append(robot, nose)), _GROUND, _ZOOM)
        label = f"{self.name}: {trip.period * step:.1f} s, {touched.sum()} touched"
        corner = 8 * _ZOOM, 6 * _ZOOM
        pen.text(corner, label, _INK, self.font, stroke_width=2 * _ZOOM, stroke_fill=_GROUND)
        pen.rectangle((0, 0, image.width - 1, image.height - 1), None, _FAINT, _ZOOM)
        return image.reduce(_ZOOM)

    def _pixels(self, points: ndarray | complex | tuple[()]) -> list[tuple[float, float]]:
        pixels = self.scale * (np.atleast_1d(points) - self.corner).conj()
        return [(pixel.real, pixel.imag) for pixel in pixels.tolist()]


def _between(points: ndarray, step: float) -> ndarray:
    """`points` (steps, ...) at a `step` that need not be whole."""
    low, high = points[int(step)], points[math.ceil(step)]
    return low + step % 1 * (high - low)
