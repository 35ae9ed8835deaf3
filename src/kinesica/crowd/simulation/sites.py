"""Made-up sites with ways of their own, from which a model learns how far to trust a site's past.

A site is a network of spots. People enter at one and pick each next one by the site's habits, so
paths bend, fork, slow down and pause at the same places. Lengths are metres and times seconds.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from kinesica.base.arguments import random_seed, whole_number
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.pooled import pooled_folds
from kinesica.crowd.data.scene import STANDARD_STEP, Scene
from kinesica.crowd.simulation.social_force import SocialForce, towards

SPOTS = 12  # at each site
SITE_SPACING = 200.0  # between sites, which lie in a row
LONGEST_STAY = 60.0

# Each site draws these log-uniformly.
PEOPLE = 30, 1500
OPEN_FOR = 100.0, 600.0  # the time over which they arrive
AREA_EACH = 1.0, 10.0  # the square metres that its visitors have at least, on average
SIZE = 15.0, 120.0
HABIT = 0.3, 3.0  # how unevenly people choose their next spot
DIRECTNESS = 2.0, 8.0  # how much they prefer to go straight on
COMPANY = 0.02, 0.5  # the chance of arriving with the person before
WIDTH = 0.3, 6.0  # of the spots
PACE = 0.8, 1.5  # m/s
PACE_SPREAD = 0.04, 0.25  # of the log of people's speeds
AGILITY = 0.4, 1.6  # the time that a change of velocity takes
WANDER = 0.03, 0.2  # m/s by which people's desired velocity drifts
WANDER_TIME = 0.5, 5.0  # over which that drift is forgotten
SWAY = 0.004, 0.05  # from side to side with each pair of steps, at a stroll
NOISE = 0.002, 0.03  # of its tracker
SLOW_SHARE = 0.03, 0.9  # of its spots

EXIT_SHARE, PAUSE_SHARE = 0.5, 0.15  # of the spots
PAUSE = 1.0, 20.0  # at a spot where people pause
SLOWING = 0.05, 0.7  # the share of their speed that people keep near a slow spot
SHOULDER_GAP = 0.7


@dataclass(frozen=True)
class _Layout:
    """The spots of all sites. The first axis runs over the sites."""

    places: ndarray  # (sites, spots, 2)
    widths: ndarray  # (sites, spots)
    exits: ndarray  # (sites, spots) the chance of leaving there
    pauses: ndarray  # (sites, spots) the mean pause, or 0
    slowing: ndarray  # (sites, spots)
    entries: ndarray  # (sites, spots) the chance of entering there
    choices: ndarray  # (sites, last, current, next) the chance of each next spot


def eth_ucy_and_sites(scenes: int = 4, sites: int = 25) -> Dataset:
    """All of ETH/UCY, with made-up sites added for training and validation.

    Args:
        scenes: How many scenes of made-up sites to train on. One more, a smaller one, validates.
        sites: How many sites each has.
    """
    real = pooled_folds()
    made_up = [simulate_sites(sites, seed=n) for n in range(whole_number(scenes, "scenes"))]
    held_out = simulate_sites(1 + sites // 4, seed=scenes)
    return replace(real, train=[*real.train, *made_up], validation=[*real.validation, held_out])


def simulate_sites(sites: int = 1, people: int | None = None, seed: int = 0) -> Scene:
    """Simulate crowds at made-up sites, which lie far apart in one scene.

    Args:
        sites: How many there are.
        people: How many visit each, up to 1,500. By default that differs from site to site.
        seed: Fixes the sites and their crowds.
    """
    whole_number(sites, "sites", most=1000)
    rng, dt = np.random.default_rng(random_seed(seed)), STANDARD_STEP
    counts = _draw(rng, PEOPLE, sites).astype(int)
    if people is not None:
        counts[:] = whole_number(people, "people", most=PEOPLE[1])
    open_for = _draw(rng, OPEN_FOR, sites)
    present = counts * LONGEST_STAY / open_for
    size = np.maximum(_draw(rng, SIZE, sites), np.sqrt(present * _draw(rng, AREA_EACH, sites)))
    site = np.repeat(np.arange(sites), counts)
    # Companions share their leader's plan.
    leads = rng.random(len(site)) > _draw(rng, COMPANY, sites)[site]
    leads |= np.diff(site, prepend=-1) > 0
    leader = np.flatnonzero(leads)[leads.cumsum() - 1]
    entry = (rng.random(len(site)) * open_for[site] / dt).astype(int)[leader]
    person, frame, position = _walk(_draw_layout(size, rng), site, leader, entry, rng)
    position = rng.normal(position, _draw(rng, NOISE, sites)[site[person], None])
    position[:, 0] += SITE_SPACING * site[person]
    return Scene.from_rows(person, frame * dt, position, "simulated sites")


def _draw(rng: Generator, bounds: tuple[float, float], size: int | tuple[int, ...]) -> ndarray:
    least, most = bounds
    return np.exp(rng.uniform(np.log(least), np.log(most), size))


def _choose(rng: Generator, chances: ndarray) -> ndarray:
    """One index for each row of `chances` (rows, choices)."""
    return (chances / rng.exponential(size=chances.shape)).argmax(-1)


def _draw_layout(size: ndarray, rng: Generator) -> _Layout:
    shape = len(size), SPOTS
    places = size[:, None, None] * rng.random((*shape, 2))
    spots = places @ [1, 1j]
    legs = spots[:, None] - spots[:, :, None]  # (sites, from, to)
    lengths = abs(legs) / size[:, None, None] + np.eye(SPOTS)
    straightness = np.cos(np.angle(legs[:, None]) - np.angle(legs[..., None]))
    habit, directness = (_draw(rng, x, (len(size), 1, 1, 1)) for x in (HABIT, DIRECTNESS))
    liking = rng.normal(size=legs.shape)[:, None] + 0.5 * rng.normal(size=straightness.shape)
    choices = np.exp(habit * liking + directness * straightness - 2 * lengths[:, None])
    # People come and go at the edges.
    remoteness = abs(spots - spots.mean(1, keepdims=True))
    outer = remoteness > np.quantile(remoteness, 1 - EXIT_SHARE, axis=1, keepdims=True)
    slow = rng.random(shape) < _draw(rng, SLOW_SHARE, (len(size), 1))
    return _Layout(
        places,
        _draw(rng, WIDTH, (len(size), 1)) * rng.uniform(0.3, 1, shape),
        outer * rng.uniform(0.5, 1, shape),
        _draw(rng, PAUSE, shape) * (rng.random(shape) < PAUSE_SHARE),
        np.where(slow, _draw(rng, SLOWING, shape), 1),
        outer * rng.exponential(size=shape),
        choices * (1 - np.eye(SPOTS)),
    )


def _plan(
    layout: _Layout, site: ndarray, leader: ndarray, rng: Generator
) -> tuple[ndarray, ndarray, ndarray]:
    """Everyone's waypoints (people, SPOTS, 2), the spot of each, and the index of their last."""
    spot = np.empty((len(site), SPOTS), int)
    spot[:, 0] = _choose(rng, layout.entries[site])
    spot[:, 1] = _choose(rng, layout.choices.mean(1)[site, spot[:, 0]])
    for leg in range(2, SPOTS):
        spot[:, leg] = _choose(rng, layout.choices[site, spot[:, leg - 2], spot[:, leg - 1]])
    spot = spot[leader]
    leaves = rng.random(spot.shape) < layout.exits[site[:, None], spot]
    leaves[:, 0], leaves[:, -1] = False, True
    # People keep roughly to one side of the way, and companions walk abreast.
    lane = 0.8 * rng.normal(size=(len(site), 1, 2)) + 0.6 * rng.normal(size=(*spot.shape, 2))
    lane = lane[leader] * layout.widths[site[:, None], spot, None] / 2
    waypoints = layout.places[site[:, None], spot] + lane
    left = towards(waypoints[:, 1], waypoints[:, 0], 1.0, 1.0)[:, None, ::-1] * [-1, 1]
    beside = SHOULDER_GAP * (np.arange(len(site)) - leader)[:, None, None] * left
    return waypoints + beside, spot, leaves.argmax(1)[leader]


