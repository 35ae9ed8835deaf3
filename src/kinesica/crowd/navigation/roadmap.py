"""A graph of the places where a robot fits: sparse in the open, and dense where it is narrow."""

import copy

import numpy as np
from numpy import ndarray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from kinesica.crowd.data.plane import TINY, as_pairs, unit
from kinesica.crowd.navigation.walls import SLACK, Walls

COMFORT = 0.6  # metres between the robot and a wall, from which more room is no better
_SQUEEZE = 3.0  # a metre along a wall counts as this many more
_FINEST, _BY_WALLS = 0.025, 0.2  # metres between nodes: in the narrowest places, and along walls
_ACROSS = 3  # nodes at least, from the side of a passage to its middle
_NEIGHBOURS = 20  # two rings of a square grid, which keep a way within 3% of the straight line
_FEWEST = 6  # nodes in a part of the graph that is more than a speck
_BEYOND = 100.0  # metres at least that the graph reaches past the walls
_QUARTERS = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]) / 4


class Roadmap:
    """The ways among `walls` for a robot of `radius`. Its size grows with their length alone.

    Attributes:
        nodes: (n,) complex.
        room: (n,) each node's distance from a wall.
        areas: (n,) the square metres that each stands for.
        edges: (n, n) the cost of each move between neighbours.
    """

    nodes: ndarray
    room: ndarray
    areas: ndarray
    edges: sparse.csr_array

    def __init__(self, walls: Walls, radius: float) -> None:
        self.walls, self.radius = walls, radius
        self._connect(*_quadtree(walls, radius))

    def without(self, centres: ndarray, radii: ndarray) -> "Roadmap":
        """The part of this roadmap that keeps clear of the discs with these complex `centres`."""
        apart = (abs(self.nodes[:, None] - centres) - radii).min(axis=1, initial=np.inf)
        room, free, part = np.minimum(self.room, apart), apart > self.radius, copy.copy(self)
        part._connect(self.nodes[free], room[free], self.areas[free])
        return part

    def links(self, points: ndarray, room: ndarray, count: int) -> tuple[ndarray, ndarray]:
        """The `count` nearest nodes (n, count) to `points` (n,) that have `room`, and their costs.

        A move past a wall costs infinity, except that the nearest node is always within reach.
        """
        lengths, near = self._tree.query(
            as_pairs(points), [*range(1, count + 1)][: len(self.nodes)]
        )
        here, there = room[:, None], self.room[near]
        passable = _least_room(here, there, lengths) >= np.minimum(self.radius, here) - TINY
        passable[:, 0] = True
        return near, np.where(passable, lengths * self._weight((here + there) / 2), np.inf)

    def _connect(self, nodes: ndarray, room: ndarray, areas: ndarray) -> None:
        """Link the `nodes` to their neighbours, and drop the specks that this leaves."""
        self.nodes, self.room, self.areas = nodes, room, areas
        if not len(nodes):
            return
        self._tree = KDTree(as_pairs(nodes))
        near, costs = self.links(nodes, room, _NEIGHBOURS + 1)
        rows, columns = (np.isfinite(costs) & (costs > 0)).nonzero()
        moves = costs[rows, columns], (rows, near[rows, columns])
        edges = sparse.csr_array(moves, shape=(len(nodes), len(nodes)))
        parts = connected_components(edges, directed=False)[1]
        kept = np.bincount(parts)[parts] >= _FEWEST
        self.nodes, self.room, self.areas = nodes[kept], room[kept], areas[kept]
        self.edges, self._tree = edges[kept][:, kept], KDTree(as_pairs(self.nodes))

    def _weight(self, room: ndarray) -> ndarray:
        """What a metre counts as with this much `room`, which draws a way to the middle."""
        return 1 + _SQUEEZE * (1 - (room - self.radius) / COMFORT).clip(0, 1) ** 2


def _least_room(here: ndarray, there: ndarray, lengths: ndarray) -> ndarray:
    """A bound on the room along a move, from the two empty discs around its ends."""
    along = (lengths**2 + here**2 - there**2) / (2 * lengths + TINY)  # to where the discs meet
    waist = np.sqrt((here**2 - along**2).clip(min=0))
    return np.where((along > 0) & (along < lengths), waist, np.minimum(here, there))


def _quadtree(walls: Walls, radius: float) -> tuple[ndarray, ndarray, ndarray]:
    """The centres, room and areas of the free leaves of a quadtree that splits near `walls`."""
    corners = as_pairs(walls.points)
    finest, by_walls = min(_FINEST, radius / 4), min(_BY_WALLS, radius)
    extent = 2 * np.ptp(corners, axis=0).max() + 2 * _BEYOND
    size = finest * 2 ** np.ceil(np.log2(extent / finest))
    centres, leaves = np.array([complex(*(corners.min(axis=0) + corners.max(axis=0)) / 2)]), []
    while len(centres):
        wall = walls.nearest(centres)
        room = abs(centres - wall) - SLACK
        inside = np.where(walls.cover(centres), -room, room)
        hopeful = inside + size / np.sqrt(2) > radius  # some of the square may be free
        split = hopeful & (size > np.maximum(room / 2, 1.001 * by_walls))
        if size > 1.001 * finest:
            # A passage is narrow if stepping back from one wall comes up against another.
            wide = radius + _ACROSS * size
            close = hopeful & ~split & (room < wide)
            probes = (wall + wide * unit(centres - wall))[close]
            split[close] = abs(probes - walls.nearest(probes)) < wide - size / 2
        leaf = ~split & (inside > radius)
        leaves.append((centres[leaf], room[leaf], np.full(leaf.sum(), size**2)))
        centres, size = (centres[split, None] + size * _QUARTERS).ravel(), size / 2
    nodes, room, areas = map(np.concatenate, zip(*leaves, strict=True))
    return nodes, room, areas
