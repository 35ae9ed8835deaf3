"""Driving through a simulated world, and scoring what happened."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.base.errors import InputError
from kinesica.crowd.data.plane import as_pairs, unit
from kinesica.crowd.metrics.displacement import closest_approach
from kinesica.crowd.navigation.animation import Footage
from kinesica.crowd.navigation.drives import Drive
from kinesica.crowd.navigation.pilot import measurement
from kinesica.crowd.navigation.trials.world import Trip, World
from kinesica.crowd.navigation.walls import Walls

DriverFactory = Callable[[Trip], Any]  # gives something with the `step` of `Planner`

TOWARD = 0.05  # m/s at which the robot counts as moving toward someone


@dataclass(frozen=True)
class Trial:
    """What happened at each step of one episode. Points are complex."""

    trip: Trip
    period: float
    arrived: bool
    path: ndarray  # (steps,)
    facing: ndarray  # (steps,)
    wall_gaps: ndarray  # (steps,)
    crowd: ndarray  # (steps, people)
    radii: ndarray  # (steps, people)
    ids: ndarray  # (steps, people)
    talkers: ndarray  # (pairs, 2)

    @classmethod
    def run(cls, world: World, factory: DriverFactory) -> "Trial":
        """Drive a new driver from `factory` until it arrives or the world's rules end the trip."""
        driver, size = factory(world.trip), (world.trip.drive or Drive()).size
        frames = [_frame(world)]
        for step in range(round(world.limit / world.period)):
            time, sensed = step * world.period, world.sense(step * world.period)
            answer = driver.step(time, sensed.pop("position"), sensed.pop("people"), **sensed)
            command = measurement(getattr(answer, "command", answer), "A driver's command", size)
            if not np.isfinite(command).all():
                raise InputError(f"A driver's command must be finite, not {command}.")
            world.advance(time, command)
            frames.append(_frame(world))
            gaps = abs(world.places - world.robot.position) - world.radii - world.trip.radius
            if world.arrived or (world.ends_at_touch and gaps.min() < 0):
                break
        columns = map(np.array, zip(*frames, strict=True))
        path, facing, wall_gaps, crowd, radii, ids = columns
        record = path, facing, wall_gaps, crowd, radii, ids, world.talkers
        return cls(world.trip, world.period, world.arrived, *record)

    def gaps(self) -> ndarray:
        """(steps, people) The least space between the bodies during the stride to each step."""
        offsets = self.crowd - self.path[:, None]
        before = np.where(self.ids == _earlier(self.ids), _earlier(offsets), offsets)
        nearest = closest_approach(as_pairs(before), as_pairs(offsets))
        return nearest - self.radii - self.trip.radius

    def score(self) -> dict[str, float]:
        """The episode's measures. Its duration counts only if it arrived."""
        gaps, strides = self.gaps(), self.path - _earlier(self.path)
        begins = (gaps < 0) & (_earlier(gaps) >= 0)
        bearings = unit(self.crowd - self.path[:, None])
        toward = (strides[:, None] * bearings.conj()).real / self.period > TOWARD
        touched, scraped = (gaps < 0).any(), (self.wall_gaps < 0).any()
        return {
            "successes": float(self.arrived and not (touched or scraped)),
            "arrivals": float(self.arrived),
            "contacts": float(touched),
            "contacts_toward": float((begins & toward).any()),
            "wall_contacts": float(scraped),
            "interruptions": float(self._interrupts()),
            "clearance": gaps.min(),
            "duration": self.period * (len(self.path) - 1) if self.arrived else np.nan,
            "turning": abs(np.angle(self.facing * _earlier(self.facing).conj())).sum(),
        }

    def footage(self) -> Footage:
        """The episode, for `animate`."""
        trip, people = self.trip, (self.crowd, self.radii, self.gaps())
        facing, walls = self.facing if trip.drive else None, Walls(trip.obstacles).points
        return Footage(
            self.period, complex(*trip.goal), trip.radius, self.path, *people, facing, walls
        )

    def _interrupts(self) -> bool:
        """Whether the robot's centre crossed the line between two people in conversation."""
        one, other = self.crowd[0, self.talkers.T]
        local = (self.path[:, None] - one) / (other - one)
        crosses = local.imag * _earlier(local).imag < 0
        return bool((crosses & (local.real > 0) & (local.real < 1)).any())


def _frame(world: World) -> tuple:
    people = world.places.copy(), world.radii.copy(), world.ids.copy()
    return world.robot.position, world.robot.facing, world.wall_gap(), *people


def _earlier(values: ndarray) -> ndarray:
    """Each step's predecessor. The first is its own."""
    return np.concatenate([values[:1], values[:-1]])
