"""Tracks as the paper's GP is fitted to them: each on its own clock, with a point every step."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import unbroken_stretches
from kinesica.crowd.fitting.likelihood import Likelihood
from kinesica.crowd.fitting.optimizers import Bounds, Optimizer
from kinesica.crowd.fitting.starts import Starts
from kinesica.crowd.model.batches import LONGEST, like_lengths

SHORTEST = 4  # points in a track that is fitted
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
        paths, ids = [], []
        for scene in scenes:
            points, lengths, owners = unbroken_stretches(scene, step)
            for path, id_ in zip(
                torch.tensor(points, device=device).split(lengths), owners, strict=True
            ):
                if len(path) >= SHORTEST:
                    pieces = path.tensor_split(math.ceil(len(path) / LONGEST))
                    paths += pieces
                    ids += [id_] * len(pieces)
        if not paths:
            raise InputError(f"{scenes[0].name}: no training track has {SHORTEST} points in a row")
        return cls(kernel, paths, ids, step)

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
    def starts(self) -> Starts:
        return Starts.within(self.bounds, self.kernel)

    def together(self, indices: Iterable[int]) -> Likelihood:
        """The likelihood of some tracks under hyperparameters that they share."""
        return Likelihood.pooled(self.kernel, [self.paths[index] for index in indices])

    def fit(self, likelihood: Likelihood, optimizer: Optimizer) -> list[Tensor]:
        """The iterates (problems, 4) from the best start to the maximum."""
        return optimizer.climb(likelihood, self.starts.best(likelihood), self.bounds)

    def fit_each(self, optimizer: Optimizer) -> Tensor:
        """Every track's own hyperparameters (tracks, 2, 4)."""
        fitted = self.paths[0].new_empty(len(self.paths), 2, 4)
        for batch in like_lengths([len(path) for path in self.paths]):
            likelihood = Likelihood.separate(self.kernel, [self.paths[index] for index in batch])
            fitted[batch] = self.fit(likelihood, optimizer)[-1].view(-1, 2, 4)
        return fitted
