"""The way to a goal from anywhere. All points are complex."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from kinesica.crowd.data.plane import TINY, as_pairs
from kinesica.crowd.navigation.roadmap import COMFORT, Roadmap
from kinesica.crowd.navigation.tiles import Tiles
from kinesica.crowd.navigation.walls import SLACK, Walls

CUT_OFF = 1e6  # metres that are left from where there is no way
_CREEP, _REACTION = 0.15, 0.3  # beside a wall: the m/s with no gap, and the seconds to close one
_BLIND_REACTION = 0.75  # those seconds in a door or round a corner, where someone may be hidden
_BRAKING = 0.5  # m/s², on the way to a narrow place
_NEAREST_AIM = 0.35  # metres; steering at a nearer point would weave
_HOPS = 32  # nodes that are looked ahead along the way
_FORESEEN = 3.0  # metres ahead within which a narrow place counts
_LEEWAY = 0.15  # of the gap to a wall, by which a short cut may leave the way
_LARGEST_AREA = 1.0  # m² that a node counts for, so that the void around a site does not
_LINKS, _GOAL_LINKS = 6, 32  # nodes that are tried from a point, and from the goal


class Way(NamedTuple):
    """How to go on from some points."""

    ahead: ndarray  # from each to the point to steer at
    left: ndarray  # metres to the goal, where those near walls count for more
    pace: ndarray | float  # the m/s that the walls ahead allow
    narrowest: ndarray | float  # the least gap to a wall that must soon be passed


def safe_speed(gaps: ndarray, reaction: float = _REACTION) -> ndarray:
    """The m/s at which a robot may pass walls at these `gaps`, in metres."""
    return np.where(gaps < COMFORT, _CREEP + gaps.clip(min=0) / reaction, np.inf)


class OpenGround:
    """A `goal` with nothing in the way."""

    def __init__(self, goal: complex) -> None:
        self.goal = goal

    def way(self, points: ndarray) -> Way:
        """How to go on from `points`."""
        ahead = self.goal - points
        return Way(ahead, abs(ahead), np.inf, np.inf)

    def gaps(self, paths: ndarray) -> ndarray:
        """The least space to a wall (steps, n) during each stride of `paths` (1 + steps, n)."""
        return np.full(paths[1:].shape, np.inf)

    def gap(self, place: complex) -> float:
        """The space to a wall of a robot that stands at `place`."""
        return self.gaps(np.full((2, 1), place)).item()

    def reaches(self, start: complex) -> bool:
        """Whether there is a way from `start`."""
        return True


class WalledGround(OpenGround):
    """The cheapest ways on a `roadmap` to a `goal`, or to a place within `tolerance` of it.

    Attributes:
        goal: Where the ways end.
        share: How much of the roadmap's area they start from; 0 if the robot cannot be there.
    """

    def __init__(self, goal: complex, roadmap: Roadmap, tolerance: float) -> None:
        self._walls, self._radius, self.share = roadmap.walls, roadmap.radius, 0.0
        end = _standing_place(goal, roadmap, tolerance)
        super().__init__(goal if end is None else end)
        if end is not None:
            table = _ways(end, roadmap)
            areas = roadmap.areas.clip(max=_LARGEST_AREA)
            self.share = areas[table[:, 1].real < CUT_OFF].sum() / areas.sum()
            self._tiles = Tiles(partial(_from_cells, roadmap, table, end), 3)

    def way(self, points: ndarray) -> Way:
        if not self.share:
            return super().way(points)._replace(left=np.full(points.shape, CUT_OFF))
        found = self._tiles(points)
        ahead, limits = found[..., 0] - points, found[..., 2]
        return Way(ahead, abs(ahead) + found[..., 1].real, limits.real, limits.imag)

    def gaps(self, paths: ndarray) -> ndarray:
        # A straight stride between two points this clear of a wall is itself a radius clear.
        needed = np.sqrt(self._radius**2 + abs(np.diff(paths, axis=0)) ** 2 / 4)
        return self._walls.distance(paths[1:]) - needed

    def reaches(self, start: complex) -> bool:
        point = np.array([start])
        return not self._walls.cover(point)[0] and self.way(point).left[0] < CUT_OFF / 2


def _room(walls: Walls, point: complex) -> ndarray:
    points = np.array([point])
    return np.where(walls.cover(points), 0, abs(points - walls.nearest(points)) - SLACK)


def _standing_place(goal: complex, roadmap: Roadmap, tolerance: float) -> complex | None:
    """The goal, or if the robot would touch a wall there, a place within the tolerance."""
    walls, radius = roadmap.walls, roadmap.radius
    if not len(roadmap.nodes):
        return None
    if _room(walls, goal)[0] > radius + 2 * SLACK:
        return goal
    rings = np.linspace(0, tolerance, 12, endpoint=False)[1:, None]
    around = goal + (rings * np.exp(2j * np.pi * np.arange(32) / 32)).ravel()
    gaps = walls.tree.query(as_pairs(around))[0] - SLACK - radius
    # The best place is as far from the wall as from the tolerance's edge.
    spare = np.minimum(gaps, tolerance - abs(around - goal)) * ~walls.cover(around)
    return around[spare.argmax()] if spare.max() > 0 else None


def _ways(goal: complex, roadmap: Roadmap) -> ndarray:
    """(nodes, 3) Each node's aim, its cost to the `goal`, and its pace + i narrowest."""
    count, room = len(roadmap.nodes), _room(roadmap.walls, goal)
    near, costs = (part[0] for part in roadmap.links(np.array([goal]), room, _GOAL_LINKS))
    near, costs = near[np.isfinite(costs)], costs[np.isfinite(costs)] + TINY
    last = sparse.csr_array((costs, (0 * near, near)), shape=(1, count))
    graph = sparse.hstack([sparse.vstack([roadmap.edges, last]), sparse.csr_array((count + 1, 1))])
    left, onward = dijkstra(graph.tocsr(), False, count, return_predecessors=True)
    onward = np.where(onward < 0, np.arange(count + 1), onward)
    gaps = np.append(roadmap.room, room) - roadmap.radius
    aims, pace, narrowest = _look_ahead(np.append(roadmap.nodes, goal), gaps, onward)
    return np.column_stack([aims, left.clip(max=CUT_OFF), pace + 1j * narrowest])[:-1]


