"""A forecast: a distribution over everyone's future path, and the ways to read it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.arguments import random_seed, whole_number
from kinesica.base.threads import single_threaded
from kinesica.crowd.model.conversion import as_array
from kinesica.crowd.model.inputs import LocalFrame
from kinesica.crowd.model.mixture import GaussianMixture, Prediction
from kinesica.crowd.model.neighbours import avoid_collisions
from kinesica.crowd.model.parts import divided, in_parts, joined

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
        return self.groups.shape[0]

    @single_threaded()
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
    @single_threaded()
    def weights(self) -> Tensor:
        """The components' probabilities (agents, components)."""
        return self.mixture.log_weights.exp()

    @property
    def means(self) -> Tensor:
        """The components' mean paths (agents, components, horizon, 2)."""
        return self.frame.to_world(self.mixture.means)

    @property
    @single_threaded()
    def covariances(self) -> Tensor:
        """The components' covariances at each step (agents, components, horizon, 2, 2)."""
        axes = self.frame.axes
        return torch.einsum("akdh,adi,adj->akhij", self.mixture.deviations.square(), axes, axes)

    @property
    @single_threaded()
    def mean(self) -> Tensor:
        """The expected path (agents, horizon, 2)."""
        return self.frame.to_world(self.mixture.mean[:, None])[:, 0]

    @single_threaded()
    def sample(self, n: int, seed: int | None = None) -> Tensor:
        """Random paths (n, agents, horizon, 2), in which agents are independent.

        Args:
            n: how many for each agent.
            seed: gives the same paths at each call. Without it, each call draws new ones.
        """
        return joined(self.sample_parts(n, seed), len(self)).transpose(0, 1)

    def sample_parts(self, n: int, seed: int | None = None) -> Iterator[Tensor]:
        """The paths of `sample`, a few agents at a time, each part as (agents, n, horizon, 2)."""
        generator, n = self._generator if seed is None else _seeded(seed), whole_number(n, "n")
        parts = divided(self.mixture.size_of_draws(n), self.mixture, self.frame)
        return (self._placed(mixture.sample(n, generator), frame) for mixture, frame in parts)

    def representatives(self, k: int) -> Tensor:
        """`k` paths (k, agents, horizon, 2) that cover what may happen, the likeliest first."""
        return self.weighted_representatives(k)[0]

    @single_threaded()
    def weighted_representatives(self, k: int) -> tuple[Tensor, Tensor]:
        """The representatives, and the probability (k, agents) that each proves the closest."""
        paths, shares = joined(self.representative_parts(k), len(self))
        return paths.transpose(0, 1), shares.T

    def representative_parts(self, k: int) -> Iterator[tuple[Tensor, Tensor]]:
        """`weighted_representatives`, a few agents at a time, and with those on the first axis."""
        log_shares, k = self.prediction.log_shares, whole_number(k, "k")
        if log_shares.shape[1] == k:
            given = self.prediction.paths.numpy()[:, 1:], np.exp(log_shares.numpy()), self.frame
            return (self._ranked(*part) for part in divided(6 * k * len(self.times), *given))
        count, generator = max(_LEAST_SAMPLES, _SAMPLES_EACH * k), _seeded(self.seed)
        parts = divided(self.mixture.size_of_draws(count), self.mixture, self.frame)
        drawn = ((mixture.sample(count, generator), frame) for mixture, frame in parts)
        return (self._ranked(*_k_means(samples, k), frame) for samples, frame in drawn)

    @single_threaded()
    def log_density(self, points: ArrayLike) -> Tensor:
        """The log density at each of `points`: (agents, horizon, 2), or n such sets of them."""
        points = as_array(points, "points", self.path.shape, ("n", *self.path.shape))

        def density(own: Tensor, mixture: GaussianMixture) -> Tensor:
            return mixture.log_density(own.movedim(0, -3)).movedim(-2, 0)

        local = self.frame.to_local(points).movedim(-3, 0)
        size = 4 * self.weights.shape[1] * local[:1].numel()
        densities = in_parts(density, size, local, self.mixture).movedim(0, -2)
        return densities - 2 * np.log(self.frame.length)

    def level(self, points: ArrayLike) -> Tensor:
        """The probability (agents, horizon) of the smallest region that holds each of `points`.

        A point of `points` (agents, horizon, 2) is in the 90% region if its level is at most 0.9.
        """
        return self.levels(as_array(points, "points", self.path.shape))[0]

    def path_level(self, paths: ArrayLike) -> Tensor:
        """The probability (agents,) of the smallest tube that holds all of each agent's path.

        A tube is one region at each step, and the 90% tube holds nine whole paths in ten. A path
        of `paths` (agents, horizon, 2) stays in it if its level is at most 0.9. NaN is passed over.
        """
        return self.levels(paths)[1]

    @single_threaded()
    def levels(self, paths: ArrayLike) -> tuple[Tensor, Tensor]:
        """Both `level` and `path_level`, for the cost of one."""
        local = self.frame.to_local(as_array(paths, "paths", self.path.shape))
        return self.mixture.levels(local, _LEVEL_SAMPLES, _seeded(self.seed))

    def _ranked(self, paths: ndarray, shares: ndarray, frame: LocalFrame) -> tuple[Tensor, Tensor]:
        """Some agents' local `paths` in the world, and their `shares`, the likeliest first."""
        order = np.arange(len(paths))[:, None], (-shares).argsort(kind="stable")
        return self._placed(torch.from_numpy(paths[order]), frame), torch.from_numpy(shares[order])

    def _placed(self, paths: Tensor, frame: LocalFrame) -> Tensor:
        """Some agents' local `paths` in the world, where a subclass may confine them."""
        return frame.to_world(paths)

    @cached_property
    def _generator(self) -> torch.Generator:
        return _seeded(self.seed)


def _seeded(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(random_seed(seed))


def _k_means(samples: Tensor, k: int, rounds: int = 8) -> tuple[ndarray, ndarray]:
    """The k-means of each agent's `samples` (agents, n, 2, horizon), which are in random order.

    Returns the centres (agents, k, 2, horizon) and the share of samples in each (agents, k).
    """
    (agents, n, _, horizon), middle = samples.shape, samples.mean(1, keepdim=True)
    points = (samples - middle).flatten(2)
    centres, first = points[:, :k], k * torch.arange(agents)[:, None]
    for _ in range(rounds):
        closest = partial(_closest, centres=centres)
        members = (in_parts(closest, 8 * agents * k, points.transpose(0, 1)).T + first).flatten()
        counts = members.bincount(minlength=agents * k).view(agents, k, 1)
        sums = points.new_zeros(agents * k, 2 * horizon)
        sums = sums.index_add_(0, members, points.flatten(0, 1)).view_as(centres)
        centres = torch.where(counts > 0, sums / counts, centres)
    return (centres.unflatten(2, (2, horizon)) + middle).numpy(), counts.numpy()[..., 0] / n


def _closest(points: Tensor, centres: Tensor) -> Tensor:
    """The closest (n, agents) of `centres` (agents, k, size) to `points` (n, agents, size)."""
    squares = centres.square().sum(-1)[:, None]
    scores = torch.baddbmm(squares, points.transpose(0, 1), centres.mT, alpha=-2)
    return torch.from_numpy(scores.numpy().argmin(-1).T)  # many times as fast as torch's
