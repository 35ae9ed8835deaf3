"""What stands still, and how far it is from any point."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from kinesica.base.errors import InputError
from kinesica.crowd.data.plane import as_complex, as_pairs, unit
from kinesica.crowd.model.conversion import as_array
from kinesica.crowd.navigation.maps import OccupancyMap
from kinesica.crowd.navigation.tiles import CELL, Tiles

Obstacles = OccupancyMap | Iterable[ArrayLike]

SPACING = 0.05  # metres between the points that stand for a wall
SLACK = 0.005  # metres by which a distance to those points may exceed the true one
_LONGEST = 50_000.0  # metres of wall in all


class Walls:
    """The `obstacles` as close points along their outlines. All points are complex.

    Attributes:
        points: (n,), which is empty on open ground.
        map: The occupancy map, if they came from one.
    """

    def __init__(self, obstacles: Obstacles) -> None:
        self.map = obstacles if isinstance(obstacles, OccupancyMap) else None
        sides = obstacles.outline() if isinstance(obstacles, OccupancyMap) else _sides(obstacles)
        self.points = _along(sides)
        self.tree = KDTree(as_pairs(self.points), balanced_tree=False)
        self._near = Tiles(partial(_either_side, self.tree), 2)

    def __bool__(self) -> bool:
        return bool(len(self.points))

    def nearest(self, points: ndarray) -> ndarray:
        """The nearest point of a wall to each of `points`."""
        return _nearest(self.tree, points)

    def distance(self, points: ndarray) -> ndarray:
        """How far each of `points` is from a wall. It is quick where it has been asked before."""
        apart = abs(self._near(points) - points[..., None])
        return np.minimum(apart[..., 0], apart[..., 1]) - SLACK

    def cover(self, points: ndarray) -> ndarray:
        """Whether each of `points` lies in a closed cell of the map."""
        return np.zeros(points.shape, dtype=bool) if self.map is None else self.map.blocks(points)


def _nearest(tree: KDTree, points: ndarray) -> ndarray:
    return as_complex(tree.data[tree.query(as_pairs(points))[1]])


def _either_side(tree: KDTree, centres: ndarray) -> ndarray:
    """(cells, 2) The nearest wall, and the one that is nearest from the cell's far side."""
    nearest = _nearest(tree, centres)
    return np.column_stack([nearest, _nearest(tree, centres + CELL * unit(centres - nearest))])


def _sides(obstacles: Iterable[ArrayLike]) -> ndarray:
    """The ends (sides, 2) of each straight piece of points (2,) and lines through points (n, 2)."""
    if not isinstance(obstacles, Iterable) or isinstance(obstacles, str):
        raise InputError(
            f"obstacles must be a list of points and walls, or from read_map, not {obstacles!r}."
        )
    lines = [
        as_complex(as_array(line, "an obstacle", (2,), ("n", 2)).numpy().reshape(-1, 2))
        for line in obstacles
    ]
    sides = [np.column_stack([line, np.append(line[1:], line[-1:])]) for line in lines]
    lone = [len(line) == 1 and np.isnan(line[0]) for line in lines]
    return np.vstack(
        [np.zeros((0, 2)), *(s for s, nan in zip(sides, lone, strict=True) if not nan)]
    )


def _along(sides: ndarray) -> ndarray:
    spans = sides[:, 1] - sides[:, 0]
    if not abs(spans).sum() <= _LONGEST:
        raise InputError(
            f"obstacles must be in metres, without NaN, and under {_LONGEST:g} m long."
        )
    pieces = np.ceil(abs(spans) / SPACING - 1e-3).astype(int).clip(min=1)
    side = np.repeat(np.arange(len(sides)), pieces + 1)
    share = (np.arange(len(side)) - (np.cumsum(pieces + 1) - pieces - 1)[side]) / pieces[side]
    return np.unique((sides[side, 0] + share * spans[side]).round(6))
