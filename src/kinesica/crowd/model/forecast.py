"""A forecast: a distribution over everyone's future path, and the ways to read it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.model.clusters import cluster_centres
from kinesica.crowd.model.history import as_array
from kinesica.crowd.model.mixture import Mixture
from kinesica.crowd.model.view import Frame

_LEVEL_SAMPLES = 200


@dataclass(frozen=True)
class Forecast:
    """Where each agent will walk. Results are float64 tensors on the CPU, in the history's units.

    Attributes:
        path: the best single path (agents, horizon, 2).
        times: the seconds from now to each step (horizon,).
        mixture: the distribution, in each agent's own `frame`.
        shortlist: representative paths (agents, paths, 2, horizon) in those frames and their
            probabilities (agents, paths), where the model gave them directly.
    """

    path: Tensor
    times: Tensor
    mixture: Mixture = field(repr=False)
    frame: Frame = field(repr=False)
    shortlist: tuple[Tensor, Tensor] | None = field(repr=False)
    seed: int

    def __len__(self) -> int:
        return len(self.path)

    def __getitem__(self, agents: Any) -> "Forecast":
        """The forecast for some of the agents, chosen by index, slice or mask."""
        rows = torch.arange(len(self))[agents].reshape(-1)
        return replace(
            self,
            path=self.path[rows],
            mixture=self.mixture[rows],
            frame=self.frame[rows],
            shortlist=self.shortlist and (self.shortlist[0][rows], self.shortlist[1][rows]),
        )

    @property
    def weights(self) -> Tensor:
        """The components' probabilities (agents, components)."""
        return self.mixture.log_weights.exp()

    @property
    def means(self) -> Tensor:
        """The components' mean paths (agents, components, horizon, 2)."""
        return self.frame.to_world(self.mixture.means)

    @property
    def covariances(self) -> Tensor:
        """The components' covariances at each step (agents, components, horizon, 2, 2)."""
        axes = self.frame.axes
        return torch.einsum("akdh,adi,adj->akhij", self.mixture.deviations.square(), axes, axes)

    @property
    def mean(self) -> Tensor:
        """The expected path (agents, horizon, 2)."""
        return self.frame.to_world(self.mixture.mean[:, None])[:, 0]

    def sample(self, n: int, seed: int | None = None) -> Tensor:
        """`n` random paths (n, agents, horizon, 2): new ones at each call that gives no `seed`."""
        generator = self._generator if seed is None else _seeded(seed)
        return self.frame.to_world(self.mixture.sample(whole(n, "n"), generator)).transpose(0, 1)

    def representatives(self, k: int) -> Tensor:
        """`k` paths (k, agents, horizon, 2) that cover what may happen, the likeliest first."""
        return self.weighted_representatives(k)[0]

    def weighted_representatives(self, k: int) -> tuple[Tensor, Tensor]:
        """The representatives, and the probability (k, agents) that each proves the closest."""
        if self.shortlist is not None and self.shortlist[1].shape[1] == whole(k, "k"):
            paths, shares = self.shortlist
        else:
            samples = self.mixture.sample(max(400, 20 * whole(k, "k")), _seeded(self.seed))
            paths, shares = cluster_centres(samples, k)
        shares, order = shares.double().sort(descending=True, stable=True)
        paths = paths[torch.arange(len(self))[:, None], order]
        return self.frame.to_world(paths).transpose(0, 1), shares.T

    def log_density(self, points: ArrayLike) -> Tensor:
        """The log density (..., agents, horizon) of each of `points` (..., agents, horizon, 2)."""
        points = as_array(points, "points", self.path.shape, ("n", *self.path.shape))
        area = torch.tensor(self.frame.length**2, dtype=torch.float64)
        return self.mixture.log_density(self.frame.to_local(points)) - area.log()

    def level(self, points: ArrayLike) -> Tensor:
        """The probability (agents, horizon) of the smallest region that holds each of `points`.

        A point of `points` (agents, horizon, 2) is in the 90% region if its level is at most 0.9.
        """
        local = self.frame.to_local(as_array(points, "points", self.path.shape))
        samples = self.mixture.sample(_LEVEL_SAMPLES, _seeded(self.seed)).transpose(0, 1)
        own = self.mixture.log_density(local)
        denser = sum((self.mixture.log_density(part) > own).sum(0) for part in samples.split(10))
        return torch.where(own.isnan(), own, (denser + 0.5) / (_LEVEL_SAMPLES + 1))

    @cached_property
    def _generator(self) -> torch.Generator:
        return _seeded(self.seed)


def whole(value: int, name: str) -> int:
    """`value`, if it is a count of at least one."""
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
    return int(value)


def _seeded(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(int(seed))
