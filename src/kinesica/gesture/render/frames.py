"""Pictures of a motion."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from kinesica.base.arguments import whole_number
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.figure import SCENE, Figure
from kinesica.gesture.render.painter import Painter

_SIDE_YAW = 80  # degrees: at 90, one arm would hide the other
_INK = "#2b2f36"


def draw_frames(
    motion: Motion, fps: float | None = None, size: int = 320, body: Body | None = None
) -> list[Image.Image]:
    """Square pictures of `motion`, `size` pixels wide, at `fps` or its own rate."""
    return list(each_frame(motion.resample(fps or motion.fps), size, body))


def each_frame(motion: Motion, size: int, body: Body | None = None) -> Iterator[Image.Image]:
    """One picture for each frame of `motion`, painted when it is asked for."""
    figure = Figure(motion, body)
    painter = _painter(figure, size, SCENE["yaw"])
    return (
        painter.paint(matrices, slide)
        for block, slides in figure.blocks()
        for matrices, slide in zip(figure.mannequin.matrices(block), slides, strict=True)
    )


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
    figure = Figure(motion, body)
    painters = [_painter(figure, size, yaw) for yaw in (SCENE["yaw"], _SIDE_YAW)]
    sheet = Image.new("RGB", (count * size, 2 * size))
    for column, frame in enumerate(np.linspace(0, len(motion) - 1, count).round().astype(int)):
        moment, slides = figure[frame : frame + 1]
        for row, painter in enumerate(painters):
            picture = painter.paint(figure.mannequin.matrices(moment)[0], slides[0])
            sheet.paste(picture, (column * size, row * size))
        ImageDraw.Draw(sheet).text((column * size + 6, 4), f"{frame / motion.fps:.1f} s", _INK)
    return sheet


def _painter(figure: Figure, size: int, yaw: float) -> Painter:
    whole_number(size, "size")
    return Painter(figure.mannequin.mesh, (size, size), figure.views["whole"], yaw)
