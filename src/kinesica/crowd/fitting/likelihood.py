"""The likelihood of whole tracks under the paper's GP, with its slope and curvature.

Tracks run on the clock 1, 2, ..., so a short track's covariance is the leading block of a long
one's, and so are its Cholesky factor L and L⁻¹. One factorisation serves every track that shares
its hyperparameters, whatever their lengths.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple

import torch
from gpytorch.kernels import Kernel
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kinesica.crowd.model.prior import KERNELS

_NUDGE = 1e-4  # of the log lengthscale, for a central difference that suits any kernel


class Score(NamedTuple):
    """Log likelihoods (problems,), gradients (problems, 4) and information (problems, 4, 4)."""

    value: Tensor
    gradient: Tensor
    information: Tensor


@dataclass(frozen=True)
class Likelihood:
    """Independent problems, each a set of series that share one (a, b, c, d).

    Both `values` and `seen` are 0 after a series has ended.
    """

    kernel: str
    values: Tensor  # (problems, steps, series)
    seen: Tensor  # (problems, steps, series)
    counts: Tensor  # (problems, steps): how many tracks last this long

    @classmethod
    def pooled(cls, kernel: str, tracks: Sequence[Tensor]) -> Likelihood:
        """Two problems, one an axis, each over all `tracks` (steps, 2).

        Tracks of one length n count only through Σ y yᵀ, so n series with that sum replace them.
        """
        series = []
        for _, alike in groupby(sorted(tracks, key=len), key=len):
            root = torch.linalg.qr(torch.stack(list(alike)).permute(2, 0, 1), mode="r").R
            series += root.permute(1, 2, 0)
        values, seen = (part.permute(2, 1, 0).contiguous() for part in _padded(series))
        lengths = values.new_tensor([len(track) for track in tracks]).long()
        counts = len(tracks) - lengths.bincount().cumsum(0)[:-1]
        return cls(kernel, values, seen, counts.to(values).expand(2, -1))

    @classmethod
    def separate(cls, kernel: str, tracks: Sequence[Tensor]) -> Likelihood:
        """A problem for each axis of each track, in the order of (tracks, 2)."""
        values, seen = (part.mT.flatten(0, 1) for part in _padded(tracks))
        return cls(kernel, values[..., None], seen[..., None], seen)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, problems: Tensor | slice) -> Likelihood:
        parts = self.values, self.seen, self.counts
        return Likelihood(self.kernel, *(part[problems] for part in parts))

    def score(self, theta: Tensor) -> Score:
        """The score at `theta` (problems, 4); its value is -inf where K cannot be factorised.

        With α = K⁻¹y, the gradient is ½ tr((ααᵀ - K⁻¹) Kᵢ). The information is the average of
        the observed and the expected one, ½ (Kᵢα)ᵀ K⁻¹ (Kⱼα), which needs no product of matrices.
        """
        terms = Terms.at(self.kernel, theta, self.values.shape[1])
        whiten, failed = terms.inverse_root()
        white = whiten @ self.values * self.seen
        alpha = whiten.mT @ white
        pushes = terms.slopes_times(alpha)
        traces = terms.slope_traces(whiten.mT @ (whiten * self.counts[..., None]))
        gradient = 0.5 * ((pushes * alpha[:, None]).sum((2, 3)) - traces)
        pushes = (whiten @ pushes.permute(0, 2, 3, 1).flatten(2)).unflatten(2, (-1, 4))
        pushes = (pushes * self.seen[..., None]).flatten(1, 2)
        logs = whiten.diagonal(dim1=1, dim2=2).log() - 0.5 * math.log(2 * math.pi)
        value = (self.counts * logs).sum(1) - 0.5 * white.square().sum((1, 2))
        return Score(value.masked_fill(failed, -math.inf), gradient, 0.5 * pushes.mT @ pushes)


class Terms(NamedTuple):
    """`Prior`'s covariance K on the clock 1, 2, ..., in the parts that make up its slopes Kᵢ."""

    curve: Tensor  # (problems, 2, steps, steps): the stationary term's slope along a, and itself
    line: Tensor  # (problems, steps, 2): the linear term is line @ lineᵀ
    noise: Tensor  # (problems, 1, 1)

    @classmethod
    def at(cls, kernel: str, theta: Tensor, steps: int) -> Terms:
        """A stationary kernel is evaluated once for each lag, not for each pair of steps."""
        a, b, c, d = theta[..., None, None].unbind(1)
        ticks = torch.arange(steps, device=theta.device)
        lags = (ticks * (theta.new_tensor([[_NUDGE], [-_NUDGE], [0]]) + a).neg().exp()).view(-1, 1)
        shape = _unit_kernel(kernel, theta.device).forward(lags, torch.zeros_like(lags), diag=True)
        longer, shorter, curve = (shape.view(-1, 3, steps) * (2 * b).exp()).unbind(1)
        by_lag = torch.stack([(longer - shorter) / (2 * _NUDGE), curve], 1)
        lag = (ticks[:, None] - ticks).abs().flatten().expand(len(theta), 2, -1)
        line = torch.stack([torch.ones_like(ticks), ticks + 1], 1) * (-c).exp()
        return cls(by_lag.gather(-1, lag).unflatten(-1, (steps, steps)), line, (2 * d).exp())

    def inverse_root(self) -> tuple[Tensor, Tensor]:
        """L⁻¹ (problems, steps, steps), and where K could not be factorised (problems,)."""
        covariance = torch.baddbmm(self.curve[:, 1], self.line, self.line.mT)
        covariance.diagonal(dim1=1, dim2=2).add_(self.noise[:, 0])
        root, info = torch.linalg.cholesky_ex(covariance.mT)
        identity = torch.eye(root.shape[-1], dtype=root.dtype, device=root.device)
        root[info > 0] = identity
        return torch.linalg.solve_triangular(root, identity, upper=False), info > 0

    def slopes_times(self, vectors: Tensor) -> Tensor:
        """Kᵢ v (problems, 4, steps, series) for `vectors` (problems, steps, series)."""
        along_a, curve = (self.curve.flatten(1, 2) @ vectors).chunk(2, 1)
        line = self.line @ (self.line.mT @ vectors)
        return torch.stack([along_a, 2 * curve, -2 * line, 2 * self.noise * vectors], 1)

    def slope_traces(self, matrix: Tensor) -> Tensor:
        """tr(M Kᵢ) (problems, 4) for a symmetric `matrix` (problems, steps, steps)."""
        along_a, curve = (self.curve * matrix[:, None]).sum((2, 3)).T
        line = (matrix @ self.line * self.line).sum((1, 2))
        noise = self.noise[:, 0, 0] * matrix.diagonal(dim1=1, dim2=2).sum(1)
        return torch.stack([along_a, 2 * curve, -2 * line, 2 * noise], 1)


def _padded(tracks: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The values (tracks, steps, 2), and 1 where there is one."""
    padded = pad_sequence(list(tracks), batch_first=True, padding_value=math.nan)
    return padded.nan_to_num(), (~padded.isnan()).to(padded)


@cache
@torch.inference_mode(False)
def _unit_kernel(name: str, device: torch.device) -> Kernel:
    kernel = KERNELS[name]().double()
    kernel.lengthscale = torch.ones(1, dtype=torch.float64)
    return kernel.to(device).requires_grad_(False)
