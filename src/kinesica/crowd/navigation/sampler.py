"""Sequential Monte Carlo for a posterior N(z; 0, I) · exp(-cost(z))."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

Cost = Callable[[ndarray], ndarray]  # (n, dimensions) -> (n,)

_KEPT = 0.5  # the share of the particles that stays effective at each reweighting
_RISES = np.geomspace(1, 1e-7, 48)  # candidates for the next rise, as shares of what is left
_ACCEPTANCE = 0.35  # of the moves; their size adapts towards it
_FIRST_STEP_SIZE = 0.6  # of the moves, where 1 is a new draw from the prior
_LEADERS = 8  # one particle in so many, the likeliest, has its neighbours averaged
_NEIGHBOURHOODS = 7  # sizes tried, from one particle to all


@dataclass(frozen=True)
class Population:
    """Equally weighted `particles` (n, dimensions) and their `costs` (n,).

    `effective_size` is the least effective sample size of any reweighting on the way.
    """

    particles: ndarray
    costs: ndarray
    effective_size: float


def anneal(
    cost: Cost, n: int, dimensions: int, stages: int, rng: np.random.Generator
) -> Population:
    """Lead `n` draws of the prior to the posterior, through prior · exp(-β cost) with β up to 1.

    Each stage raises β only as far as keeps half of the particles effective, resamples, and makes
    one Metropolis move. If `stages` are too few to reach β = 1, the result is that much broader.
    """
    particles = rng.standard_normal((n, dimensions))
    costs, power, step_size, least = cost(particles), 0.0, _FIRST_STEP_SIZE, float(n)
    for _ in range(stages):
        rises = (1 - power) * np.append(_RISES, 0)
        weights = np.exp(-rises[:, None] * (costs - costs.min()))
        sizes = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
        choice = np.argmax(sizes >= _KEPT * n)
        power, least = power + rises[choice], min(least, sizes[choice])
        edges = np.cumsum(weights[choice])
        survivors = np.searchsorted(edges, (np.arange(n) + rng.random()) * edges[-1] / n)
        particles, costs = particles[survivors], costs[survivors]

        # A Crank-Nicolson proposal leaves the prior unchanged, so only the cost decides.
        noise = rng.standard_normal(particles.shape)
        moved = np.sqrt(1 - step_size**2) * particles + step_size * noise
        moved_costs = cost(moved)
        accepted = power * (moved_costs - costs) <= rng.exponential(size=n)
        particles[accepted], costs[accepted] = moved[accepted], moved_costs[accepted]
        step_size = min(1.0, step_size * np.exp(2 * (accepted.mean() - _ACCEPTANCE)))
    return Population(particles, costs, least)


def mode(cost: Cost, population: Population) -> ndarray:
    """(dimensions,) The likeliest of the particles, their local means and the prior's own mode.

    The plain mean will not do: between passing left and passing right lies the collision.
    """
    particles = population.particles
    ranking = np.argsort(population.costs + 0.5 * (particles**2).sum(axis=1))
    leaders = particles[ranking[: len(particles) // _LEADERS]]
    nearness = np.argsort(((leaders[:, None] - particles) ** 2).sum(axis=-1), axis=1)
    counts = np.unique(np.geomspace(1, len(particles), _NEIGHBOURHOODS).astype(int))
    means = np.cumsum(particles[nearness], axis=1)[:, counts - 1] / counts[:, None]
    candidates = np.concatenate([np.zeros_like(particles[:1]), *means])
    return candidates[np.argmin(cost(candidates) + 0.5 * (candidates**2).sum(axis=1))]
