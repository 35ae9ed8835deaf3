"""Finding the likeliest manoeuvre: draw some, weigh them, resample and change them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kinesica.crowd.navigation.drives import State
from kinesica.crowd.navigation.rollout import Costs, Rollout, roll_out
from kinesica.crowd.navigation.sampler import Manoeuvres, Search

_HARMLESS = 0.1  # nats; if the plain way risks less, there is nothing to search for
_CORNERED = 1.0  # seconds of expected contact on the cleanest path, from which no path is clean


class Choice(NamedTuple):
    """One manoeuvre, where it leads, and the fewest effective particles on the way to it."""

    manoeuvre: Manoeuvres
    rollout: Rollout
    effective_size: float


def likeliest(costs: Costs, start: State, last: Manoeuvres, rng: np.random.Generator) -> Choice:
    """The manoeuvre of least `costs` from `start`. The search includes the rest of the `last`."""
    temperament = costs.temperament
    search = Search(temperament.particles, temperament.colouring, rng)
    population, least = search.first(last), float(temperament.particles)
    for stage in range(temperament.stages + 1):
        rollout = roll_out(costs.pilot, start, population, len(costs.times) // temperament.legs)
        hazards = costs.hazard(rollout)
        if stage == 0 and hazards[0] < _HARMLESS:
            return Choice(population.take([0]), rollout.take(0), least)
        if stage == 0 and not costs.gentle and hazards.min() > _CORNERED * temperament.caution:
            costs = replace(costs, gentle=True)
            hazards = costs.hazard(rollout)
        totals = hazards + costs.effort(rollout)
        if stage < temperament.stages:
            population, size = search.following(population, totals)
            least = min(least, float(size))
    # The best one, and not a mean: between passing left and passing right lies the collision.
    best = int(totals.argmin())
    return Choice(population.take([best]), rollout.take(best), least)
