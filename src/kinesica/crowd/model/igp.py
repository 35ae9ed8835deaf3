"""Interacting Gaussian processes (Trautman and Krause): samples weighed against collisions."""

from dataclasses import dataclass

import torch
from torch import Tensor

from kinesica.base.arguments import flag, real_number, whole_number

_CUTOFF = 4.0  # in units of h; a pair further apart changes the potential by under 0.04%
_BLOCK = 2**16  # numbers worked on at a time, which stay in the processor's cache


@dataclass(frozen=True)
class Readout:
    """Reads one path a person out of joint samples, weighted by the interaction potential

        ψ = ∏ (1 - α exp(-d² / 2h²))   over all pairs and steps, with d the pair's distance.

    `paths` are (samples, ..., agents, steps, 2), NaN where an agent is absent. `groups` (agents,)
    numbers independent crowds from 0; by default all are one crowd.

    Args:
        alpha: α, the share of a sample's weight that a collision takes, from 0 to 1.
        h: the distance that counts as close, in the paths' unit.
        samples: how many joint samples are weighed.
        resample: whether to average a set resampled by the weights, in place of the weighted mean.
    """

    alpha: float = 1.0
    h: float = 0.5
    samples: int = 100
    resample: bool = False

    def __post_init__(self) -> None:
        real_number(self.alpha, "alpha", least=0, most=1)
        real_number(self.h, "h", above=0)
        whole_number(self.samples, "samples")
        flag(self.resample, "resample")

    def __call__(
        self, paths: Tensor, groups: Tensor | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """The weighted mean (..., agents, steps, 2) of `paths`. `generator` serves resampling."""
        weights = self.weights(paths, groups, generator)
        return (weights[..., None, None] * paths).sum(0)

    def weights(
        self, paths: Tensor, groups: Tensor | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """Each sample's weight (samples, ..., agents), which a crowd's agents share."""
        shares = self.shares(self.log_potential(paths, groups), generator)
        return shares[..., _crowds(paths, groups)]

    def shares(self, log_potential: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """The samples' shares (samples, ...), given their `log_potential` (samples, ...)."""
        weights = log_potential.softmax(0)
        if not self.resample:
            return weights
        table = weights.flatten(1).T
        drawn = torch.multinomial(table, len(weights), replacement=True, generator=generator)
        counts = torch.zeros_like(table).scatter_add_(1, drawn, torch.ones_like(table))
        return counts.T.reshape(weights.shape) / len(weights)

    def log_potential(self, paths: Tensor, groups: Tensor | None = None) -> Tensor:
        """log ψ (samples, ..., crowds)."""
        groups = _crowds(paths, groups)
        *draws, agents, steps, _ = paths.shape
        points = paths.reshape(-1, agents * steps, 2).permute(2, 1, 0).contiguous()
        crowd, step = groups.repeat_interleave(steps), torch.arange(steps).repeat(agents)
        return self.log_potential_of(points, crowd, step).T.reshape(*draws, -1)

    def log_potential_of(self, points: Tensor, crowd: Tensor, step: Tensor) -> Tensor:
        """log ψ (crowds, draws) of paths of any lengths.

        Each of `points` (2, n, draws) is somebody's position in a `crowd` (n,) at a `step` (n,).
        """
        draws = points.shape[-1]
        total = points.new_zeros(int(crowd.max()) + 1, draws)
        pairs = self._encounters(points, step * len(total) + crowd)
        for one, other in pairs.split(_BLOCK // draws + 1, dim=1):
            dx, dy = (xs.index_select(0, one).sub_(xs.index_select(0, other)) for xs in points)
            # The clamps keep exp clear of slow denormal numbers, and the log finite.
            closeness = dx.square_().addcmul_(dy, dy).mul_(-0.5 / self.h**2).clamp_(min=-30).exp_()
            factor = torch.rsub(closeness, 1, alpha=self.alpha).clamp_(min=1e-30)
            total.index_add_(0, crowd[one], factor.log_().nan_to_num_(0))
        return total

    def _encounters(self, points: Tensor, moment: Tensor) -> Tensor:
        """The pairs (2, pairs) of `points` at one `moment` (n,) whose draws can come near."""
        low, high = points.amin(-1), points.amax(-1)
        present = ~low[0].isnan()
        present[~present] = ~points[0, ~present].isnan().all(-1)
        moment, order = moment[present].sort(stable=True)
        later = torch.searchsorted(moment, moment, right=True) - torch.arange(len(moment)) - 1
        first = torch.repeat_interleave(later)
        second = first + 1 + torch.arange(len(first)) - (later.cumsum(0) - later)[first]
        first, second = pairs = present.nonzero()[order, 0][torch.stack([first, second])]
        gap = torch.maximum(low[:, first] - high[:, second], low[:, second] - high[:, first])
        return pairs[:, ~(gap.clamp(min=0).square().sum(0) > (_CUTOFF * self.h) ** 2)]


def _crowds(paths: Tensor, groups: Tensor | None) -> Tensor:
    return torch.zeros(paths.shape[-3], dtype=torch.long) if groups is None else groups
