"""A site's earlier tracks, and the search for those that passed where someone now is."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.crowd.data.plane import as_complex
from kinesica.crowd.model.knots import interpolation

if TYPE_CHECKING:
    from scipy.spatial import KDTree

    from kinesica.crowd.data.scene import Scene

# Lengths are in strides and times in ticks. Saved weights depend on these.
LOOKBACK = 3  # over which a velocity is measured
_LEAD = 10.0  # two velocities are as far apart as the places that they lead to in this time
_RADIUS = 20.0  # in position and velocity together; a track that is further off tells nothing
_BRIDGED = 4  # a longer gap cuts a track in two
_LEAST_FUTURE = 3  # that must follow a point for it to be a precedent
_SPACING, _LONGEST_WAIT = 2.0, 12  # between the points of a track that are searched
_DOUBT = 2  # imagined precedents that went straight on, which shrink a mean over few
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
        """Whether each agent (agents,) has a precedent."""
        return self.left[:, 0] > 0

    def usual_change(self, ticks: Tensor) -> ndarray:
        """The mean change from their past velocity to that up to `ticks` (agents or 1, horizon).

        It is (agents, horizon), in complex numbers.
        """
        own, points = self.ticks.numpy(), as_complex(self.points.numpy())
        points -= points[..., PRESENT].copy()
        changes = points[..., FUTURE] * (1 / own[FUTURE]) - points[..., :1] * (1 / own[0])
        seen = self.left.numpy()[..., None] >= own[FUTURE]
        mean = (changes * seen).sum(1) / (seen.sum(1) + _DOUBT)
        return (mean[:, None] @ interpolation(self.ticks[FUTURE], ticks).numpy())[:, 0]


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
        earlier, here = as_complex(past[:, [-1 - LOOKBACK, -1]]).T
        keys = _keys(here, (here - earlier) / LOOKBACK, groups)
        nearest = tree.query(keys, _CANDIDATES * count, distance_upper_bound=_RADIUS)[1]
        row, track = rows.take(nearest), owners.take(nearest)
        age = row - self._offsets.take(track)
        known = np.floor(np.reshape(until, (-1, 1)) - self.starts.take(track) + 1e-6)
        left = np.minimum(self.lengths.take(track) - 1, known) - age
        usable = (nearest < tree.n) & (left >= _LEAST_FUTURE)
        usable &= ~_repeats(np.where(usable, track, -1))
        chosen = np.arange(len(past))[:, None], np.argsort(~usable, stable=True)[:, :count]
        row, age, left = row[chosen], age[chosen], (left[chosen] * usable[chosen]).astype(int)

        points = self._around(row, age, left, ticks)
        agent, _ = missing = np.nonzero(left == 0)
        points[missing], age[missing] = here[agent, None], 0
        return Precedents(*map(torch.from_numpy, (ticks, points[..., None].view(float), age, left)))

    def _around(self, row: ndarray, age: ndarray, left: ndarray, ticks: ndarray) -> ndarray:
        """The points (..., ticks) around each `row`, which go straight on past `age` and `left`."""
        steps = np.minimum(np.maximum(ticks, -age[..., None]), left[..., None])
        before = self._velocity(row, np.minimum(age, -ticks[0]))
        after = self._velocity(row + left, np.minimum(left, LOOKBACK))
        points = np.where(ticks > 0, after[..., None], before[..., None])
        points *= ticks - steps
        points += self._places.take(row[..., None] + steps)
        return points

    @cached_property
    def search(self) -> tuple["KDTree", ndarray, ndarray]:
        """A KD-tree of some of the points, with each one's row and track."""
        from kinesica.crowd.data.windows import blocks

        searched = np.zeros(len(self.points), bool)
        for part in blocks(len(self.points)):
            track, age, velocity = self._state(np.arange(part.start, part.stop))
            # Someone who stands would otherwise fill every search near them.
            speed = abs(velocity).clip(_SPACING / _LONGEST_WAIT, _SPACING)
            spaced = age % np.rint(_SPACING / speed).astype(int) == 0
            searched[part] = spaced & (self.lengths[track] - age > _LEAST_FUTURE)
        rows = np.flatnonzero(searched)
        keys, tracks = np.empty((len(rows), _KEY_SIZE)), np.zeros(len(rows), np.int32)
        for part in blocks(len(rows)):
            tracks[part], _, velocity = self._state(rows[part])
            keys[part] = _keys(self._places[rows[part]], velocity, self.groups[tracks[part]])
        # With near points near in memory, a search among a million takes a quarter less time.
        order = _tree(keys).indices
        for column in keys.T:  # one at a time, to save memory
            column[:] = column[order]
        # A last entry stands for "none".
        return _tree(keys), np.r_[rows[order], 0], np.r_[tracks[order], 0]

    def _state(self, row: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """The track, the age and the velocity at each `row`."""
        track = np.searchsorted(self._offsets, row, side="right") - 1
        age = row - self._offsets[track]
        return track, age, self._velocity(row, np.minimum(age, LOOKBACK))

    @cached_property
    def _offsets(self) -> ndarray:
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def _places(self) -> ndarray:
        """The points as complex numbers, without a copy."""
        return np.ascontiguousarray(self.points, float).view(complex)[:, 0]

    def _velocity(self, row: ndarray, span: ndarray) -> ndarray:
        """The mean velocity over the `span` ticks up to each `row`, or zero over none."""
        return (self._places.take(row) - self._places.take(row - span)) * (1 / np.maximum(span, 1))


def _tree(keys: ndarray) -> "KDTree":
    from scipy.spatial import KDTree

    return KDTree(keys, leafsize=32, compact_nodes=False, balanced_tree=False)


def _keys(position: ndarray, velocity: ndarray, groups: ndarray | int) -> ndarray:
    # A fifth coordinate puts the groups out of each other's reach.
    layers, lead = np.full(len(position), 2 * _RADIUS) * groups, _LEAD * velocity
    return np.column_stack([position.real, position.imag, lead.real, lead.imag, layers])


def _repeats(labels: ndarray) -> ndarray:
    """Which of `labels` (rows, n) have come before in their row."""
    rows, n = labels.shape
    # Sorting numbers that hold both the label and the place is quicker than a stable argsort.
    label, place = np.divmod(np.sort(labels * n + np.arange(n)), n)
    repeats = np.zeros(labels.shape, bool)
    repeats[np.arange(rows)[:, None], place[:, 1:]] = label[:, 1:] == label[:, :-1]
    return repeats
