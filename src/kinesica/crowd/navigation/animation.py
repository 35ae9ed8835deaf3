"""An episode as a film: one panel for each way of driving, in the same crowd."""

import math
from collections.abc import Mapping

import numpy as np
from numpy import ndarray
from PIL import Image, ImageDraw, ImageFont

from kinesica.crowd.navigation.planner import LEG
from kinesica.crowd.navigation.replay import Episode

FPS = 10
_LONGEST = 20.0  # seconds shown
_PANEL, _ZOOM = 300, 2  # pixels; frames are drawn larger and shrunk, which smooths their edges
_COLUMNS = 3
_GOAL_RING = 0.3  # metres
_MARGIN = 1.5  # metres around the paths
_GROUND, _INK, _FAINT = "#faf8f4", "#33373d", "#d8d4cc"
_PERSON, _ROBOT, _HIT = "#9aa3ad", "#1f6fb2", "#d6402b"


def animate(
    episode: Episode, paths: Mapping[str, ndarray], radius: float, person_radius: float
) -> list[Image.Image]:
    """Frames of the robot's `paths` (steps, 2), by name. Whoever it has touched stays red."""
    seconds = min(LEG * (max(map(len, paths.values())) - 1), _LONGEST)
    steps = np.arange(0, seconds * FPS + 1) / (FPS * LEG)
    points = np.vstack([episode.walked, *(path[: int(steps[-1]) + 2] for path in paths.values())])
    span = np.ptp(points, axis=0).max() + 2 * _MARGIN
    corner = (points.min(axis=0) + points.max(axis=0)) / 2 + span / 2 * np.array([-1, 1])
    panels = [
        _Panel(name, path, episode, corner, _PANEL * _ZOOM / span, (radius, person_radius))
        for name, path in paths.items()
    ]
    frames, size = [], (_COLUMNS * _PANEL, math.ceil(len(panels) / _COLUMNS) * _PANEL)
    for step in steps:
        frame = Image.new("RGB", size, _GROUND)
        for index, panel in enumerate(panels):
            frame.paste(panel.draw(step), (index % _COLUMNS * _PANEL, index // _COLUMNS * _PANEL))
        frames.append(frame)
    return frames + frames[-1:] * FPS


class _Panel:
    """Draws one path. `corner` is the top left in metres, and `scale` the pixels to a metre."""

    def __init__(
        self,
        name: str,
        path: ndarray,
        episode: Episode,
        corner: ndarray,
        scale: float,
        radii: tuple[float, float],
    ) -> None:
        self.name, self.path, self.episode = name.replace("_", " "), path, episode
        self.corner, self.scale, (self.radius, self.person_radius) = corner, scale, radii
        self.touched = np.maximum.accumulate(episode.distances(path) < sum(radii), axis=0)
        self.font = ImageFont.load_default(14 * _ZOOM)

    def draw(self, step: float) -> Image.Image:
        image = Image.new("RGB", (_PANEL * _ZOOM,) * 2, _GROUND)
        pen, own = ImageDraw.Draw(image), min(step, len(self.path) - 1)
        pen.line(self._pixels(self.episode.walked), _FAINT, 2 * _ZOOM)
        pen.circle(self._pixels(self.episode.goal)[0], _GOAL_RING * self.scale, None, _INK, _ZOOM)
        touched = self.touched[int(np.ceil(own))]
        for person, hit in zip(_between(self.episode.crowd, own), touched, strict=True):
            if not np.isnan(person[0]):
                colour = _HIT if hit else _PERSON
                pen.circle(self._pixels(person)[0], self.person_radius * self.scale, colour)
        trail = self._pixels(np.vstack([self.path[: int(own) + 1], _between(self.path, own)]))
        pen.line(trail, _ROBOT, 2 * _ZOOM)
        pen.circle(trail[-1], self.radius * self.scale, _ROBOT)
        label = f"{self.name}: {LEG * own:.1f} s, {touched.sum()} touched"
        corner = 8 * _ZOOM, 6 * _ZOOM
        pen.text(corner, label, _INK, self.font, stroke_width=2 * _ZOOM, stroke_fill=_GROUND)
        pen.rectangle((0, 0, image.width - 1, image.height - 1), None, _FAINT, _ZOOM)
        return image.reduce(_ZOOM)

    def _pixels(self, points: ndarray) -> list[list[float]]:
        return ((np.atleast_2d(points) - self.corner) * self.scale * [1, -1]).tolist()


def _between(points: ndarray, step: float) -> ndarray:
    """`points` (steps, ...) at a `step` that need not be whole."""
    low, high = points[int(step)], points[int(np.ceil(step))]
    return low + step % 1 * (high - low)
