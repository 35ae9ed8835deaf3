"""The likelihood of Traft's GP, with derivatives that follow from the form of its kernel.

It is the objective of `marginal`, for hundreds of problems in one batch. The stationary term is
evaluated once for each lag, the linear term keeps its rank of two, and the derivative along a
log scale is a multiple of the term that it scales.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from kinesica.crowd.fitting.optimizers import Score
from kinesica.crowd.model.kernels import EXPONENTS, TraftKernel

_NUDGE = 1e-4  # of the log lengthscale, for its central difference


@dataclass(frozen=True)
class TraftLikelihood:
    """A `Likelihood` whose problems are each a set of series that share one (a, b, c, d)."""

    covariance: Covariance
    values: Tensor  # (problems, steps, series) 0 after a series has ended
    seen: Tensor  # (problems, steps, series) 1 until then
    counts: Tensor  # (problems, steps) how many tracks last this long

    @classmethod
    def pooled(cls, covariance: Covariance, tracks: Sequence[Tensor]) -> TraftLikelihood:
        """Two problems, one for each axis, over all `tracks` (steps, 2).

        Tracks of one length n count only through Σ y yᵀ, so n series with that sum replace them.
        """
        series = []
        for _, alike in groupby(sorted(tracks, key=len), key=len):
            factor = torch.linalg.qr(torch.stack(list(alike)).permute(2, 0, 1), mode="r").R
            series += factor.permute(1, 2, 0)
        values, seen = (part.permute(2, 1, 0).contiguous() for part in _padded(series))
        lengths = values.new_tensor([len(track) for track in tracks]).long()
        counts = len(tracks) - lengths.bincount().cumsum(0)[:-1]
        return cls(covariance, values, seen, counts.to(values).expand(2, -1))

    @classmethod
    def separate(cls, covariance: Covariance, tracks: Sequence[Tensor]) -> TraftLikelihood:
        """A problem for each axis of each track, in the order of (tracks, 2)."""
        values, seen = (part.mT.flatten(0, 1) for part in _padded(tracks))
        return cls(covariance, values[..., None], seen[..., None], seen)

    @property
    def points(self) -> Tensor:
        return self.counts.sum(1)

    def __getitem__(self, problems: Tensor) -> TraftLikelihood:
        parts = self.values, self.seen, self.counts
        return TraftLikelihood(self.covariance, *(part[problems] for part in parts))

    def slope(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        return self.score(theta)[:2]

    def score(self, theta: Tensor) -> Score:
        """With α = K⁻¹y and Kᵢ = ∂K / ∂θᵢ, the gradient is ½ tr((ααᵀ - K⁻¹) Kᵢ).

        The information is the average of the observed and the expected one, ½ (Kᵢα)ᵀ K⁻¹ (Kⱼα),
        which needs no product of matrices.
        """
        terms = self.covariance.at(theta, self.values.shape[1])
        whiten, failed = terms.inverse_cholesky()
        white = whiten @ self.values * self.seen
        alpha = whiten.mT @ white
        moved = terms.slopes_times(alpha)
        traces = terms.slope_traces(whiten.mT @ (whiten * self.counts[..., None]))
        gradient = 0.5 * ((moved * alpha[:, None]).sum((2, 3)) - traces)
        moved = (whiten @ moved.permute(0, 2, 3, 1).flatten(2)).unflatten(2, (-1, 4))
        moved = (moved * self.seen[..., None]).flatten(1, 2)
        logs = whiten.diagonal(dim1=1, dim2=2).log() - 0.5 * math.log(2 * math.pi)
        value = (self.counts * logs).sum(1) - 0.5 * white.square().sum((1, 2))
        return Score(value.masked_fill(failed, -math.inf), gradient, 0.5 * moved.mT @ moved)


class Covariance(nn.Module):
    """Evaluates the two terms of a `kernel` on the clock 1, 2, ..., at many θ at once."""

    def __init__(self, kernel: TraftKernel) -> None:
        super().__init__()
        self.kernel = kernel
        self.names = [name for name, _ in self.named_parameters()]
        self.clocks: dict[int, tuple[Tensor, Tensor, Tensor]] = {}

    def at(self, theta: Tensor, steps: int) -> Terms:
        """The terms for `theta` (problems, 4) and so many `steps`."""
        logs = theta * theta.new_tensor(EXPONENTS)
        lengthscale, outputscale, variance, noise = logs[..., None, None].unbind(1)
        raw = dict(zip(self.names, (outputscale[:, 0, 0], lengthscale, variance), strict=True))
        with torch.no_grad():
            stationary, linear = torch.func.functional_call(self, raw, steps, tie_weights=False)
        return Terms(stationary, linear, noise.exp())

    def forward(self, steps: int) -> tuple[Tensor, Tensor]:
        if steps not in self.clocks:
            ticks = torch.arange(steps).to(self.kernel.linear.raw_variance)
            # To shorten the lags is to lengthen the lengthscale.
            lags = ticks * ticks.new_tensor([[-_NUDGE], [_NUDGE], [0]]).exp()
            lag_of_pair = (ticks[:, None] - ticks).abs().flatten().long()
            self.clocks[steps] = ticks[:, None] + 1, lags.view(-1, 1), lag_of_pair
        clock, lags, lag_of_pair = self.clocks[steps]
        values = self.kernel.stationary.forward(lags, torch.zeros_like(lags), diag=True)
        longer, shorter, value = values.view(-1, 3, steps).unbind(1)
        by_lag = torch.stack([(longer - shorter) / (2 * _NUDGE), value], 1)
        stationary = by_lag.gather(-1, lag_of_pair.expand(len(by_lag), 2, -1))
        linear = self.kernel.linear_term(clock, clock).root.to_dense()
        return stationary.unflatten(-1, (steps, steps)), linear


class Terms(NamedTuple):
    """The parts of the covariance K, of which its derivatives Kᵢ are made too."""

    stationary: Tensor  # (problems, 2, steps, steps) that term's derivative along a, and the term
    linear: Tensor  # (problems, steps, 2) which times its transpose is the linear term
    noise: Tensor  # (problems, 1, 1) its variance

    def inverse_cholesky(self) -> tuple[Tensor, Tensor]:
        """L⁻¹ (problems, steps, steps), and where K could not be factorised (problems,)."""
        covariance = torch.baddbmm(self.stationary[:, 1], self.linear, self.linear.mT)
        covariance.diagonal(dim1=1, dim2=2).add_(self.noise[:, 0])
        cholesky, info = torch.linalg.cholesky_ex(covariance.mT)
        identity = torch.eye(cholesky.shape[-1], dtype=cholesky.dtype, device=cholesky.device)
        cholesky[info > 0] = identity
        return torch.linalg.solve_triangular(cholesky, identity, upper=False), info > 0

    def slopes_times(self, vectors: Tensor) -> Tensor:
        """Kᵢ v (problems, 4, steps, series) for `vectors` (problems, steps, series)."""
        by_a, stationary = (self.stationary.flatten(1, 2) @ vectors).chunk(2, 1)
        linear = self.linear @ (self.linear.mT @ vectors)
        return torch.stack([by_a, 2 * stationary, -2 * linear, 2 * self.noise * vectors], 1)

    def slope_traces(self, matrix: Tensor) -> Tensor:
        """tr(M Kᵢ) (problems, 4) for a symmetric `matrix` (problems, steps, steps)."""
        by_a, stationary = (self.stationary * matrix[:, None]).sum((2, 3)).T
        linear = (matrix @ self.linear * self.linear).sum((1, 2))
        noise = self.noise[:, 0, 0] * matrix.diagonal(dim1=1, dim2=2).sum(1)
        return torch.stack([by_a, 2 * stationary, -2 * linear, 2 * noise], 1)


def _padded(tracks: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The values (tracks, steps, 2), and 1 where there is one."""
    padded = pad_sequence(list(tracks), batch_first=True, padding_value=math.nan)
    return padded.nan_to_num(), (~padded.isnan()).to(padded)
