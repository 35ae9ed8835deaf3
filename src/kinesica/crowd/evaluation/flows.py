"""A picture of a site's flows: which way people walk, and where they stand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from numpy import ndarray

from kinesica.crowd.data.cases import WALKING, WindowShape
from kinesica.crowd.data.sampling import rows_at, sample_tracks
from kinesica.crowd.data.scene import Scene, as_scenes
from kinesica.crowd.data.windows import unbroken_stretches
from kinesica.crowd.plots import INK, draw_scene, frame_photo

_MOST_STEPS = 60_000  # that are drawn; whole tracks are left out of a longer recording
_MOST_COUNTED = 1_000_000  # steps behind the arrows and the picture's bounds, likewise
_FULL_INK = 2500  # steps; more are drawn fainter
_PACE_STEPS = 2  # on each side, over which a step's speed is measured
_CELLS = 16  # of the arrows' grid, along the longer side
_SECTORS = 12  # of heading, among which a cell's streams are found
_STREAM = 0.3  # the least share of a cell's steps that makes a stream
_OUTLIERS = 0.0005  # the share of points on each side that may fall outside the picture
_LONGER_SIDE, _SHORTEST_SIDE, _KEY_WIDTH = 7.5, 2.5, 1.6  # inches
_MARGINS, _GAP = (1.0, 0.6), 0.2  # inches: for the axes' labels, and between parts
_TO_SCALE: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1}  # of arrows


def draw_flows(scenes: Scene | Sequence[Scene], title: str = "") -> Figure:
    """Draw tracks in the colour of their heading, arrows for the main streams, and who stands.

    Args:
        scenes: A recording, or several of one site. The first one's photo is the background.
        title: Stands above the picture.
    """
    scenes = as_scenes(scenes, "scenes")
    dt = WindowShape.for_scene(scenes[0]).dt
    share = _MOST_COUNTED / max(sum(rows_at(scene, dt) for scene in scenes), 1)
    scenes = [sample_tracks(scene, share) for scene in scenes]
    figure = Figure()
    axes, key = figure.subplots(1, 2)
    place = draw_scene(axes, scenes[0], tracks=False)
    steps, speed, stretch = _steps(scenes, dt)
    steps, walking = place(steps), speed >= WALKING
    drawn = stretch % (len(steps) // _MOST_STEPS + 1) == 0
    ink = min(_FULL_INK / max(drawn.sum(), 1), 1) ** 0.45
    upward = -1 if axes.images else 1  # a photo's rows count downward
    lines = steps[drawn & walking]
    colours = _colours(_headings(lines) * upward)
    style = {"alpha": 0.7 * ink, "rasterized": True}
    axes.add_collection(LineCollection(list(lines), colors=colours, lw=0.6 + 0.7 * ink, **style))
    axes.scatter(*steps[drawn & ~walking, 0].T, s=2 + 5 * ink, c="0.35", linewidths=0, **style)

    points = np.concatenate([place(scene.position) for scene in scenes])
    corners = np.quantile(points, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
    cell = max(np.ptp(corners, axis=0).max(), 1.0) / _CELLS
    _draw_streams(axes, steps[walking], cell)
    axes.dataLim.set_points(corners)
    if axes.images:
        frame_photo(axes)
        axes.images[0].set_alpha(0.25)  # so that the hues stand out
    else:
        across, along = (corners + np.array([[-0.6], [0.6]]) * cell).T
        axes.set(xlim=across, ylim=along, adjustable="box")
    axes.set_title(title, loc="left", fontsize=11, parse_math=False)
    _draw_key(key)
    _lay_out(figure, axes, key)
    return figure


def _lay_out(figure: Figure, axes: Axes, key: Axes) -> None:
    """Give the figure the site's proportions, with the key at its upper right."""
    extent = abs(np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1))
    width, height = np.maximum(extent * _LONGER_SIDE / extent.max(), _SHORTEST_SIDE)
    left, bottom = _MARGINS if axes.axison else (_GAP, _GAP)
    size = np.array([left + width + _GAP + _KEY_WIDTH, bottom + height + 2 * _GAP])
    figure.set_size_inches(*size)
    for part, x, across in (axes, left, width), (key, size[0] - _KEY_WIDTH, _KEY_WIDTH):
        part.set_position(Bbox.from_bounds(*(x, bottom) / size, *(across, height) / size))


