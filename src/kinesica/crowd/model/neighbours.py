"""Who is near whom, at a cost for each person that does not grow with the crowd."""

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.crowd.data.plane import TINY, as_complex, as_pairs
from kinesica.crowd.model.parts import in_parts

# Up to this many people, comparing all pairs is quicker than building a KD-tree, which would add
# a tenth to a small forecast, and SciPy's import to the first one.
_FEW = 100
_AVOIDED = 4  # the nearest paths that each one avoids
_ROUNDS = 4  # the times that it steps aside


def nearest(points: ArrayLike, groups: ArrayLike, count: int, radius: float) -> Tensor:
    """The `count` nearest others in each agent's group, nearest first, at each of some moments.

    `points` are (moments, agents, 2) and `groups` (agents,) whole numbers. Returns agents' indices
    (moments, agents, count); where fewer are within `radius`, the agent's own index fills in.
    """
    labels = np.asarray(groups)
    search = _compare_all if len(labels) <= _FEW else _query_trees
    return in_parts(
        lambda moments: torch.from_numpy(search(moments, labels, count, radius)),
        4 * len(labels) * min(len(labels), _FEW),
        np.asarray(points),
    )


def _compare_all(points: ndarray, groups: ndarray, count: int, radius: float) -> ndarray:
    places, own, ranks = as_complex(points), np.arange(len(groups)), np.arange(1, count + 1)
    apart = abs(places[..., None] - places[:, None])
    if np.count_nonzero(groups):
        apart[:, groups[:, None] != groups] = np.inf
    apart.reshape(len(apart), len(own) ** 2)[:, :: len(own) + 1] = -1  # each comes first itself
    others = apart.argsort().take(ranks, -1, mode="clip")
    return np.where(ranks < (apart < radius).sum(-1, keepdims=True), others, own[:, None])


def _query_trees(points: ndarray, groups: ndarray, count: int, radius: float) -> ndarray:
    from scipy.spatial import KDTree

    # A third coordinate puts the groups out of each other's reach.
    layered = (np.column_stack([moment, 2.0 * radius * groups]) for moment in points)
    trees, ranks = (KDTree(each, balanced_tree=False) for each in layered), range(1, count + 2)
    found = np.stack(
        [tree.query(tree.data, ranks, distance_upper_bound=radius)[1] for tree in trees]
    )
    own = np.arange(len(groups))[:, None]
    # Of two people on one spot, either may come first.
    others = np.where(found[..., 1:] == own, found[..., :1], found[..., 1:])
    return np.where(others < len(groups), others, own)


def avoid_collisions(paths: Tensor, groups: ArrayLike, clearance: float) -> Tensor:
    """`paths` (agents, horizon, 2), bent so that people pass `clearance` apart.

    Each walker is forecast apart from the others, so two best paths can cross. Wherever they come
    too close, at a step or between two, both step aside by half of what is missing.
    """
    if min(paths.shape[:2]) < 2:
        return paths
    points = as_complex(paths.numpy().swapaxes(0, 1))
    starts, ends = points[:-1], points[1:]  # views, which move with the points
    radius = 2 * clearance + abs(ends - starts).max()
    near = nearest(as_pairs((starts + ends) / 2), groups, _AVOIDED, radius).numpy()
    leg, agent, _ = pairs = (near != np.arange(len(paths))[:, None]).nonzero()
    one, other = leg * len(paths) + agent, leg * len(paths) + near[pairs]
    starts, ends = starts.ravel(), ends.ravel()
    for _ in range(_ROUNDS):
        start = starts[one] - starts[other]
        change = ends[one] - ends[other] - start
        share = (start * change.conj()).real / -np.maximum(abs(change) ** 2, TINY)
        share = np.minimum(np.maximum(share, 0), 1)
        away = start + share * change
        distance = abs(away)
        missing = np.maximum(clearance - distance, 0)
        if not missing.any():
            break
        push = away * (missing / np.maximum(2 * distance, TINY))
        np.add.at(starts, one, push * (1 - share))
        np.add.at(ends, one, push * share)
    return torch.from_numpy(as_pairs(points.T))
