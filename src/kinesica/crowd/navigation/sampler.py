"""The search for the likeliest manoeuvre, by tempered resampling and random changes."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

_KEPT = 0.25  # the share of the particles that stays effective at each reweighting
_POWERS = np.append(np.geomspace(30, 1e-6, 24), 0)  # candidates for the inverse temperature
_SMALLEST_CHANGE = 0.05  # of the prior's spread
_LOCAL = 0.3  # the share of the first particles that are changes to the last plan
_RELAXED = 0.25  # the share of changes that also fade toward the plain way


class Manoeuvres(NamedTuple):
    """In each leg, a robot wishes for pull · the plain way's velocity + swerve · its top speed.

    The plain way has pulls of 1 and no swerves, and standing still has neither.
    """

    pulls: ndarray  # (legs, n)
    swerves: ndarray  # (legs, n) complex

    @classmethod
    def plain(cls, legs: int) -> "Manoeuvres":
        return cls(np.ones((legs, 1)), np.zeros((legs, 1), dtype=complex))

    @classmethod
    def stop(cls, legs: int) -> "Manoeuvres":
        return cls(np.zeros((legs, 1)), np.zeros((legs, 1), dtype=complex))

    @classmethod
    def join(cls, *parts: "Manoeuvres") -> "Manoeuvres":
        return cls(*map(np.hstack, zip(*parts, strict=True)))

    def take(self, columns: ndarray | list[int]) -> "Manoeuvres":
        return Manoeuvres(self.pulls[:, columns], self.swerves[:, columns])

    def later(self, legs: float) -> "Manoeuvres":
        """What is left of one manoeuvre after this many `legs`, which need not be whole."""
        grid = np.arange(len(self.pulls))
        return Manoeuvres(*(np.interp(grid + legs, grid, part[:, 0])[:, None] for part in self))


class Search:
    """Draws and changes manoeuvres.

    Args:
        particles: How many are weighed at each stage.
        colouring: (legs, legs), which turns independent standard normals into the prior's swerves.
        rng: The source of every draw.
    """

    def __init__(self, particles: int, colouring: ndarray, rng: np.random.Generator) -> None:
        self.particles, self.colouring, self.rng = particles, colouring, rng

    def first(self, last: Manoeuvres) -> Manoeuvres:
        """The plain way, then a stop, the `last` plan, changes to that, and fresh dodges."""
        legs, local = len(self.colouring), int(_LOCAL * self.particles)
        plain, stop = Manoeuvres.plain(legs), Manoeuvres.stop(legs)
        changes, dodges = self._changed(last.take([0] * local)), self.particles - local - 3
        return Manoeuvres.join(plain, stop, last, changes, self._dodges(dodges))

    def following(self, population: Manoeuvres, costs: ndarray) -> tuple[Manoeuvres, float]:
        """The cheapest of `population` and changes to resampled ones; and the effective size."""
        survivors, size = resample(costs, self.particles - 1, self.rng)
        best = population.take([int(costs.argmin())])
        return Manoeuvres.join(best, self._changed(population.take(survivors))), size

    def _dodges(self, n: int) -> Manoeuvres:
        """`n` manoeuvres that hold one velocity, perhaps another, and then take the plain way."""
        legs, rng = np.arange(len(self.colouring))[:, None], self.rng
        speeds = rng.uniform(-0.2, 1.6, (2, n)).clip(0, 1)  # so that many stand, and many rush
        one, other = speeds * np.exp(2j * np.pi * rng.random((2, n)))
        switch, resume = rng.integers(1, len(legs) + 1, (2, n))
        pulls = (legs >= resume) * 1.0
        pulls = np.maximum(pulls, rng.random(n) < 0.3)  # these swerve about the plain way instead
        return Manoeuvres(pulls, np.where(legs < switch, one, other) * (legs < resume))

    def _changed(self, manoeuvres: Manoeuvres) -> Manoeuvres:
        (legs, n), rng = manoeuvres.pulls.shape, self.rng
        noise = self.colouring @ rng.standard_normal((legs, 2 * n))
        kept = np.where(rng.random(n) < _RELAXED, rng.random(n), 1)
        sizes = _SMALLEST_CHANGE ** rng.random(n) * (kept == 1)
        swerves = kept * manoeuvres.swerves + sizes * noise.view(complex)
        return Manoeuvres(1 - kept * (1 - manoeuvres.pulls), swerves)


def resample(costs: ndarray, n: int, rng: np.random.Generator) -> tuple[ndarray, float]:
    """`n` indices drawn in proportion to exp(-β `costs`), and their weights' effective size.

    β is as large as keeps a quarter of the particles effective.
    """
    weights = np.exp(np.maximum(-_POWERS[:, None] * (costs - costs.min()), -50))
    sizes = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
    choice = np.argmax(sizes >= _KEPT * len(costs))
    edges = np.cumsum(weights[choice])
    return np.searchsorted(edges, (np.arange(n) + rng.random()) * edges[-1] / n), sizes[choice]
