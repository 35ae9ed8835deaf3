"""Pictures of forecasts."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from PIL import Image

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7f3fbf", "#8c6d31")
INK = "#222222"
_OUTLIERS = 0.03  # the share of sampled points on each side that may fall outside the picture
_MOST_DOTS = 20_000  # of the scene's other tracks
_AREA, _FRAME = 34, (0.5, 1.1)  # square inches for the paths; inches for the text around them
_SHAPES = 0.65, 2.5  # the least and the most width for a height of 1
_PADDING = 0.04  # around the paths, as a share of their extent


def draw_forecast(
    history: ArrayLike,
    paths: ArrayLike,
    best: ArrayLike | None = None,
    truth: ArrayLike | None = None,
    scene: Scene | None = None,
    title: str = "",
) -> Figure:
    """Draw a forecast. NaN is left out everywhere.

    Args:
        history: (agents, steps, 2), what was seen.
        paths: (n, agents, horizon, 2), what may happen.
        best: (agents, horizon, 2), the best single paths.
        truth: (agents, steps, 2), what did happen.
        scene: Gives the background: its photo, or else its other tracks.
        title: Stands above the picture.
    """
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    place = draw_scene(axes, scene)
    past = place(np.asarray(history))
    agents = np.arange(len(past))
    now = past[agents, (~np.isnan(past[..., 0])).cumsum(axis=1).argmax(axis=1)]
    colours = [_COLOURS[agent % len(_COLOURS)] for agent in agents]
    samples = np.asarray(paths)
    layers: list[tuple[str, ArrayLike | None, dict]] = [
        ("seen", history, {"colors": colours, "linewidths": 1.0, "alpha": 0.9}),
        ("possible", samples, {"colors": colours, "linewidths": 0.7, "alpha": 0.28}),
        ("forecast", best, {"colors": colours, "linewidths": 2.4}),
        ("truth", truth, {"colors": INK, "linewidths": 1.2, "linestyles": (0, (2, 1.5))}),
    ]
    keys, corners = [], [now]
    for label, points, style in layers:
        if points is None:
            continue
        lines = place(np.asarray(points))
        if points is not history:
            start = np.broadcast_to(now[:, None], (*lines.shape[:-2], 1, 2))
            lines = np.concatenate([start, lines], axis=-2)
        strokes = LineCollection(list(lines.reshape(-1, *lines.shape[-2:])), **style)
        axes.add_collection(strokes, autolim=False)
        # A few wild samples must not shrink everything else.
        margin = _OUTLIERS if points is samples else 0
        if len(shown := lines[~np.isnan(lines[..., 0])]):
            corners.append(np.quantile(shown, [margin, 1 - margin], axis=0))
        keys.append(_key(label, style))
    axes.scatter(
        now[:, 0], now[:, 1], c=colours, s=32, edgecolors="white", linewidths=0.8, zorder=3
    )
    _crop(figure, axes, np.concatenate(corners))
    axes.set_title(title, loc="left", fontsize=11, parse_math=False)
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def draw_scene(
    axes: Axes, scene: Scene | None, tracks: bool = True
) -> Callable[[np.ndarray], np.ndarray]:
    """Draw the scene's photo, or else its `tracks`, and return what places its points there."""
    if scene is not None and scene.image is not None:
        try:
            still = np.asarray(Image.open(scene.image).convert("RGB"))
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(
                f"{scene.image}: not a readable image; replace or remove it"
            ) from error
        axes.imshow(still, alpha=0.5)
        axes.set_axis_off()
        return scene.to_pixels
    if scene is not None and tracks:
        walked = scene.position[:: len(scene) // _MOST_DOTS + 1]
        axes.plot(*walked.T, ".", color="0.87", markersize=1.5, zorder=0)
    unit = "m" if scene is None else scene.unit
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    axes.set_aspect("equal", adjustable="datalim")
    axes.spines[["top", "right"]].set_visible(False)
    return np.asarray


def frame_photo(axes: Axes) -> None:
    """Show the photo and the paths that leave it."""
    photo, wanted = _photo(axes), axes.dataLim.get_points()
    padding = _PADDING * (photo[1] - photo[0]) * np.sign(wanted - photo)
    (left, top), (right, bottom) = (wanted + padding).clip(*_reach(axes))
    axes.set(xlim=(left, right), ylim=(bottom, top))


def _crop(figure: Figure, axes: Axes, points: np.ndarray) -> None:
    """Show just the `points` (n, 2), in a figure of their proportions."""
    if axes.images:
        points = points.clip(*_reach(axes))
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    # Someone who stands alone still gets some of their surroundings.
    site = max(axes.dataLim.size)  # of the photo or the scene's tracks, if there are any
    least = max(site / 10, 1)
    size = (high - low).clip(min=least) * (1 + 2 * _PADDING)
    shape = np.clip(size[0] / size[1], *_SHAPES)
    size = np.array([shape, 1]) * max(size[0] / shape, size[1])
    across, along = ((low + high + np.array([-size, size])) / 2).T
    axes.set(xlim=across, ylim=along[::-1] if axes.images else along, adjustable="box")
    figure.set_size_inches(*(np.sqrt([_AREA * shape, _AREA / shape]) + _FRAME))


def _reach(axes: Axes) -> np.ndarray:
    """The corners (2, 2) of the photo, with one photo's size more on each side.

    Beyond that lies the horizon, where perspective sends points arbitrarily far.
    """
    photo = _photo(axes)
    return photo + np.outer([-1, 1], photo[1] - photo[0])


def _photo(axes: Axes) -> np.ndarray:
    left, right, bottom, top = axes.images[0].get_extent()
    return np.array([[left, top], [right, bottom]])


def _key(label: str, style: dict) -> Line2D:
    colour = INK if style["colors"] == INK else _COLOURS[0]
    width, dashes = style["linewidths"], style.get("linestyles", "-")
    return Line2D([], [], c=colour, lw=width, ls=dashes, alpha=style.get("alpha"), label=label)
