"""Filling many small triangles at once, by cutting them into runs of pixels along the rows.

`corners` (3, triangles) index the vertices, which are at the columns `x` and the rows `y`. Only
triangles that face us are painted. All runs advance together, a pixel at a time.
"""

from typing import NamedTuple

import numpy as np

COLOUR_BITS = 8  # the low ones of a pixel in a depth buffer; the others hold its nearness


class _Runs(NamedTuple):
    """Runs of pixels, the longest first."""

    triangle: np.ndarray
    row: np.ndarray
    column: np.ndarray  # of its first pixel
    longer: list[int]  # how many runs are longer than 0, 1, 2... pixels


def cover(
    pixels: np.ndarray, corners: np.ndarray, x: np.ndarray, y: np.ndarray, colour: int
) -> None:
    """Paint the triangles on `pixels` (height, width) in one `colour`."""
    runs = _runs(pixels.shape, _facing(corners, x, y), x, y)
    starts, flat = runs.row * pixels.shape[1] + runs.column, pixels.ravel()
    for step, count in enumerate(runs.longer):
        flat[step:][starts[:count]] = colour


def fill(
    pixels: np.ndarray,
    corners: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    nearness: np.ndarray,
    colours: np.ndarray,
) -> None:
    """Paint the triangles on a depth buffer (height, width) of int32, where the greatest wins."""
    corners = _facing(corners, x, y)
    runs = _runs(pixels.shape, corners, x, y)
    (x0, x1, x2), (y0, y1, y2) = x.take(corners), y.take(corners)
    area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
    values, slopes = np.empty((2, 2, len(runs.row)), np.float32)
    for kind, (v0, v1, v2) in enumerate((nearness.take(corners), colours.take(corners))):
        rightward = ((v1 - v0) * (y2 - y0) - (v2 - v0) * (y1 - y0)) / area
        downward = ((v2 - v0) * (x1 - x0) - (v1 - v0) * (x2 - x0)) / area
        origin = v0 + 0.5 - x0 * rightward - y0 * downward
        origin, rightward, downward = (a.take(runs.triangle) for a in (origin, rightward, downward))
        values[kind], slopes[kind] = (
            origin + runs.column * rightward + runs.row * downward,
            rightward,
        )
    starts, flat = runs.row * pixels.shape[1] + runs.column, pixels.ravel()
    for step, count in enumerate(runs.longer):
        near, colour = values[:, :count].astype(np.int32)
        np.maximum.at(flat[step:], starts[:count], near << COLOUR_BITS | colour)
        values[:, :count] += slopes[:, :count]


def _facing(corners: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The `corners` of the triangles that face us and cross a row, each from the top down."""
    (x0, x1, x2), (y0, y1, y2) = x.take(corners), y.take(corners)
    faces = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0) < -1e-3
    crosses = (np.ceil(y0) != np.ceil(y1)) | (np.ceil(y0) != np.ceil(y2))
    corners = corners.compress(faces & crosses, axis=1)
    for upper, lower in ((0, 1), (1, 2), (0, 1)):
        swapped = y.take(corners[upper]) > y.take(corners[lower])
        shift = swapped * (corners[lower] - corners[upper])
        corners[upper] += shift
        corners[lower] -= shift
    return corners


def _runs(shape: tuple[int, ...], corners: np.ndarray, x: np.ndarray, y: np.ndarray) -> _Runs:
    """A run lies between its triangle's longest edge and one of the other two."""
    height, width = shape
    (x0, x1, x2), (y0, y1, y2) = (values.astype(np.float32).take(corners) for values in (x, y))
    top, bottom = np.ceil([y0, y2]).clip(0, height).astype(np.intp)
    triangle = np.arange(len(top)).repeat(bottom - top)
    row = np.arange(len(triangle)) + (bottom - (bottom - top).cumsum()).take(triangle)
    upper, lower, longest = (
        ((xb - xa) / (yb - ya).clip(min=1e-6)).take(triangle)
        for xa, ya, xb, yb in ((x0, y0, x1, y1), (x1, y1, x2, y2), (x0, y0, x2, y2))
    )
    below_top, below_middle = (row.astype(np.float32) - ys.take(triangle) for ys in (y0, y1))
    one = x0.take(triangle) + below_top * longest
    other = x1.take(triangle) + below_middle * np.where(below_middle < 0, upper, lower)
    one, other = (np.ceil(ends).clip(0, width).astype(np.int16) for ends in (one, other))
    lengths = np.abs(one - other)
    order = (-lengths).argsort(kind="stable")[: np.count_nonzero(lengths)]
    longer = len(lengths) - np.bincount(lengths).cumsum()[:-1]
    column = np.minimum(one, other)
    return _Runs(triangle.take(order), row.take(order), column.take(order), longer.tolist())
