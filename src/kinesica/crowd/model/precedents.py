"""A site's earlier tracks, and the search for those that passed where someone now is."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.crowd.model.knots import interpolation

if TYPE_CHECKING:
    from kinesica.crowd.data.scene import Scene

# Lengths are in strides and times in ticks. Saved weights depend on these.
LOOKBACK = 3  # over which a velocity is measured
_LEAD = 10.0  # two velocities are as far apart as the places that they lead to in this time
_RADIUS = 20.0  # in position and velocity together; a track that is further off tells nothing
_BRIDGED = 4  # a longer gap cuts a track in two
_LEAST_FUTURE = 3  # that must follow a point for it to be a precedent
_SPACING, _LONGEST_WAIT = 2.0, 12  # between the points of a track that are searched
_DOUBT = 2  # precedents that are imagined to have gone straight on
_CANDIDATES = 4  # points that are fetched for each track that is wanted
_KEY_SIZE = 5  # a position, a velocity and a group

PAST, PRESENT, FUTURE = slice(2), slice(2, 3), slice(3, None)  # of `Precedents.ticks`


@dataclass(frozen=True)
class Precedents:
    """For each agent, earlier tracks around the moment at which they were most like that agent."""

    ticks: Tensor  # (ticks,) from that moment: two before it, 0, and then those after it
    points: Tensor  # (agents, precedents, ticks, 2) carried on in straight lines past their ends
    age: Tensor  # (agents, precedents) the ticks that each had been seen for
    left: Tensor  # (agents, precedents) the ticks that it was still seen for; 0 if there is none

    def __getitem__(self, agents: Tensor) -> "Precedents":
        agents = agents.to(self.left.device)
        return Precedents(self.ticks, self.points[agents], self.age[agents], self.left[agents])

    @property
    def found(self) -> Tensor:
        """Who (agents,) has any."""
        return self.left[:, 0] > 0

    def usual_change(self, ticks: Tensor) -> Tensor:
        """The mean change (agents, 2, horizon) from their past velocity to that up to `ticks`."""
        own = self.ticks.to(self.points)
        velocities = (self.points - self.points[:, :, PRESENT]) / own[:, None]
        weights = (self.left[..., None] >= own[FUTURE]).to(own)[..., None]
        changes = (weights * (velocities[:, :, FUTURE] - velocities[:, :, :1])).sum(1)
        return (changes / (weights.sum(1) + _DOUBT)).mT @ interpolation(own[FUTURE], ticks)


@dataclass(frozen=True, eq=False)
class TrackIndex:
    """Tracks with a point at every tick, in strides, laid end to end.

    Attributes:
        points: (rows, 2).
        lengths: (tracks,) in points.
        starts: (tracks,) the tick of each first point.
        groups: (tracks,) numbers of separate sites, so that one search serves them all.
    """

    points: ndarray
    lengths: ndarray
    starts: ndarray
    groups: ndarray

    @classmethod
    def of(cls, scene: "Scene", step: float, stride: float, group: int = 0) -> "TrackIndex":
        """The tracks of `scene`, for ticks of `step` seconds and strides of the length `stride`."""
        # This imports pandas, which loading a model need not wait for.
        from kinesica.crowd.data.windows import unbroken_stretches

        points, lengths, _, starts = unbroken_stretches(scene, step, _BRIDGED * step)
        return cls(points / stride, lengths, starts / step, np.full(len(lengths), group))

    @classmethod
    def join(cls, parts: Sequence["TrackIndex"]) -> "TrackIndex":
        """The tracks of all `parts`, in their order."""
        return cls(*(np.concatenate([getattr(s, f.name) for s in parts]) for f in fields(cls)))

    def precedents(
        self,
        past: ndarray,
        ticks: ndarray,
        count: int,
        until: ndarray | float = np.inf,
        groups: ndarray | int = 0,
    ) -> Precedents:
        """The `count` tracks that came nearest to each agent's position and velocity.

        Args:
            past: (agents, steps, 2), with a point at every tick.
            ticks: those that are wanted of each track, counted from where it came nearest.
            count: tracks for each agent.
            until: (agents,) the tick after which nothing is known to each agent.
            groups: (agents,) the site that each is at.
        """
        tree, rows, owners = self.search
        velocity = (past[:, -1] - past[:, -1 - LOOKBACK]) / LOOKBACK
        keys = _keys(past[:, -1], velocity, groups)
        nearest = tree.query(keys, _CANDIDATES * count, distance_upper_bound=_RADIUS)[1]
        row, track = rows[nearest], owners[nearest]
        age = row - self._offsets[track]
        known = np.floor(np.reshape(until, (-1, 1)) - self.starts[track] + 1e-6)
        left = np.minimum(self.lengths[track] - 1, known) - age
        usable = (nearest < tree.n) & (left >= _LEAST_FUTURE)
        usable &= ~_repeats(np.where(usable, track, -1))
        chosen = np.arange(len(past))[:, None], np.argsort(~usable, stable=True)[:, :count]
        row, age, left = row[chosen], age[chosen], np.where(usable, left, 0)[chosen].astype(int)

        steps = ticks.clip(-age[..., None], left[..., None])
        points = self.points.take(row[..., None] + steps, axis=0)
        before = self._velocity(row, np.minimum(age, -ticks[0]))
        after = self._velocity(row + left, np.minimum(left, LOOKBACK))
        velocity = np.stack([before, after], -2).take(ticks > 0, axis=-2)
        points += (ticks - steps)[..., None] * velocity
        points = np.where(left[..., None, None] > 0, points, past[:, None, -1:])
        return Precedents(*map(torch.from_numpy, (ticks, points, age * (left > 0), left)))

    @cached_property
    def search(self) -> tuple[Any, ndarray, ndarray]:
        """A KD-tree of some of the points, with each one's row and track."""
        from scipy.spatial import KDTree

        from kinesica.crowd.data.windows import blocks

        searched = np.zeros(len(self.points), bool)
        for part in blocks(len(self.points)):
            track, age, velocity = self._state(np.arange(part.start, part.stop))
            # Someone who stands would otherwise fill every search near them.
            speed = np.hypot(*velocity.T).clip(_SPACING / _LONGEST_WAIT, _SPACING)
            spaced = age % np.rint(_SPACING / speed).astype(int) == 0
            searched[part] = spaced & (self.lengths[track] - age > _LEAST_FUTURE)
        rows = np.flatnonzero(searched)
        keys, tracks = np.empty((len(rows), _KEY_SIZE)), np.zeros(len(rows) + 1, np.int32)
        for part in blocks(len(rows)):
            tracks[part], _, velocity = self._state(rows[part])
            keys[part] = _keys(self.points[rows[part]], velocity, self.groups[tracks[part]])
        tree = KDTree(keys, leafsize=32, compact_nodes=False, balanced_tree=False)
        return tree, np.append(rows, 0), tracks  # the last of each stands for "none"

    def _state(self, row: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """The track, the age and the velocity at each `row`."""
        track = np.searchsorted(self._offsets, row, side="right") - 1
        age = row - self._offsets[track]
        return track, age, self._velocity(row, np.minimum(age, LOOKBACK))

    @cached_property
    def _offsets(self) -> ndarray:
        return self.lengths.cumsum() - self.lengths

    def _velocity(self, row: ndarray, span: ndarray) -> ndarray:
        """The mean velocity over the `span` ticks up to each `row`, or zero over none."""
        change = self.points.take(row, axis=0) - self.points.take(row - span, axis=0)
        return change / np.maximum(span, 1)[..., None]


def _keys(position: ndarray, velocity: ndarray, groups: ndarray | int) -> ndarray:
    # A fifth coordinate puts the groups out of each other's reach.
    layers = np.broadcast_to(2 * _RADIUS * groups, len(position))
    return np.column_stack([position, _LEAD * velocity, layers])


def _repeats(labels: ndarray) -> ndarray:
    """Which of `labels` (rows, n) have come before in their row."""
    order = np.arange(len(labels))[:, None], np.argsort(labels, stable=True)
    repeats = np.empty(labels.shape, bool)
    repeats[order] = np.diff(labels[order], prepend=-1) == 0
    return repeats
