"""A mixture of Gaussian processes over each agent's future, in that agent's own axes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

_MOST_BLOCKS = 64  # that an agent's draws fill: more waste fewer draws, but take more products


def normal_log_density(white: Tensor, deviation: Tensor) -> Tensor:
    """The log density of a normal with this standard deviation, `white` deviations off its mean."""
    return -0.5 * (white.square() + math.log(2 * math.pi)) - deviation.log()


@dataclass(frozen=True)
class GaussianMixture:
    """With probability exp(log_weights), an axis of a path is `means + scales * (cholesky @ ε)`.

    Agents who are seen and forecast at the same times, their time grid, share a Cholesky factor.
    """

    log_weights: Tensor  # (agents, components) normalised
    means: Tensor  # (agents, components, 2, horizon)
    scales: Tensor  # (agents, components, 2, horizon)
    cholesky: Tensor  # (grids, components, 2, horizon, rank)
    grid: Tensor  # (agents,) each agent's row of `cholesky`

    def __getitem__(self, agents: Tensor) -> "GaussianMixture":
        parts = self.log_weights, self.means, self.scales, self.grid
        log_weights, means, scales, grid = (part[agents] for part in parts)
        return GaussianMixture(log_weights, means, scales, self.cholesky, grid)

    def single_precision(self) -> "GaussianMixture":
        """The same in float32, which is enough for random draws and much quicker."""
        parts = self.log_weights, self.means, self.scales, self.cholesky
        log_weights, means, scales, cholesky = (part.float() for part in parts)
        return GaussianMixture(log_weights, means, scales, cholesky, self.grid)

    def widened(self, deviation: Tensor) -> "GaussianMixture":
        """The same with each agent's `deviation` (agents,) added in quadrature at every step."""
        added = deviation[:, None, None, None] / self.deviations
        return replace(self, scales=self.scales * (1 + added.square()).sqrt())

    @cached_property
    def mean(self) -> Tensor:
        """The expected path (agents, 2, horizon)."""
        return (self.log_weights.exp()[..., None, None] * self.means).sum(1)

    @cached_property
    def deviations(self) -> Tensor:
        """Each component's standard deviation (agents, components, 2, horizon)."""
        return self.scales * self.cholesky.norm(dim=-1)[self.grid]

    def log_density(self, points: Tensor) -> Tensor:
        """The log density (..., agents, horizon) at `points` (..., agents, 2, horizon)."""
        along, across = ((points.unsqueeze(-3) - self.means) / self.deviations).square().unbind(-2)
        return self._log_peaks.add(along + across, alpha=-0.5).logsumexp(-2)

    @cached_property
    def _log_peaks(self) -> Tensor:
        """Each weighted component's log density (agents, components, horizon) at its mean."""
        along, across = self.deviations.unbind(-2)
        return self.log_weights[..., None] - (2 * math.pi * along * across).log()

    def levels(self, paths: Tensor, n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The probability of the smallest region that holds `paths` (agents, 2, horizon).

        Each is ranked among `n` samples: step by step (agents, horizon), and as a whole (agents,).
        A whole path ranks by the step at which its density falls furthest below the usual one.
        """
        mixture = self.single_precision()
        every = [paths.float(), *mixture.sample(n, generator).unbind(1)]
        densities = torch.stack([mixture.log_density(path) for path in every])
        unknown = densities[0].isnan()
        lowest = (densities - densities.median(0).values).masked_fill(unknown, torch.inf).amin(-1)
        steps, whole = (
            ((x[1:] > x[0]).sum(0).double() + 0.5) / (n + 1) for x in (densities, lowest)
        )
        return steps.masked_fill(unknown, torch.nan), whole.masked_fill(unknown.all(-1), torch.nan)

    def sample(self, n: int, generator: torch.Generator) -> Tensor:
        """`n` random paths for each agent (agents, n, 2, horizon), in single precision.

        The draws from one component share a factor, so they are made in blocks, by matrix products.
        """
        agents, components, _, horizon = self.means.shape
        chosen = torch.multinomial(self.log_weights.exp(), n, True, generator=generator)
        chosen = (chosen + components * torch.arange(agents)[:, None]).flatten()
        counts = chosen.bincount(minlength=agents * components)
        size = -(-n // min(components**2, _MOST_BLOCKS))
        blocks = -(-counts // size)
        owner = torch.repeat_interleave(blocks)
        agent, component = owner // components, owner % components

        cholesky = self.cholesky.float()[self.grid[agent], component]
        noise = torch.randn(len(owner), 2, cholesky.shape[-1], size, generator=generator)
        scales, means = (part[agent, component, ..., None] for part in (self.scales, self.means))
        draws = torch.addcmul(means.float(), scales.float(), cholesky @ noise)

        # Find each draw's place among the blocks, whose last for a component may not be full.
        unused = blocks * size - counts
        places = torch.empty_like(chosen)
        places[chosen.argsort(stable=True)] = torch.arange(len(chosen))
        places += (unused.cumsum(0) - unused)[chosen]
        return draws.permute(0, 3, 1, 2).flatten(0, 1)[places].view(agents, n, 2, horizon)


@dataclass(frozen=True)
class Prediction:
    """A mixture, and the paths that summarise it, in each agent's own axes."""

    mixture: GaussianMixture
    paths: Tensor  # (agents, 1 + representatives, 2, horizon) with the best path first
    log_shares: Tensor  # (agents, representatives) how likely each is to be the closest
    destinations: Tensor | None = None  # (agents, places) the probability of heading for each
    state: Tensor | None = None  # (agents, width) of the network that made it

    def without_representatives(self) -> "Prediction":
        """The same with only its best path, so that representatives are found among samples."""
        return replace(self, paths=self.paths[:, :1], log_shares=self.log_shares[:, :0])

    def __getitem__(self, agents: Tensor) -> "Prediction":
        paths, log_shares = self.paths[agents], self.log_shares[agents]
        chances = None if self.destinations is None else self.destinations[agents]
        return Prediction(self.mixture[agents], paths, log_shares, chances)
