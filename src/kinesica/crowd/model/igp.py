"""Interacting Gaussian processes (Trautman and Krause): joint samples, weighted against collisions."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from kinesica.base.errors import InputError

_REACH = 5.0  # in units of h; a pair further apart changes the potential by under 4 in a million
_BLOCK = 2**16  # numbers worked on at a time, which stay in the processor's cache


@dataclass(frozen=True)
class Readout:
    """Reads one path a person out of joint samples, weighted by the interaction potential

        ψ = ∏ (1 - α exp(-d² / 2h²))   over all pairs and steps, with d the pair's distance.

    `paths` are (samples, ..., agents, steps, 2), NaN where an agent is absent. `groups` (agents,)
    numbers independent crowds from 0; by default all are one crowd.
    """

    alpha: float = 1.0
    h: float = 0.5
    samples: int = 100
    resample: bool = False  # average a resampled set, where the default is the weighted mean

    def __post_init__(self) -> None:
        if not (0 <= self.alpha <= 1 and self.h > 0 and self.samples >= 1):
            raise InputError(f"{self} needs 0 <= alpha <= 1, h > 0 and samples >= 1")

    def __call__(
        self, paths: Tensor, groups: Tensor | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """(..., agents, steps, 2)"""
        weights = self.weights(paths, groups, generator)
        return (weights[..., None, None] * paths).sum(0)

    def weights(
        self, paths: Tensor, groups: Tensor | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """(samples, ..., agents) Each sample's share in its crowd's read-out."""
        weights = self.log_potential(paths, groups).softmax(0)
        if self.resample:
            table = weights.flatten(1).T
            drawn = torch.multinomial(table, len(paths), replacement=True, generator=generator)
            counts = torch.zeros_like(table).scatter_add_(1, drawn, torch.ones_like(table))
            weights = counts.T.reshape(weights.shape) / len(paths)
        return weights[..., _crowds(paths, groups)]

    def log_potential(self, paths: Tensor, groups: Tensor | None = None) -> Tensor:
        """(samples, ..., crowds) log ψ."""
        groups = _crowds(paths, groups)
        *draws, agents, steps, _ = paths.shape
        points = paths.reshape(-1, agents, steps, 2).permute(1, 2, 3, 0).contiguous()
        first, second, step = self._encounters(points, groups)
        points = points.flatten(0, 1)
        total = points.new_zeros(int(groups.max()) + 1, points.shape[-1])
        for block in torch.arange(len(step)).split(_BLOCK // points.shape[-1] + 1):
            one, other, when = first[block], second[block], step[block]
            apart = points.index_select(0, one * steps + when)
            apart.sub_(points.index_select(0, other * steps + when)).square_()
            closeness = (apart[:, 0] + apart[:, 1]).mul_(-0.5 / self.h**2).clamp_(min=-30).exp_()
            factor = closeness.mul_(-self.alpha).add_(1).clamp_(min=1e-30)
            total.index_add_(0, groups[one], factor.log_().nan_to_num_(0))
        return total.T.reshape(*draws, -1)

    def _encounters(self, points: Tensor, groups: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The pairs and steps at which any draws in `points` (agents, steps, 2, draws) are near."""
        low = points.nan_to_num(torch.inf).amin(-1)
        high = points.nan_to_num(-torch.inf).amax(-1)
        first, second = (groups[:, None] == groups).triu(1).nonzero().T
        gap = torch.maximum(low[first] - high[second], low[second] - high[first]).clamp(min=0)
        pair, step = (gap.square().sum(-1) < (_REACH * self.h) ** 2).nonzero().T
        return first[pair], second[pair], step


def _crowds(paths: Tensor, groups: Tensor | None) -> Tensor:
    return torch.zeros(paths.shape[-3], dtype=torch.long) if groups is None else groups
