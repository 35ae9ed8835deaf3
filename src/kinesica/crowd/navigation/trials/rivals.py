"""The closed-loop baselines: ORCA, velocity obstacles and a dynamic window, on Kalman filters."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.base.arguments import real_number
from kinesica.crowd.data.plane import as_complex
from kinesica.crowd.navigation.drives import DifferentialDrive, Drive, State, Twist
from kinesica.crowd.navigation.floor import Floor
from kinesica.crowd.navigation.live import Detections
from kinesica.crowd.navigation.pilot import Pilot
from kinesica.crowd.navigation.trials.crowdnav import ORCA_HORIZON, ORCA_PADDING
from kinesica.crowd.navigation.trials.orca import Orca
from kinesica.crowd.navigation.trials.world import Trip

_INTERVAL = 0.2  # seconds between the points at which a candidate is checked
_FIRST_SPEED = 1.0  # m/s, the standard deviation of a new track's velocity
_GATE = 0.6  # metres within which a new id takes over a track that went unseen
_FAN = np.outer(np.linspace(0.2, 1, 5), np.exp(2j * np.pi * np.arange(32) / 32)).ravel()
_ARCS = np.meshgrid(np.linspace(0, 1, 7), np.linspace(-1, 1, 21) * abs(np.linspace(-1, 1, 21)))
_SCRAPE = 1e4  # metres of progress that a second at a metre inside a wall costs
_PLAIN_BONUS = 0.3  # metres of progress by which another command must beat the plain way


@dataclass(frozen=True)
class RivalSettings:
    """What a baseline keeps clear of, and how it filters. `scripts/tune_rivals.py` chooses them.

    Args:
        margin: The metres to keep free between the bodies.
        growth: The metres more for each second ahead.
        horizon: The seconds that a candidate is followed for.
        foresight: Seconds. An intrusion this far off counts 1/e.
        caution: What a metre of intrusion for a second is worth, in metres of progress.
        wall_margin: The metres to keep from walls.
        agility: The filter's density of random acceleration, in m/s^1.5.
        noise: The filter's standard deviation of a detection, in metres.
        patience: The seconds for which a track is kept without a detection.
    """

    margin: float = 0.2
    growth: float = 0.1
    horizon: float = 2.4
    foresight: float = 1.5
    caution: float = 30.0
    wall_margin: float = 0.08
    agility: float = 0.6
    noise: float = 0.07
    patience: float = 1.5

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            real_number(value, name, least=0, most=1e6)
        real_number(self.horizon, "horizon", least=_INTERVAL, most=60)
        for name in ("foresight", "noise"):
            real_number(getattr(self, name), name, above=0)


EXACT_SIGHT = RivalSettings(agility=3.0, noise=0.001, patience=0.0)
OBSTACLES_OPEN = WINDOW_OPEN = replace(EXACT_SIGHT, margin=0.35)
OBSTACLES_INDOORS = RivalSettings(horizon=1.6)
WINDOW_INDOORS = RivalSettings(margin=0.35)


class KalmanTracks:
    """A constant-velocity Kalman filter for each id. Both axes share one covariance."""

    def __init__(self, settings: RivalSettings) -> None:
        self._settings = settings
        self._tracks: dict[Any, tuple] = {}  # time, place, velocity and the covariance's entries

    def update(self, time: float, people: Detections) -> None:
        """Take in the `people` who were seen at `time`."""
        noise, density, tracks = self._settings.noise**2, self._settings.agility**2, self._tracks
        for id_, point in people.items():
            seen = complex(*point)
            if id_ not in tracks and not self._take_over(id_, time, seen, people):
                tracks[id_] = time, seen, 0j, noise, 0.0, _FIRST_SPEED**2
                continue
            then, place, velocity, pp, pv, vv = tracks[id_]
            dt = time - then
            pp += 2 * dt * pv + dt**2 * vv + density * dt**3 / 3
            pv, vv = pv + dt * vv + density * dt**2 / 2, vv + density * dt
            miss, gain, pull = seen - place - dt * velocity, pp / (pp + noise), pv / (pp + noise)
            mean = place + dt * velocity + gain * miss, velocity + pull * miss
            tracks[id_] = time, *mean, (1 - gain) * pp, (1 - gain) * pv, vv - pull * pv
        oldest = time - self._settings.patience
        self._tracks = {id_: track for id_, track in tracks.items() if track[0] >= oldest}

    def at(self, time: float) -> tuple[ndarray, ndarray]:
        """Everyone's complex place and velocity at `time`."""
        rows = np.array([track[:3] for track in self._tracks.values()], complex).reshape(-1, 3)
        return rows[:, 1] + (time - rows[:, 0].real) * rows[:, 2], rows[:, 2]

    def _take_over(self, id_: Any, time: float, seen: complex, people: Detections) -> bool:
        misses = {
            old: abs(place + (time - then) * velocity - seen)
            for old, (then, place, velocity, *_) in self._tracks.items()
            if old not in people
        }
        if not misses or min(misses.values()) > _GATE:
            return False
        self._tracks[id_] = self._tracks.pop(min(misses, key=misses.__getitem__))
        return True


