"""Pictures of a motion, painted with Pillow."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from kinesica.base.arguments import whole_number
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.figure import (
    BACKGROUND,
    CENTRE,
    COATS,
    DISTANCE,
    SPAN,
    YAW,
    pose_figure,
)
from kinesica.gesture.render.mannequin import INK, Part

_OVERSAMPLING = 2  # Pillow does not smooth edges
_SIDE_YAW = 80  # degrees: at 90, one arm would hide the other


def draw_frames(
    motion: Motion, fps: float | None = None, size: int = 320, body: Body | None = None
) -> list[Image.Image]:
    """Square pictures of `motion`, `size` pixels wide, at `fps` or its own rate."""
    return list(each_frame(motion.resample(fps or motion.fps), size, body))


def each_frame(motion: Motion, size: int, body: Body | None = None) -> Iterator[Image.Image]:
    """One picture for each frame of `motion`, painted when it is asked for."""
    figure = pose_figure(motion, body)
    return (_paint(figure.parts, points, size, YAW) for points in figure.points)


def contact_sheet(
    motion: Motion, count: int = 8, size: int = 200, body: Body | None = None
) -> Image.Image:
    """`count` moments of `motion` side by side: from the front, and below that from the side.

    Args:
        motion: Any humanoid's.
        count: Moments, evenly spread from the first frame to the last.
        size: Of each picture, in pixels.
        body: The figure's build and mean pose. By default they are found in `motion`.
    """
    whole_number(count, "count")
    whole_number(size, "size")
    figure = pose_figure(motion, body)
    sheet = Image.new("RGB", (count * size, 2 * size))
    for column, frame in enumerate(np.linspace(0, len(motion) - 1, count).round().astype(int)):
        for row, yaw in enumerate((YAW, _SIDE_YAW)):
            picture = _paint(figure.parts, figure.points[frame], size, yaw)
            sheet.paste(picture, (column * size, row * size))
        ImageDraw.Draw(sheet).text((column * size + 6, 4), f"{frame / motion.fps:.1f} s", INK[0])
    return sheet


def _paint(parts: list[Part], points: np.ndarray, size: int, yaw: float) -> Image.Image:
    picture = Image.new("RGB", (size * _OVERSAMPLING,) * 2, BACKGROUND)
    draw, seen = ImageDraw.Draw(picture), _project(points, picture.width, yaw)
    for part in sorted(parts, key=lambda part: seen[part.anchor][3] + part.bias):
        for colour, (growth, shift) in zip(part.colours, COATS, strict=True):
            for first, first_radius, second, second_radius in part.capsules:
                balls = (seen[first], first_radius), (seen[second], second_radius)
                discs = (
                    (x - shift * zoom, y - shift * zoom, max(radius + growth, 0) * zoom)
                    for (x, y, zoom, _), radius in balls
                )
                _capsule(draw, colour, *discs)
    return picture.reduce(_OVERSAMPLING)


def _project(points: np.ndarray, pixels: int, yaw: float) -> list[list[float]]:
    """Each point's column, row, pixels to the metre, and nearness."""
    cos, sin = math.cos(math.radians(yaw)), math.sin(math.radians(yaw))
    x, y, z = points.T
    across, near = cos * x + sin * z, cos * z - sin * x
    zoom = pixels / SPAN * DISTANCE / (DISTANCE - near).clip(min=0.5)
    return np.c_[pixels / 2 + zoom * across, pixels / 2 - zoom * (y - CENTRE), zoom, near].tolist()


def _capsule(draw: ImageDraw.ImageDraw, colour: str, *ends: tuple[float, float, float]) -> None:
    """Two discs (x, y, radius), and what lies between their common tangents."""
    (x1, y1, r1), (x2, y2, r2) = ends
    for x, y, radius in ends:
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour)
    length = math.hypot(x2 - x1, y2 - y1)
    if length > abs(r1 - r2):
        heading, opening = math.atan2(y2 - y1, x2 - x1), math.acos((r1 - r2) / length)
        one, other = heading + opening, heading - opening
        corners = ((x1, y1, r1, one), (x2, y2, r2, one), (x2, y2, r2, other), (x1, y1, r1, other))
        draw.polygon([(x + r * math.cos(a), y + r * math.sin(a)) for x, y, r, a in corners], colour)
