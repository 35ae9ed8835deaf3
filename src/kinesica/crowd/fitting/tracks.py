"""Tracks as the paper's GP is fitted to them: each on its own clock, with a point every step."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.fitting.likelihood import Likelihood
from kinesica.crowd.fitting.optimizers import Bounds, Optimizer

SHORTEST, LONGEST = 4, 200  # points; a longer track is cut, since its cost grows as the cube
_FARTHEST = 1e4  # strides from the origin; beyond, a zero-mean GP's covariance is singular


@dataclass(frozen=True, eq=False)
class Tracks:
    """Unbroken `paths` (steps, 2), `step` seconds a point, and whose each one is."""

    kernel: str
    paths: list[Tensor]
    ids: list[str]
    step: float

    @classmethod
    def of(cls, scenes: Sequence[Scene], kernel: str, device: torch.device | None = None) -> Tracks:
        step = scenes[0].dt
        pieces = [
            (torch.tensor(piece, device=device), id_)
            for scene in scenes
            for id_, track in zip(scene.ids, scene.tracks(), strict=True)
            for piece in _pieces(*track, step)
        ]
        if not pieces:
            raise InputError(
                f"{scenes[0].name}: no track to train on has {SHORTEST} points in a row"
            )
        paths, ids = zip(*pieces, strict=True)
        return cls(kernel, list(paths), list(ids), step)

    @cached_property
    def bounds(self) -> Bounds:
        """Limits in terms of the tracks' own stride and size, so that they suit any unit.

        The floors on noise and on slope keep one short, smooth track from claiming certainty.
        """
        strides = torch.cat([path.diff(dim=0) for path in self.paths]).norm(dim=-1)
        stride, size = (
            strides.square().mean().sqrt().item(),
            torch.cat(self.paths).abs().max().item(),
        )
        if not size < _FARTHEST * stride:
            raise InputError(
                "The paper's GP has a mean of zero, so it needs people who move, near the origin; "
                "shift the coordinates or use strategy=mixture."
            )
        size = max(size, 10 * stride)
        low = [1.0, 0.1 * stride, 1 / size, 0.02 * stride]
        high = [100.0, 2 * size, 1 / stride, stride]
        return Bounds(*self.paths[0].new_tensor([low, high]).log())

    @cached_property
    def candidates(self) -> Tensor:
        """A grid (n, 4) of starts. The likelihood has several peaks, and this finds the highest."""
        low, high = self.bounds
        a, b, c = (
            torch.linspace(start, stop, count, dtype=low.dtype, device=low.device)
            for start, stop, count in zip(low, high, (6, 6, 4), strict=False)
        )
        return torch.cartesian_prod(a, b, c, low[3:] + math.log(2))

    def fit(self, likelihood: Likelihood, optimizer: Optimizer) -> list[Tensor]:
        """The iterates (problems, 4) from the best start to the maximum."""
        start = likelihood.best_of(self.candidates, *self.bounds)
        return optimizer.climb(likelihood, start, self.bounds)

    def fit_each(self, optimizer: Optimizer) -> Tensor:
        """Every track's own hyperparameters (tracks, 2, 4)."""
        fitted = self.paths[0].new_empty(len(self.paths), 2, 4)
        for batch in self._batches():
            likelihood = Likelihood.separate(self.kernel, [self.paths[index] for index in batch])
            fitted[batch] = self.fit(likelihood, optimizer)[-1].view(-1, 2, 4)
        return fitted

    def _batches(self) -> Iterator[list[int]]:
        """Tracks of like length, in batches of bounded memory."""
        sizes = [round(math.log(max(len(path), 16), 1.6)) for path in self.paths]
        for size, group in groupby(
            sorted(range(len(sizes)), key=sizes.__getitem__), sizes.__getitem__
        ):
            indices, count = list(group), int(2e5 / 1.6 ** (2 * size)) + 1
            yield from (indices[start : start + count] for start in range(0, len(indices), count))


def _pieces(time: np.ndarray, position: np.ndarray, step: float) -> Iterator[np.ndarray]:
    """A track's unbroken stretches, on a regular clock."""
    breaks = [0, *(np.flatnonzero(np.diff(time) > 1.6 * step) + 1), len(time)]
    for start, stop in zip(breaks[:-1], breaks[1:], strict=True):
        ticks = (time[start:stop] - time[start]) / step
        clock = np.arange(int(ticks[-1] + 1.01))
        regular = np.stack([np.interp(clock, ticks, axis) for axis in position[start:stop].T], 1)
        if len(regular) >= SHORTEST:
            yield from np.array_split(regular, math.ceil(len(regular) / LONGEST))