def _look_ahead(nodes: ndarray, gaps: ndarray, onward: ndarray) -> tuple[ndarray, ...]:
    """Follow every node's way: the farthest point to steer straight at, the pace and narrowest gap.

    Each node that is passed narrows a funnel of the directions that keep close enough to it.
    """
    leeway = _LEEWAY * gaps + (gaps - COMFORT).clip(min=0)
    usual, blind = safe_speed(gaps) ** 2, safe_speed(gaps, _BLIND_REACTION) ** 2
    at, aims, narrowest = np.arange(len(nodes)), nodes[onward], np.full(len(nodes), COMFORT)
    back, pace = (aims - nodes).conj(), usual.clip(max=CUT_OFF)  # the pace is squared
    low, high = np.full(len(nodes), -np.pi), np.full(len(nodes), np.pi)
    for _ in range(_HOPS):
        before, at = at, onward[at]
        offsets = nodes[at] - nodes
        distance, angle = abs(offsets), np.angle(offsets * back)
        too_near = (abs(aims - nodes) < _NEAREST_AIM) | (distance < _NEAREST_AIM)
        aims = np.where(too_near | ((low <= angle) & (angle <= high)), nodes[at], aims)
        width = np.where(distance < _NEAREST_AIM, np.pi, leeway[at] / (distance + TINY))
        low, high = np.maximum(low, angle - width), np.minimum(high, angle + width)
        closing_in = (gaps[at] < gaps[before] + SLACK) & (distance < _FORESEEN)
        allowed = np.where(closing_in, blind[at], usual[at])
        pace = np.minimum(pace, allowed + 2 * _BRAKING * distance)
        narrowest = np.where(closing_in, np.minimum(narrowest, gaps[at]), narrowest)
    return aims, np.sqrt(pace), narrowest


def _from_cells(roadmap: Roadmap, table: ndarray, goal: complex, centres: ndarray) -> ndarray:
    """The row of `table` for each cell's best node, with the cost that is left beyond its aim."""
    near, costs = roadmap.links(centres, roadmap.walls.distance(centres), _LINKS)
    costs += table[near, 1].real
    rows = table[near[np.arange(len(near)), costs.argmin(axis=1)]]
    rows[:, 1] = np.where(rows[:, 0] == goal, 0, costs.min(axis=1) - abs(rows[:, 0] - centres))
    return rows