class Rival(ABC):
    """A baseline. It has the planner's way round the walls, and its control of the base.

    Args:
        trip: The task.
        settings: By default `RivalSettings()`.
    """

    def __init__(self, trip: Trip, settings: RivalSettings | None = None) -> None:
        self.trip, self.settings = trip, settings or RivalSettings()
        self.pilot = Pilot(trip.drive or Drive(), trip.max_speed, trip.tolerance)
        goal, floor = complex(*trip.goal), Floor(trip.obstacles, trip.radius, trip.tolerance)
        self.pilot.head_for(goal, floor.ways_to(goal))
        self._tracks, self._time = KalmanTracks(self.settings), -0.1
        self._times = _INTERVAL * np.arange(1, round(self.settings.horizon / _INTERVAL) + 1)

    def step(
        self,
        time: float,
        position: ndarray,
        people: Detections,
        heading: float = 0.0,
        velocity: ndarray | None = None,
        seen: float | None = None,
    ) -> ndarray:
        """The command, from the arguments of `Planner.step`."""
        period, self._time = time - self._time, time
        self._tracks.update(time if seen is None else seen, people)
        state = self.pilot.locate(as_complex(position).item(), heading, velocity)
        onward = self.pilot.way(np.array([state.position]))[0][0]
        aim = self._aim(state, onward, *self._tracks.at(time + self.pilot.drive.delay))
        return self.pilot.command(state, aim, period)

    @abstractmethod
    def _aim(self, state: State, onward: complex, places: ndarray, velocities: ndarray) -> Twist:
        """The motion to make for, where `onward` is the plain way's velocity."""

    def _hazard(self, paths: ndarray, places: ndarray, velocities: ndarray) -> ndarray:
        """(n,) The cost of the intrusions of `paths` (1 + steps, n) on people and walls."""
        settings, times = self.settings, self._times[:, None]
        wanted = self.trip.radius + self.trip.person_radius + settings.margin
        apart = abs(paths[1:, :, None] - (places + times * velocities)[:, None])
        depth = (wanted + settings.growth * times[..., None] - apart).clip(min=0).sum(axis=2)
        gaps = self.pilot.ground.gaps(paths)
        depth += (settings.wall_margin - gaps).clip(min=0)
        weights = _INTERVAL * np.exp(-self._times / settings.foresight)
        return weights @ (settings.caution * depth + _SCRAPE * (-gaps).clip(min=0))


class OrcaRival(Rival):
    """ORCA as CrowdNav runs it, which expects people to do half of the avoiding."""

    def _aim(self, state: State, onward: complex, places: ndarray, velocities: ndarray) -> Twist:
        radii = np.append(self.trip.radius, np.full(len(places), self.trip.person_radius))
        chosen = Orca(_INTERVAL, ORCA_HORIZON)(
            np.append(state.position, places),
            np.append(state.velocity, velocities),
            np.append(onward, velocities),
            radii + ORCA_PADDING,
            np.full(len(radii), self.trip.max_speed),
        )
        return self.pilot.drive.steer(state, chosen[0])


class VelocityObstacleRival(Rival):
    """Takes the velocity that best trades leaving the plain way against coming near anything."""

    def _aim(self, state: State, onward: complex, places: ndarray, velocities: ndarray) -> Twist:
        candidates = np.concatenate([[onward, onward / 2, 0], self.trip.max_speed * _FAN])
        paths = state.position + np.append(0, self._times)[:, None] * candidates
        costs = abs(candidates - onward) + self._hazard(paths, places, velocities)
        return self.pilot.drive.steer(state, candidates[costs.argmin()])


class DynamicWindowRival(Rival):
    """Holds each of a grid of commands within the base's limits, and takes the best one."""

    def _aim(self, state: State, onward: complex, places: ndarray, velocities: ndarray) -> Twist:
        drive, top = self.pilot.drive, self.trip.max_speed
        if isinstance(drive, DifferentialDrive):
            grid = Twist(top * _ARCS[0].ravel(), drive.max_turn_rate * _ARCS[1].ravel())
        else:
            grid = Twist(top * np.append(_FAN, 0), np.zeros(len(_FAN) + 1))
        moved = state._replace(position=np.full(len(grid.turn) + 1, state.position))
        paths = [moved.position]
        for _ in self._times:
            # One more candidate follows the plain way, which also brings the robot to rest.
            plain = drive.steer(moved, self.pilot.way(moved.position[-1:])[0] + 0 * moved.position)
            last = [np.ravel(part)[-1] for part in plain]
            moved = drive.move(moved, Twist(*map(np.append, grid, last)), _INTERVAL)
            paths.append(moved.position)
        left = self.pilot.way(np.array(paths[1:]))[1].left
        hazards = self._hazard(np.array(paths), places, velocities)
        costs = (left.mean(axis=0) + left[-1]) / 2 + hazards
        costs[-1] -= _PLAIN_BONUS
        best = costs.argmin()
        if best == len(grid.turn):
            return drive.steer(state, onward)
        return Twist(grid.linear[best], grid.turn[best])
