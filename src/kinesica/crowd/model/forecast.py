"""A forecast: a distribution over everyone's future path, and the ways to read it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.arguments import random_seed, whole_number
from kinesica.crowd.model.conversion import as_array
from kinesica.crowd.model.inputs import LocalFrame
from kinesica.crowd.model.mixture import GaussianMixture, Prediction
from kinesica.crowd.model.neighbours import avoid_collisions

_LEVEL_SAMPLES = 99  # with the point itself, levels fall evenly on a hundred ranks
_LEAST_SAMPLES, _SAMPLES_EACH = 400, 20  # that are clustered: in all, and for each representative


@dataclass(frozen=True)
class Forecast:
    """Where each agent will walk. Results are float64 tensors on the CPU, in the history's units.

    A model's `forecast` makes it. Index it to keep some of the agents.

    Attributes:
        times: (horizon,), the seconds from now to each step.
        seed: fixes `sample`, `representatives` and `level`.
    """

    prediction: Prediction = field(repr=False)
    frame: LocalFrame = field(repr=False)
    times: Tensor
    groups: Tensor = field(repr=False)
    seed: int
    clearance: float = field(default=0.0, repr=False)

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, agents: Any) -> "Forecast":
        """The forecast for some of the agents, chosen by index, slice or mask."""
        rows = torch.arange(len(self))[agents].reshape(-1)
        part = replace(
            self, prediction=self.prediction[rows], frame=self.frame[rows], groups=self.groups[rows]
        )
        vars(part)["path"] = self.path[rows]  # so it still avoids the agents left out
        return part

    @cached_property
    def path(self) -> Tensor:
        """The best single path (agents, horizon, 2)."""
        alone = self.frame.to_world(self.prediction.paths[:, :1])[:, 0]
        return avoid_collisions(alone, self.groups, self.clearance) if self.clearance else alone

    @property
    def destination_probabilities(self) -> Tensor | None:
        """(agents, places), if destinations were given. The rest of 1 is for going elsewhere."""
        chances = self.prediction.destinations
        return None if chances is None else chances.clone()

    @property
    def mixture(self) -> GaussianMixture:
        """The distribution, in each agent's own frame."""
        return self.prediction.mixture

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
        """Random paths (n, agents, horizon, 2), in which agents are independent.

        Args:
            n: how many for each agent.
            seed: gives the same paths at each call. Without it, each call draws new ones.
        """
        generator = self._generator if seed is None else _seeded(seed)
        paths = self.mixture.sample(whole_number(n, "n"), generator)
        return self.frame.to_world(paths).transpose(0, 1)

    def representatives(self, k: int) -> Tensor:
        """`k` paths (k, agents, horizon, 2) that cover what may happen, the likeliest first."""
        return self.weighted_representatives(k)[0]

    def weighted_representatives(self, k: int) -> tuple[Tensor, Tensor]:
        """The representatives, and the probability (k, agents) that each proves the closest."""
        if self.prediction.log_shares.shape[1] == whole_number(k, "k"):
            paths, shares = self.prediction.paths[:, 1:], self.prediction.log_shares.exp()
        else:
            count = max(_LEAST_SAMPLES, _SAMPLES_EACH * k)
            paths, shares = _k_means(self.mixture.sample(count, _seeded(self.seed)), k)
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
        return self._levels(as_array(points, "points", self.path.shape))[0]

    def path_level(self, paths: ArrayLike) -> Tensor:
        """The probability (agents,) of the smallest tube that holds all of each agent's path.

        A tube is one region at each step, and the 90% tube holds nine whole paths in ten. A path
        of `paths` (agents, horizon, 2) stays in it if its level is at most 0.9. NaN is passed over.
        """
        return self._levels(as_array(paths, "paths", self.path.shape))[1]

    def _levels(self, paths: Tensor) -> tuple[Tensor, Tensor]:
        return self.mixture.levels(self.frame.to_local(paths), _LEVEL_SAMPLES, _seeded(self.seed))

    @cached_property
    def _generator(self) -> torch.Generator:
        return _seeded(self.seed)


def _seeded(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(random_seed(seed))


def _k_means(samples: Tensor, k: int, rounds: int = 8) -> tuple[Tensor, Tensor]:
    """The k-means of each agent's `samples` (agents, n, 2, horizon), which are in random order.

    Returns the centres (agents, k, 2, horizon) and the share of samples in each (agents, k).
    """
    middle = samples.mean(1, keepdim=True)
    points = (samples - middle).flatten(2)
    centres = points[:, :k]
    for _ in range(rounds):
        scores = torch.baddbmm(centres.square().sum(-1)[:, None], points, centres.mT, alpha=-2)
        members = torch.zeros_like(scores).scatter_(-1, scores.argmin(-1, keepdim=True), 1.0)
        counts = members.sum(1)[..., None]
        centres = torch.where(counts > 0, members.mT @ points / counts, centres)
    return centres.unflatten(2, samples.shape[2:]) + middle, counts[..., 0] / samples.shape[1]
