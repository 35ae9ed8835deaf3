"""Tracks as a GP is fitted to them: each on its own clock 1, 2, ..., with a point every tick."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import unbroken_stretches
from kinesica.crowd.model.batches import LONGEST

_SHORTEST = 4  # points in a track that is fitted
_FARTHEST = 1e4  # strides from the origin; beyond, a zero-mean GP's covariance is singular


@dataclass(frozen=True, eq=False)
class Tracks:
    """Unbroken `paths`, each (steps, 2) at `step` seconds a point, and their people's `ids`."""

    paths: list[Tensor]
    ids: list[str]
    step: float

    @classmethod
    def of(cls, scenes: Sequence[Scene], device: torch.device | None = None) -> "Tracks":
        """The tracks of `scenes` at the first one's time step, cut at gaps and where too long."""
        step = scenes[0].dt
        paths, ids = [], []
        for scene in scenes:
            points, lengths, owners, _ = unbroken_stretches(scene, step)
            stretches = torch.tensor(points, device=device).split(lengths.tolist())
            for path, length, id_ in zip(stretches, lengths, owners, strict=True):
                if length >= _SHORTEST:
                    pieces = path.tensor_split(math.ceil(length / LONGEST))
                    paths += pieces
                    ids += [id_] * len(pieces)
        if not paths:
            raise InputError(f"{scenes[0].name}: no training track has {_SHORTEST} points in a row")
        return cls(paths, ids, step)

    @cached_property
    def stride(self) -> float:
        """The root-mean-square distance for a tick."""
        strides = torch.cat([path.diff(dim=0) for path in self.paths]).norm(dim=-1)
        return strides.square().mean().sqrt().item()

    @cached_property
    def extent(self) -> float:
        """The largest coordinate."""
        return torch.cat(self.paths).abs().max().item()

    def require_near_origin(self) -> None:
        """Refuse tracks that a GP with a mean of zero cannot describe."""
        if not self.extent < _FARTHEST * self.stride:
            raise InputError(
                "This GP has a mean of zero, so it needs people who move, near the origin: "
                "shift the coordinates, or train a mixture."
            )
