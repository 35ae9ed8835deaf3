"""The search for Traft's (a, b, c, d): within bounds, and from the best point of a grid."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from kinesica.crowd.fitting.optimizers import Bounds
from kinesica.crowd.fitting.tracks import Tracks
from kinesica.crowd.fitting.traft_likelihood import Covariance, TraftLikelihood
from kinesica.crowd.model.gp import PedestrianGP

_NAMES = ("a_lengthscale", "b_amplitude", "c_inverse_slope", "d_noise")
_GRID = (6, 6, 4)  # values of a, b and c
_GRID_STEPS = 40  # of each series, which is enough to tell the likelihood's peaks apart
_RESCALING = (0, 1, -1, 1)  # how (a, b, c, d) move when the covariance is multiplied by e²
_BLOCK = 2**16  # numbers worked on at a time, which stay in the processor's cache


class _Grid(NamedTuple):
    """Points `theta` (n, 4), factorised once for all tracks as `whiten` (n, steps, steps).

    Each also stands for the multiples e²ˢ of its covariance, with s from `least` to `most` (n, 1),
    since the best multiple has a closed form.
    """

    theta: Tensor
    whiten: Tensor
    least: Tensor
    most: Tensor


class TraftSpace:
    """Like `KernelSpace`, for the paper's model. θ is (2, 4), and each axis is a problem apart."""

    def __init__(self, model: PedestrianGP, tracks: Tracks) -> None:
        self.model, self.tracks, self.covariance = model, tracks, Covariance(model.covar_module)
        self.names = [f"{name}/axis_{axis}" for axis in range(2) for name in _NAMES]

    @cached_property
    def bounds(self) -> Bounds:
        """Limits in terms of the tracks' own stride and extent, so that they suit any unit.

        The floors on noise and on slope keep one short, smooth track from claiming certainty.
        """
        self.tracks.require_near_origin()
        stride = self.tracks.stride
        extent = max(self.tracks.extent, 10 * stride)
        lengthscale, amplitude = (1.0, 100.0), (0.1 * stride, 2 * extent)
        inverse_slope, noise = (1 / extent, 1 / stride), (0.02 * stride, stride)
        limits = self.tracks.paths[0].new_tensor([lengthscale, amplitude, inverse_slope, noise])
        return Bounds(*limits.T.contiguous().log())

    def current(self) -> Tensor:
        return self.model.log_hyperparameters

    def assign(self, theta: Tensor) -> None:
        self.model.log_hyperparameters = theta

    def pooled(self, paths: Sequence[Tensor]) -> TraftLikelihood:
        return TraftLikelihood.pooled(self.covariance, paths)

    def separate(self, paths: Sequence[Tensor]) -> TraftLikelihood:
        return TraftLikelihood.separate(self.covariance, paths)

    def start(self, likelihood: TraftLikelihood) -> Tensor:
        """Each problem's likeliest point of the grid, at its best multiple."""
        grid = self._grid
        values, seen = likelihood.values[:, :_GRID_STEPS], likelihood.seen[:, :_GRID_STEPS]
        problems, steps, series = values.shape
        whiten, counts = grid.whiten[:, :steps, :steps], likelihood.counts[:, :steps].T
        values, seen = (part.transpose(0, 1).flatten(1) for part in (values, seen))
        blocks = whiten.split(_BLOCK // values.numel() + 1)
        squares = torch.cat([(block @ values).square_().mul_(seen).sum(1) for block in blocks])
        squares, points = squares.view(-1, problems, series).sum(-1), counts.sum(0)
        shift = (0.5 * (squares / points).log()).clamp(grid.least, grid.most)
        value = whiten.diagonal(dim1=1, dim2=2).log() @ counts - shift * points
        best = (value - 0.5 * squares * (-2 * shift).exp()).argmax(0)
        return grid.theta[best] + shift.gather(0, best[None]).T * shift.new_tensor(_RESCALING)

    @cached_property
    def _grid(self) -> _Grid:
        low, high, _ = self.bounds
        a, b, c = (
            low[index].lerp(high[index], torch.linspace(0, 1, count).to(low))
            for index, count in enumerate(_GRID)
        )
        theta = torch.cartesian_prod(a, b, c, low[3:] + math.log(2)).clamp(low, high)
        whiten, failed = self.covariance.at(theta, _GRID_STEPS).inverse_cholesky()
        theta, whiten = theta[~failed], whiten[~failed]
        room = (torch.stack([low - theta, high - theta]) * theta.new_tensor(_RESCALING))[..., 1:]
        return _Grid(theta, whiten, room.amin(0).amax(1, True), room.amax(0).amin(1, True))
