"""What stands still: the goal, the obstacles, and the way round them."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from kinesica.base.errors import InputError
from kinesica.crowd.model.conversion import as_array

_SPACING = 0.04  # metres between the points that stand for a wall
_LONGEST = 20_000.0  # metres of wall in all
_CELL = 0.1  # metres; larger where the map would have more than _MOST_CELLS
_MOST_CELLS = 500_000
_BORDER = 3.0  # metres of map beyond the outermost obstacle
# Half of a cell's 16 moves, a knight's among them, which keep a way within 3% of the straight line.
_MOVES = [(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (1, -2), (2, 1), (2, -1)]


class OpenGround:
    """A `goal` (2,) with nothing in the way. Every method takes `points` (..., 2)."""

    def __init__(self, goal: ndarray) -> None:
        self.goal = goal

    def way(self, points: ndarray) -> ndarray:
        """(..., 2) The direction in which to set off, as long as the whole way to the goal."""
        return self.goal - points

    def intrusion(self, start: ndarray, paths: ndarray) -> ndarray | float:
        """(n,) The metres by which `paths` (n, steps, 2) from `start` cut into obstacles."""
        return 0.0


class WalledGround(OpenGround):
    """A goal among `walls` (points, 2), and a grid of shortest ways for a robot of `radius`."""

    def __init__(self, goal: ndarray, walls: ndarray, radius: float) -> None:
        super().__init__(goal)
        self._walls, self._radius = KDTree(walls), radius
        corners, border = np.vstack([walls, goal]), radius + _BORDER
        self._low, high = corners.min(axis=0) - border, corners.max(axis=0) + border
        self._cell = max(_CELL, np.sqrt(np.prod(high - self._low) / _MOST_CELLS))
        self._shape = np.ceil((high - self._low) / self._cell).astype(int)
        centres = self._low + self._cell * np.indices(self._shape).reshape(2, -1).T
        self._room = self._clearance(centres, border)
        # No move may jump a wall, however small the robot: half the longest is under 1.2 cells.
        free = (self._room > max(radius, 1.2 * self._cell)).reshape(self._shape)
        nearest = ndimage.distance_transform_edt(~free, return_distances=False, return_indices=True)
        nearest_free = np.ravel_multi_index(tuple(nearest), free.shape).ravel()
        target = nearest_free[self._cells(goal)]
        ahead, rest = _shortest_ways(free, target)
        centres[target] = goal
        self._waypoints, self._rest = centres[ahead[nearest_free]], self._cell * rest[nearest_free]

    def way(self, points: ndarray) -> ndarray:
        cells = self._cells(points)
        leg, rest = self._waypoints.take(cells, axis=0) - points, self._rest[cells]
        if (cut_off := np.isinf(rest)).all():
            raise InputError("The obstacles leave no way to the goal that the robot fits through.")
        rest[cut_off] = 0  # such a point lies beyond a wall, so `intrusion` rules its path out
        return leg * (1 + rest / np.maximum(lengths(leg), 1e-9))[..., None]

    def intrusion(self, start: ndarray, paths: ndarray) -> ndarray:
        # A straight stride between two points this clear of a wall is itself a radius clear.
        needed = np.hypot(self._radius, lengths(np.diff(paths, axis=1, prepend=0)) / 2)
        points, depth = start + paths, np.zeros_like(needed)
        # A point is at most 0.71 cells, half a diagonal, from where its cell's room was measured.
        near = self._room[self._cells(points)] < needed + 0.71 * self._cell
        depth[near] = needed[near] - self._clearance(points[near], needed.max())
        return depth.clip(min=0).sum(axis=1)

    def _clearance(self, points: ndarray, within: float) -> ndarray:
        """(n,) The distance from `points` (n, 2) to a wall, or infinity beyond `within`."""
        return self._walls.query(points, distance_upper_bound=within + _SPACING)[0] - _SPACING / 2

    def _cells(self, points: ndarray) -> ndarray:
        """(...) The numbers of the cells nearest to `points`."""
        row, column = np.rint((points - self._low) / self._cell).astype(int).T
        return np.ravel_multi_index((row, column), self._shape, mode="clip").T


def lengths(vectors: ndarray) -> ndarray:
    """(...) of `vectors` (..., 2). NumPy's norm is several times slower on so short an axis."""
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def wall_points(obstacles: Iterable[ArrayLike]) -> ndarray:
    """(points, 2) Close points along `obstacles`, each a point (2,) or a line through (n, 2)."""
    if not isinstance(obstacles, Iterable):
        raise InputError(f"obstacles must be a list of points and walls, not {obstacles!r}.")
    lines = [
        as_array(line, "an obstacle", (2,), ("n", 2)).numpy().reshape(-1, 2) for line in obstacles
    ]
    if not sum(lengths(np.diff(line, axis=0)).sum() for line in lines) <= _LONGEST:
        raise InputError(
            f"obstacles must be in metres, without NaN, and under {_LONGEST:g} m long."
        )
    between = [
        np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / _SPACING))
        for line in lines
        for start, end in pairwise(line)
    ]
    points = np.vstack([np.zeros((0, 2)), *lines, *between])
    return points[~np.isnan(points).any(axis=1)]


def _shortest_ways(free: ndarray, target: int) -> tuple[ndarray, ndarray]:
    """For each cell: the cell three moves along its way to `target`, and how far is left then."""
    moves, onward = dijkstra(_grid_graph(free), False, target, return_predecessors=True)
    onward = np.where(onward < 0, np.arange(free.size), onward)
    ahead = onward[onward[onward]]
    return ahead, moves[ahead]


def _grid_graph(free: ndarray) -> sparse.csr_array:
    """Moves between free cells (rows, columns), with their lengths in cells."""
    number = np.where(free, np.arange(free.size).reshape(free.shape), -1)
    number = np.pad(number, 2, constant_values=-1)  # as wide as the longest move
    edges = []
    for move in _MOVES:
        other = np.roll(number, move, axis=(0, 1))
        both = (number >= 0) & (other >= 0)
        edges.append((number[both], other[both], np.full(both.sum(), np.hypot(*move))))
    start, end, length = map(np.concatenate, zip(*edges, strict=True))
    return sparse.csr_array((length, (start, end)), shape=(free.size, free.size))