def _steps(scenes: Sequence[Scene], dt: float) -> tuple[ndarray, ndarray, ndarray]:
    """Each step's two ends (steps, 2, 2), its speed, and the number of its unbroken track."""
    parts = [unbroken_stretches(scene, dt) for scene in scenes]
    points, lengths = (np.concatenate([part[index] for part in parts]) for index in (0, 1))
    stretch, stops = np.repeat(np.arange(len(lengths)), lengths), lengths.cumsum()
    rows = np.flatnonzero(np.diff(stretch) == 0)
    first = np.maximum(rows + 1 - _PACE_STEPS, (stops - lengths)[stretch[rows]])
    last = np.minimum(rows + _PACE_STEPS, stops[stretch[rows]] - 1)
    speed = np.linalg.norm(points[last] - points[first], axis=-1) / (dt * (last - first))
    return np.stack([points[rows], points[rows + 1]], axis=1), speed, stretch[rows]


def _headings(steps: ndarray) -> ndarray:
    across, along = (steps[:, 1] - steps[:, 0]).T
    return np.arctan2(along, across)


def _colours(headings: ndarray) -> ndarray:
    """(n, 3) A wheel of hues, whose green varies least so that all are about as bright."""
    return 0.5 + 0.42 * np.cos(headings[:, None] - np.array([0.5, 2.9, 4.4])) * [1, 0.62, 1]


def _draw_streams(axes: Axes, steps: ndarray, cell: float) -> None:
    """In each busy cell of a grid, an arrow for each heading that many of its steps share."""
    if not len(steps):
        return
    middle, heading = steps.mean(axis=1), _headings(steps)
    column, row = np.floor(middle / cell).T
    place = np.unique(column + 1j * row, return_inverse=True)[1]
    sector = np.round(heading / (2 * np.pi) * _SECTORS).astype(int) % _SECTORS
    sums = np.zeros((place.max() + 1, _SECTORS, 5))
    each = np.column_stack([np.ones(len(steps)), middle, np.cos(heading), np.sin(heading)])
    np.add.at(sums, (place, sector), each)
    pooled = sums + np.roll(sums, 1, axis=1) + np.roll(sums, -1, axis=1)
    count, totals = pooled[..., 0], sums[..., 0].sum(axis=1, keepdims=True)
    strength = count + sums[..., 0] + np.arange(_SECTORS) / (2 * _SECTORS)  # without ties
    nearby = np.max([np.roll(strength, shift, axis=1) for shift in range(-2, 3)], axis=0)
    busy = count >= max(np.quantile(totals, 0.9) / 10, 3)
    streams = pooled[(strength == nearby) & (count >= _STREAM * totals) & busy]
    if len(streams):
        count, position, direction = streams[:, :1], streams[:, 1:3], streams[:, 3:]
        length = cell * (0.4 + 0.45 * np.sqrt(count / count.max()))
        arrows = length * direction / np.linalg.norm(direction, axis=1, keepdims=True)
        aside = 0.12 * arrows[:, ::-1] * [1, -1]  # so that opposite streams do not overlap
        shape: dict[str, Any] = {
            "units": "inches",
            "width": 0.017,
            "headwidth": 4.5,
            "pivot": "middle",
        }
        axes.quiver(
            *(position / count + aside).T, *arrows.T, color=INK, zorder=3, **_TO_SCALE | shape
        )


def _draw_key(axes: Axes) -> None:
    headings = np.linspace(0, 2 * np.pi, _SECTORS, endpoint=False)
    way = np.stack([np.cos(headings), np.sin(headings)])
    axes.quiver(*0.25 * way, *0.75 * way, color=_colours(headings), width=0.028, **_TO_SCALE)
    axes.text(0, 1.2, "heading", ha="center", fontsize=9)
    axes.scatter(-1.05, -1.5, s=16, c="0.35", linewidths=0)
    axes.text(-0.75, -1.5, f"under {WALKING:g} m/s", va="center", fontsize=9)
    axes.quiver(-1.25, -1.95, 0.4, 0, color=INK, width=0.012, headwidth=4.5, **_TO_SCALE)
    axes.text(-0.75, -1.95, "main stream", va="center", fontsize=9)
    axes.set(xlim=(-1.4, 1.4), ylim=(-2.2, 1.5), aspect="equal", anchor="N")
    axes.set_axis_off()
