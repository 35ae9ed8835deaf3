"""A mixture of Gaussian processes over each agent's future, in that agent's own axes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import torch
from torch import Tensor

from kinesica.crowd.model.parts import in_parts, joined


def normal_log_density(white: Tensor, deviation: Tensor) -> Tensor:
    """The log density of a normal with this standard deviation, `white` deviations off its mean."""
    return -0.5 * (white.square() + math.log(2 * math.pi)) - deviation.log()


@dataclass(frozen=True)
class LaterColumns:
    """The rest of Cholesky factors that are too large to keep, which only random draws need."""

    variance: Tensor  # (grids, components, 2, steps) the sum of their squares in each row
    make: Callable[[Tensor], Tensor]  # those (n, components, 2, steps, columns) of some grids (n,)


@dataclass(frozen=True)
class GaussianMixture:
    """With probability exp(log_weights), an axis of a path is `means + scales * (cholesky @ ε)`.

    Agents who are seen and forecast at the same times, their time grid, share a Cholesky factor.
    With `later`, `cholesky` holds only its first columns, and the last rows of `later` go with it.
    """

    log_weights: Tensor  # (agents, components) normalised
    means: Tensor  # (agents, components, 2, horizon)
    scales: Tensor  # (agents, components, 2, horizon)
    cholesky: Tensor  # (grids, components, 2, horizon, rank)
    grid: Tensor  # (agents,) each agent's row of `cholesky`
    later: LaterColumns | None = None

    def __len__(self) -> int:
        return len(self.grid)

    def __getitem__(self, agents: Tensor | slice) -> "GaussianMixture":
        parts = self.log_weights, self.means, self.scales, self.grid
        log_weights, means, scales, grid = (part[agents] for part in parts)
        return GaussianMixture(log_weights, means, scales, self.cholesky, grid, self.later)

    def scaled(self, factor: Tensor | float) -> "GaussianMixture":
        """The same with its spread multiplied by `factor`, which broadcasts with the means."""
        return replace(self, scales=self.scales * factor)

    def widened(self, deviation: Tensor) -> "GaussianMixture":
        """The same with each agent's `deviation` (agents,) added in quadrature at every step."""
        added = deviation[:, None, None, None] / self.deviations
        return self.scaled((1 + added.square()).sqrt())

    @cached_property
    def mean(self) -> Tensor:
        """The expected path (agents, 2, horizon)."""
        return (self.log_weights.exp()[..., None, None] * self.means).sum(1)

    @cached_property
    def deviations(self) -> Tensor:
        """Each component's standard deviation (agents, components, 2, horizon)."""
        if len(self) < len(self.cholesky):
            spread = self.cholesky[self.grid].norm(dim=-1)
        else:
            spread = self.cholesky.norm(dim=-1)[self.grid]
        if self.later is not None:
            spread = spread.hypot(self.later.variance[self.grid, ..., -spread.shape[-1] :].sqrt())
        return self.scales * spread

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

        def rank(part: GaussianMixture, own: Tensor) -> tuple[Tensor, Tensor]:
            part = part.for_drawing()
            return part.ranks(own, part._draw(n, generator))

        return in_parts(rank, self.size_of_draws(n), self, paths)

    def ranks(self, paths: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
        """The `levels` of `paths`, given `draws` (agents, n, 2, horizon) from this mixture."""
        every, n = torch.cat([paths.to(draws)[None], draws.transpose(0, 1)]), draws.shape[1]
        densities = in_parts(self.log_density, 8 * self.means.numel(), every)
        unknown = densities[0].isnan()
        lowest = (densities - densities.median(0).values).masked_fill(unknown, torch.inf).amin(-1)
        steps, whole = (
            ((x[1:] > x[0]).sum(0).double() + 0.5) / (n + 1) for x in (densities, lowest)
        )
        return steps.masked_fill(unknown, torch.nan), whole.masked_fill(unknown.all(-1), torch.nan)

    def sample(self, n: int, generator: torch.Generator) -> Tensor:
        """`n` random paths for each agent (agents, n, 2, horizon), in single precision.

        Each agent takes its turn at the `generator`, so parts that are drawn one after another
        give the same paths as the whole.
        """
        return in_parts(
            lambda part: part.for_drawing()._draw(n, generator), self.size_of_draws(n), self
        )

    def size_of_draws(self, n: int) -> int:
        """The values that drawing `n` paths holds at once for each agent, as `in_parts` counts."""
        _, components, _, horizon = self.means.shape
        blocks = min(n // self._block_size(n) + components, n)
        made = 0 if self.later is None else 4 * components
        return 6 * n * (horizon + 1) + (blocks + made) * horizon**2

    def _block_size(self, n: int) -> int:
        """Smaller blocks waste fewer draws, and larger ones copy fewer factors."""
        _, components, _, horizon = self.means.shape
        return min(math.isqrt(2 * n * horizon) // components + 1, n)

    def for_drawing(self) -> "GaussianMixture":
        """The same with just its own factors, whole, and in float32, which is much quicker."""
        used, grid = self.grid.unique(return_inverse=True)
        cholesky = self.cholesky[used].float()
        if self.later is not None:
            later = self.later.make(used)[..., -cholesky.shape[-2] :, :]
            cholesky = torch.cat([cholesky, later.float()], -1)
        parts = self.log_weights, self.means, self.scales
        log_weights, means, scales = (part.float() for part in parts)
        return GaussianMixture(log_weights, means, scales, cholesky, grid)

    def _draw(self, n: int, generator: torch.Generator) -> Tensor:
        """The draws from one component share a factor, so they are made in blocks, by products."""
        (agents, components, _, horizon), size = self.means.shape, self._block_size(n)
        uniform = torch.rand(agents, 1 + n, generator=generator, dtype=torch.float64)
        seeds, chances = uniform.split([1, n], 1)
        bounds = self.log_weights.exp().cumsum(-1)[:, :-1].double()
        chosen = torch.searchsorted(bounds, chances.contiguous(), right=True)
        chosen = (chosen + components * torch.arange(agents)[:, None]).flatten()
        counts = chosen.bincount(minlength=agents * components)
        blocks = -(-counts // size)
        owner = torch.repeat_interleave(blocks)
        agent, component = owner // components, owner % components

        cholesky = self.cholesky[self.grid[agent], component]
        noise, own = cholesky.new_empty(len(owner), 2, cholesky.shape[-1], size), torch.Generator()
        shares = noise.split(blocks.view(agents, components).sum(1).tolist())
        for share, seed in zip(shares, seeds.flatten().tolist(), strict=True):
            share.normal_(generator=own.manual_seed(int(seed * 2**32)))
        scales, means = (part[agent, component, ..., None] for part in (self.scales, self.means))
        draws = torch.addcmul(means, scales, cholesky @ noise)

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

    @classmethod
    def join(cls, parts: Iterator["Prediction"], agents: int) -> "Prediction":
        """The prediction for all `agents`, from `parts` that share their Cholesky factors."""
        first = next(parts)
        if len(first.paths) == agents:
            return first
        rows = joined((part._rows() for part in chain([first], parts)), agents)
        log_weights, means, scales, grid, paths, log_shares, *chances = rows
        mixture = replace(first.mixture, log_weights=log_weights, means=means, scales=scales)
        return cls(replace(mixture, grid=grid), paths, log_shares, *chances)

    def _rows(self) -> tuple[Tensor, ...]:
        mixture, chances = self.mixture, () if self.destinations is None else (self.destinations,)
        own = mixture.log_weights, mixture.means, mixture.scales, mixture.grid
        return *own, self.paths, self.log_shares, *chances

    def __getitem__(self, agents: Tensor | slice) -> "Prediction":
        paths, log_shares = self.paths[agents], self.log_shares[agents]
        chances = None if self.destinations is None else self.destinations[agents]
        return Prediction(self.mixture[agents], paths, log_shares, chances)