def _walk(
    layout: _Layout, site: ndarray, leader: ndarray, entry: ndarray, rng: Generator
) -> tuple[ndarray, ndarray, ndarray]:
    """The person, frame and position of every sighting, for people who arrive at frame `entry`."""
    dt, people, forces = STANDARD_STEP, len(site), SocialForce()
    pace, spread, agility, wander, wander_time, sway = (
        _draw(rng, bounds, len(layout.places))[site]
        for bounds in (PACE, PACE_SPREAD, AGILITY, WANDER, WANDER_TIME, SWAY)
    )
    waypoints, spot, last = _plan(layout, site, leader, rng)
    speed = pace * np.exp(spread * rng.normal(size=people))[leader]
    pauses = layout.pauses[site[:, None], spot] * rng.uniform(-0.5, 2, spot.shape)[leader]
    slowing = layout.slowing[site[:, None], spot]

    position, leg, wait = waypoints[:, 0].copy(), np.ones(people, int), np.zeros(people)
    velocity = towards(waypoints[:, 1], position, speed * slowing[:, 0], dt)
    intent, drift, phase = velocity.copy(), np.zeros((people, 2)), rng.uniform(0, 7, people)
    rows = []
    for frame in range(entry.max() + round(LONGEST_STAY / dt)):
        here = np.flatnonzero(
            (entry <= frame) & (frame < entry + LONGEST_STAY / dt) & (leg <= last)
        )
        at, aim = position[here], (here, leg[here])
        moving = np.linalg.norm(velocity[here], axis=1)
        # Slow walkers take longer over a step, and sway more.
        phase[here] += 2 * np.pi * dt * (0.3 + 0.45 * moving) * rng.normal(1, 0.1, len(here))
        side = intent[here, ::-1] * [-1, 1] / (np.linalg.norm(intent[here], axis=1)[:, None] + 0.02)
        swing = 2 * sway[here] / (1 + moving) * np.sin(phase[here])
        rows.append((here, np.full(len(here), frame), at + swing[:, None] * side))

        distance = np.linalg.norm(waypoints[aim] - at, axis=1)
        share = 1 - (1 - slowing[aim]) * np.exp(-((distance / 4) ** 4))
        share *= wait[here] <= 0
        kept = np.exp(-dt / wander_time[here, None])
        kicks = (
            wander[here, None] * np.sqrt(1 - kept**2) * rng.normal(size=(people, 2))[leader[here]]
        )
        drift[here] = kept * drift[here] + kicks
        desired = share[:, None] * (towards(waypoints[aim], at, speed[here], dt) + drift[here])
        intent[here] += (desired - intent[here]) * (1 - np.exp(-dt / agility[here, None]))
        position[here], velocity[here] = forces.step(
            at, velocity[here], intent[here], dt, site[here]
        )
        wait[here] -= dt
        arrived = here[distance < 0.3 + agility[here] * speed[here] * share]
        wait[arrived] = pauses[arrived, leg[arrived]]
        leg[arrived] += 1
    person, frames, seen = map(np.concatenate, zip(*rows, strict=True))
    return person, frames, seen
