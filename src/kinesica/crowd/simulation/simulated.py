"""The built-in data: a simulated square that people cross from door to door, some in company."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kinesica.base.arguments import random_seed, real_number, whole_number
from kinesica.crowd.data.datasets import Dataset, split_people
from kinesica.crowd.data.scene import STANDARD_STEP, Scene
from kinesica.crowd.simulation.social_force import SocialForce, towards

DOORS = np.array([[0, 3], [0, 9], [8, 12], [16, 9], [16, 3], [8, 0]], dtype=float)  # metres
DOOR_SPREAD = 0.5  # metres: the standard deviation of starts and goals around a door
DOOR_REACH = 1.0  # metres from the goal at which a person leaves
SPEED, SPEED_LIMITS = (1.35, 0.2), (0.8, 1.9)  # m/s: mean and standard deviation; least and most
COMPANY_SLOWING = 0.08  # m/s for each companion
PARTY_SIZES = {1: 0.55, 2: 0.33, 3: 0.12}  # and the share of parties that have each
SHOULDER_GAP = 0.75  # metres between companions
COHESION = 1.0  # per second: how quickly companions regain their places
WANDER = 0.15  # m/s by which a party's desired velocity drifts
WANDER_TIME = 3.0  # seconds over which that drift is forgotten
ANNOTATION_NOISE = 0.01  # metres
_ROOM, _MOST_ARRIVALS = 2000, 100.0  # people that the square holds; arrivals a second that fill it


@dataclass(frozen=True)
class _Walkers:
    """What each person sets out to do."""

    party: ndarray  # (people,)
    entry: ndarray  # (people,) frame, in rising order
    start: ndarray  # (people, 2)
    goal: ndarray  # (people, 2)
    place: ndarray  # (people, 2) offset from the party's centre
    speed: ndarray  # (people,)


def simulated_dataset(people: int, arrivals: float, seed: int) -> Dataset:
    """A crowd from `simulate_crowd`, split into training, validation and test by arrival."""
    return split_people([simulate_crowd(people, arrivals, seed)])


def simulate_crowd(people: int = 200, arrivals: float = 1.0, seed: int = 0) -> Scene:
    """Simulate a crowd by the social force model.

    Args:
        people: How many cross the square in all, up to 100,000.
        arrivals: How many enter a second, on average. For over 2,000 people it is at most 100.
        seed: Fixes the crowd.
    """
    whole_number(people, "people", most=100_000)
    real_number(arrivals, "arrivals", least=0.01, most=_MOST_ARRIVALS if people > _ROOM else np.inf)
    rng, dt, forces = np.random.default_rng(random_seed(seed)), STANDARD_STEP, SocialForce()
    walkers = _draw_walkers(people, arrivals, rng)
    position = walkers.start.copy()
    velocity = towards(walkers.goal, position, walkers.speed, dt)
    drift, memory = np.zeros((people, 2)), np.exp(-dt / WANDER_TIME)
    here, entered, frame, rows = np.arange(0), 0, 0, []
    while len(here) or entered < people:
        frame = frame if len(here) else walkers.entry[entered]
        before, entered = entered, int(np.searchsorted(walkers.entry, frame, side="right"))
        here = np.append(here, np.arange(before, entered))
        rows.append(np.column_stack([here, np.full(len(here), frame * dt), position[here]]))
        staying = np.linalg.norm(walkers.goal[here] - position[here], axis=1) >= DOOR_REACH
        parties = np.unique(walkers.party[here])
        kicks = rng.normal(0, WANDER * np.sqrt(1 - memory**2), (len(parties), 2))
        drift[parties] = memory * drift[parties] + kicks
        desired = _desired(walkers, here, position[here]) + drift[walkers.party[here]]
        position[here], velocity[here] = forces.step(position[here], velocity[here], desired, dt)
        here, frame = here[staying], frame + 1
    table = np.concatenate(rows)
    seen = rng.normal(table[:, 2:], ANNOTATION_NOISE)
    return Scene.from_rows(table[:, 0], table[:, 1], seen, "simulated", destinations=DOORS)


def _draw_walkers(people: int, arrivals: float, rng: np.random.Generator) -> _Walkers:
    sizes = rng.choice(list(PARTY_SIZES), people, p=list(PARTY_SIZES.values()))
    party = np.repeat(np.arange(people), sizes)[:people]
    entry = np.cumsum(rng.exponential(sizes / arrivals)) / STANDARD_STEP
    door = rng.integers(len(DOORS), size=people)
    other_door = (door + rng.integers(2, len(DOORS) - 1, size=people)) % len(DOORS)
    start, goal = rng.normal(DOORS[[door, other_door]], DOOR_SPREAD)
    speed = rng.normal(*SPEED, people).clip(*SPEED_LIMITS) - COMPANY_SLOWING * (sizes - 1)

    forward = towards(goal, start, 1.0, 1.0)[party]
    rank = np.arange(people) - np.searchsorted(party, party) - (np.bincount(party)[party] - 1) / 2
    place = SHOULDER_GAP * rank[:, None] * forward[:, ::-1] * [-1, 1]
    entry = (entry - entry[0]).astype(int)[party]
    return _Walkers(party, entry, start[party] + place, goal[party] + place, place, speed[party])


def _desired(walkers: _Walkers, here: ndarray, position: ndarray) -> ndarray:
    """Everyone heads for their goal, and for their place beside their companions."""
    centre = position - walkers.place[here]
    together = walkers.party[here, None] == walkers.party[here]
    stray = together @ centre / together.sum(axis=1, keepdims=True) - centre
    onward = towards(walkers.goal[here], position, walkers.speed[here], STANDARD_STEP)
    return onward + COHESION * stray
