"""Where to start climbing. A track's likelihood has several peaks, and a grid finds the highest."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from kinesica.crowd.fitting.likelihood import Likelihood, Terms
from kinesica.crowd.fitting.optimizers import Bounds

_STEPS = 40  # of each series, which is enough to tell the peaks apart
_MULTIPLY = (0, 1, -1, 1)  # how (a, b, c, d) move when the covariance is multiplied by e²


@dataclass(frozen=True)
class Starts:
    """A grid `theta` (n, 4), factorised once for all tracks as `whiten` (n, steps, steps).

    Each point also stands for the multiples e²ˢ of its covariance, with s from `least` to `most`
    (n, 1), since the best multiple has a closed form.
    """

    theta: Tensor
    whiten: Tensor
    least: Tensor
    most: Tensor

    @classmethod
    def within(cls, bounds: Bounds, kernel: str) -> Starts:
        low, high = bounds
        a, b, c = (
            low[index].lerp(high[index], torch.linspace(0, 1, count).to(low))
            for index, count in enumerate((6, 6, 4))
        )
        theta = torch.cartesian_prod(a, b, c, low[3:] + math.log(2)).clamp(low, high)
        whiten, failed = Terms.at(kernel, theta, _STEPS).inverse_root()
        theta, whiten = theta[~failed], whiten[~failed]
        room = (torch.stack([low - theta, high - theta]) * theta.new_tensor(_MULTIPLY))[..., 1:]
        return cls(theta, whiten, room.amin(0).amax(1, True), room.amax(0).amin(1, True))

    def best(self, likelihood: Likelihood) -> Tensor:
        """Each problem's likeliest start (problems, 4)."""
        values, seen = likelihood.values[:, :_STEPS], likelihood.seen[:, :_STEPS]
        problems, steps, series = values.shape
        whiten, counts = self.whiten[:, :steps, :steps], likelihood.counts[:, :steps].T
        values, seen = (part.transpose(0, 1).flatten(1) for part in (values, seen))
        blocks = whiten.split(2**16 // values.numel() + 1)
        squares = torch.cat([(block @ values).square_().mul_(seen).sum(1) for block in blocks])
        squares, points = squares.view(-1, problems, series).sum(-1), counts.sum(0)
        shift = (0.5 * (squares / points).log()).clamp(self.least, self.most)
        value = whiten.diagonal(dim1=1, dim2=2).log() @ counts - shift * points
        best = (value - 0.5 * squares * (-2 * shift).exp()).argmax(0)
        return self.theta[best] + shift.gather(0, best[None]).T * shift.new_tensor(_MULTIPLY)
