"""The likelihood of whole tracks under the paper's GP, with its slope and curvature.

Tracks run on the clock 1, 2, ..., so a short track's covariance is the leading block of a long
one's, and so are its Cholesky factor L and L⁻¹. One factorisation serves every track that shares
its hyperparameters, whatever their lengths.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import torch
from gpytorch.kernels import Kernel
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kinesica.crowd.model.prior import KERNELS


class Score(NamedTuple):
    """Log likelihoods (problems,), gradients (problems, 4) and information (problems, 4, 4)."""

    value: Tensor
    gradient: Tensor
    information: Tensor


@dataclass(frozen=True)
class Likelihood:
    """Independent problems, each a set of series that share one (a, b, c, d).

    `values` and `seen` are (problems, steps, series); both are 0 after a series has ended.
    """

    kernel: str
    values: Tensor
    seen: Tensor

    @classmethod
    def pooled(cls, kernel: str, tracks: Sequence[Tensor]) -> Likelihood:
        """Two problems, one an axis, each over all `tracks` (steps, 2)."""
        padded = pad_sequence(list(tracks), padding_value=math.nan).permute(2, 0, 1).contiguous()
        return cls(kernel, padded.nan_to_num(), (~padded.isnan()).to(padded))

    @classmethod
    def separate(cls, kernel: str, tracks: Sequence[Tensor]) -> Likelihood:
        """A problem for each axis of each track, in the order of (tracks, 2)."""
        pooled = cls.pooled(kernel, tracks)
        values, seen = (
            part.permute(2, 0, 1).flatten(0, 1) for part in (pooled.values, pooled.seen)
        )
        return cls(kernel, values[..., None], seen[..., None])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, problems: Tensor | slice) -> Likelihood:
        return replace(self, values=self.values[problems], seen=self.seen[problems])

    def score(self, theta: Tensor) -> Score:
        """The score at `theta` (problems, 4); its value is -inf where K cannot be factorised.

        With α = K⁻¹y, the gradient is ½ tr((ααᵀ - K⁻¹) Kᵢ). The information is the average of
        the observed and the expected one, ½ (Kᵢα)ᵀ K⁻¹ (Kⱼα), which needs no product of matrices.
        """
        parts = covariance_slopes(self.kernel, theta, self.values.shape[1])
        whiten, failed = _inverse_root(parts)
        white = whiten @ self.values * self.seen
        counts = self.seen.sum(-1)
        alpha = whiten.mT @ white
        pushes = (parts.flatten(1, 2) @ alpha).unflatten(1, (4, -1))
        inverse = whiten.mT @ (whiten * counts[..., None])
        traces = (parts.flatten(2) @ inverse.flatten(1)[..., None])[..., 0]
        gradient = 0.5 * ((pushes * alpha[:, None]).sum((2, 3)) - traces)
        pushes = (whiten @ pushes.permute(0, 2, 3, 1).flatten(2)).unflatten(2, (-1, 4))
        pushes = (pushes * self.seen[..., None]).flatten(1, 2)
        logs = whiten.diagonal(dim1=1, dim2=2).log() - 0.5 * math.log(2 * math.pi)
        value = (counts * logs).sum(1) - 0.5 * white.square().sum((1, 2))
        return Score(value.masked_fill(failed, -math.inf), gradient, 0.5 * pushes.mT @ pushes)

    def best_of(self, candidates: Tensor, low: Tensor, high: Tensor) -> Tensor:
        """Each problem's likeliest (problems, 4) of `candidates` (n, 4), within the bounds.

        A candidate also stands for every multiple of its covariance; the best has a closed form.
        """
        problems, steps, series = self.values.shape
        whiten, failed = _inverse_root(covariance_slopes(self.kernel, candidates, steps))
        values, seen = (part.transpose(0, 1).flatten(1) for part in (self.values, self.seen))
        blocks = whiten.split(2**18 // values.numel() + 1)
        squares = torch.cat([(block @ values).mul_(seen).square_().sum(1) for block in blocks])
        squares = squares.view(-1, problems, series).sum(-1)
        counts = self.seen.sum(-1).T
        direction = candidates.new_tensor([0, 1, -1, 1])
        limits = torch.stack([low - candidates, high - candidates])[..., 1:] * direction[1:]
        least, most = limits.amin(0).amax(-1, keepdim=True), limits.amax(0).amin(-1, keepdim=True)
        shift = (0.5 * (squares / counts.sum(0)).log()).clamp(least, most)
        value = whiten.diagonal(dim1=1, dim2=2).log() @ counts - shift * counts.sum(0)
        value -= 0.5 * squares * (-2 * shift).exp()
        best = value.masked_fill(failed[:, None] | (least > most), -math.inf).argmax(0)
        return candidates[best] + shift.gather(0, best[None]).T * direction


def covariance_slopes(kernel: str, theta: Tensor, steps: int) -> Tensor:
    """∂K/∂(a, b, c, d) (problems, 4, steps, steps) of `Prior`'s covariance on the clock 1, 2, ..."""
    a, b, c, d = theta[..., None].unbind(1)
    ticks = torch.arange(steps, device=theta.device)
    with torch.enable_grad():
        lags = (ticks * (-a).exp()).detach().requires_grad_()
        points = lags.view(-1, 1)
        curve = _unit_kernel(kernel, theta.device).forward(points, 0 * points.detach(), diag=True)
        (slope,) = torch.autograd.grad(curve.sum(), lags)
    by_lag = torch.stack([-lags.detach() * slope, 2 * curve.detach().view_as(lags)], 1)
    by_lag = by_lag * (2 * b[..., None]).exp()
    parts = theta.new_zeros(len(theta), 4, steps, steps)
    parts[:, :2] = torch.cat([by_lag[..., 1:].flip(-1), by_lag], -1).unfold(-1, steps, 1).flip(-2)
    parts[:, 2] = -2 * (-2 * c[..., None]).exp() * (1 + (ticks + 1).outer(ticks + 1))
    parts[:, 3].diagonal(dim1=1, dim2=2).copy_(2 * (2 * d).exp())
    return parts


def _inverse_root(slopes: Tensor) -> tuple[Tensor, Tensor]:
    """L⁻¹ (problems, steps, steps) and whether it failed. K is its three terms' slopes, halved."""
    root, info = torch.linalg.cholesky_ex(0.5 * (slopes[:, 1] - slopes[:, 2] + slopes[:, 3]))
    identity = torch.eye(root.shape[-1], dtype=root.dtype, device=root.device)
    root[info > 0] = identity
    return torch.linalg.solve_triangular(root, identity, upper=False), info > 0


@cache
def _unit_kernel(name: str, device: torch.device) -> Kernel:
    kernel = KERNELS[name]().to(device, torch.float64)
    kernel.lengthscale = torch.ones(1, dtype=torch.float64)
    return kernel.requires_grad_(False)
