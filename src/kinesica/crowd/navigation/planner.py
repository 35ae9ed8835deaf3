"""Planning as inference: a robot's plan is its likeliest path, given its goal and the crowd."""

import cmath
import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from kinesica.base.arguments import random_seed, real_number
from kinesica.base.errors import ArgumentError
from kinesica.base.threads import single_threaded
from kinesica.crowd.data.plane import as_pairs
from kinesica.crowd.model.conversion import Duration, Moment, as_array
from kinesica.crowd.model.protocol import Forecaster
from kinesica.crowd.navigation.clock import LATEST, Clock
from kinesica.crowd.navigation.company import Company
from kinesica.crowd.navigation.drives import LEG, Drive, State, require_base
from kinesica.crowd.navigation.floor import Floor
from kinesica.crowd.navigation.inference import Choice, likeliest
from kinesica.crowd.navigation.live import Detections
from kinesica.crowd.navigation.lookout import Lookout
from kinesica.crowd.navigation.pilot import Pilot, heading_of, measurement
from kinesica.crowd.navigation.risk import Risk
from kinesica.crowd.navigation.rollout import Costs, roll_out, wall_margin
from kinesica.crowd.navigation.sampler import Manoeuvres
from kinesica.crowd.navigation.standoff import Standoff
from kinesica.crowd.navigation.temperament import Temperament
from kinesica.crowd.navigation.walls import Obstacles

LARGEST = 100.0  # metres or m/s; a larger robot, person or speed was meant in another unit
_FARTHEST = 1e8  # metres from the origin; a position beyond that is a fault
_NOWHERE = math.nan, math.nan
_WALKING = 1.0  # m/s
_MOST_CHECKS = 8  # points of a leg at which contact is looked for
_SHORTEST_PERIOD = 0.05  # seconds; plans made closer together are charged for jolts as these are
_STALLED = 0.2  # of the plain way's speed
_HEMMED_IN = 0.6  # metres to a wall and to someone standing, within which it gives way

_NO_WAY = "The obstacles leave no way to the goal that the robot fits through."
_OFF_THE_FLOOR = "The robot is in an occupied or unknown cell of the map."
_NO_POSE = "The robot's position or heading is not known."
_STALE = f"The detections are over {LATEST:g} s old."
_PEOPLE, _TIGHT = "People are in the way.", "The way is too tight."


@dataclass(frozen=True)
class Plan:
    """What the robot should do.

    Attributes:
        velocity: (2,), the velocity over the ground that the command asks for.
        path: (steps, 2), where the plan leads.
        times: (steps,), the seconds from now to each point of the path.
        risk: (steps,), the expected number of people touched at each.
        arrived: Whether the robot is within the tolerance of its goal, and has come to rest there
            if it has a drive.
        effective_size: The fewest effective particles at any stage of the inference.
        command: What the motors take until the next step, as the drive defines it.
        status: "driving", "arrived", "waiting" while it can make no headway, "blocked" if the
            obstacles leave no way, or "lost" if it cannot tell where it or the people are.
        reason: A sentence on why it is waiting, blocked or lost. Otherwise it is empty.
    """

    velocity: ndarray
    path: ndarray
    times: ndarray
    risk: ndarray
    arrived: bool
    effective_size: float
    command: ndarray
    status: str
    reason: str


class Planner:
    """Steers a round robot among people and walls, in metres and seconds.

        p(robot, people) ∝ p(robot | goal) · p(people | their past) · ψ(robot, people)

    The people are integrated out in closed form, so only the robot's path is sampled, and a larger
    crowd adds no noise to the weights.

    Args:
        model: Any forecaster.
        goal: The (x, y) to drive to.
        radius: The robot's.
        max_speed: The robot's, in m/s.
        drive: A `DifferentialDrive` or an `OmnidirectionalDrive`. Without one, the robot takes any
            velocity at once.
        obstacles: A map from `read_map`, or a list of points (2,) and walls through points (n, 2).
        start: Where the robot is, so that a goal out of its reach is refused here.
        person_radius: That of everyone whose own is not given.
        tolerance: The distance from the goal that counts as arrived.
        patience: The most seconds for which someone who is hidden is remembered.
        temperament: How it weighs haste against risk. By default `Temperament()`.
        learn: Whether to learn the site from the people seen, as `LiveForecaster` does.
        seed: Fixes the sampled paths.
    """

    def __init__(
        self,
        model: Forecaster,
        goal: ArrayLike,
        *,
        radius: float = 0.25,
        max_speed: float = 1.5,
        drive: Drive | None = None,
        obstacles: Obstacles = (),
        start: ArrayLike | None = None,
        person_radius: float = 0.25,
        tolerance: float = 0.3,
        patience: Duration = 5.0,
        temperament: Temperament | None = None,
        learn: bool = True,
        seed: int = 0,
    ) -> None:
        self.radius = real_number(radius, "radius", above=0, most=LARGEST)
        self.max_speed = real_number(max_speed, "max_speed", above=0, most=LARGEST)
        self.person_radius = real_number(person_radius, "person_radius", above=0, most=LARGEST)
        self.tolerance = real_number(tolerance, "tolerance", above=0)
        if not isinstance(temperament, Temperament | None):
            raise ArgumentError("temperament", f"must be a Temperament, not {temperament!r}.")
        if drive is not None:
            require_base(drive)
        self.temperament, self.drive = temperament or Temperament(), drive or Drive()
        self._pilot = Pilot(self.drive, self.max_speed, self.tolerance)
        self._lookout = Lookout(model, self.person_radius, patience, learn)
        self._clock, self._rng = Clock(), np.random.default_rng(random_seed(seed))
        # Contact is looked for often enough that no walker slips through between two points.
        needed = LEG * (max_speed + _WALKING) / (radius + person_radius)
        self._checks = min(max(math.ceil(needed), 2), _MOST_CHECKS)
        steps = np.arange(1, self._checks * self.temperament.legs + 1)
        self._times = self.drive.delay + LEG / self._checks * steps
        self._last = Manoeuvres.plain(self.temperament.legs)
        self._wish: complex | None = None
        self._position = None if start is None else _point(start, "start")
        self._floor = Floor(obstacles, self.radius, self.tolerance)
        self.head_for(goal)

    def __copy__(self) -> "Planner":
        """A copy with its own view of the crowd and its own random numbers. It shares the model."""
        twin = object.__new__(type(self))
        parts = "_lookout", "_clock", "_pilot", "_standoff"
        own = {name: copy.copy(vars(self)[name]) for name in parts}
        vars(twin).update(vars(self), **own, _rng=copy.deepcopy(self._rng))
        return twin

    def head_for(self, goal: ArrayLike) -> None:
        """Change the `goal` (x, y). One that is out of reach is refused, and the old one stays."""
        point = _point(goal, "goal")
        ways = self._floor.ways_to(point)
        self._floor.refuse_unreachable(point, ways, self._position)
        self._pilot.head_for(point, ways)
        self._direct, self._standoff = ways, Standoff()

    def set_obstacles(self, obstacles: Obstacles) -> None:
        """Replace the `obstacles`. If they close the way, the robot stops and its plans say so."""
        self._floor = Floor(obstacles, self.radius, self.tolerance)
        self._direct = self._pilot.ground = self._floor.ways_to(self._pilot.goal)

    def observe(
        self, time: Moment, position: ArrayLike, people: Detections, **details: Any
    ) -> None:
        """Take in a frame without planning. `details` are `step`'s `radii`, `noise` and `seen`."""
        self._observe(time, position, people, **details)

    @single_threaded()
    def step(
        self,
        time: Moment,
        position: ArrayLike,
        people: Detections,
        *,
        heading: float | None = None,
        velocity: ArrayLike | None = None,
        radii: Mapping[Any, float] | None = None,
        noise: Any = None,
        seen: Moment | None = None,
    ) -> Plan:
        """Take in a frame and plan from it. Call this at least every 0.4 s.

        Args:
            time: Now, as seconds, a timedelta or a datetime.
            position: The robot's (x, y).
            people: Each id's (x, y). What is not a finite place counts as a missed detection.
            heading: The robot's, in radians anticlockwise from the x axis. A drive needs it.
            velocity: As measured, in the form of the drive's command. By default the last command.
            radii: People's own, by id.
            noise: The tracker's, as `LiveForecaster.observe` takes it. By default it is estimated.
            seen: When the people were detected, if that was before `time`.
        """
        angle = heading_of(heading, self.drive)
        trouble = self._observe(time, position, people, radii, noise, seen)
        trouble = _NO_POSE if math.isnan(angle) else trouble
        place, pilot, elapsed = self._position or 0j, self._pilot, self._clock.lap()
        state = pilot.locate(place, 0.0 if math.isnan(angle) else angle, velocity)
        risk, company = self._look(place)
        if trouble:
            return self._stop(state, risk, "lost", trouble)
        if not pilot.ground.reaches(place):
            pilot.ground = self._direct  # the ways round standing people may not lead from here
            if not pilot.ground.reaches(place):
                reason = _OFF_THE_FLOOR if self._floor.covers(place) else _NO_WAY
                return self._stop(state, risk, "blocked", reason)

        plan = self._carry_out(state, risk, self._choose(state, risk, elapsed))
        if self._waits(plan, place, company, elapsed):
            return replace(plan, status="waiting", reason=_TIGHT if risk is None else _PEOPLE)
        return replace(plan, arrived=True, status="arrived") if pilot.arrived else plan

    def _observe(
        self,
        time: Moment,
        position: ArrayLike,
        people: Detections,
        radii: Mapping[Any, float] | None = None,
        noise: Any = None,
        seen: Moment | None = None,
    ) -> str:
        """Take in a frame, and say what keeps the robot from planning, if anything does."""
        place = complex(*measurement(_NOWHERE if position is None else position, "position", 2))
        known = cmath.isfinite(place) and max(abs(place.real), abs(place.imag)) < _FARTHEST
        moment = self._clock.read(time)
        detected = math.nan if seen is None else self._clock.time_of(seen, "seen")
        self._position = place if known else self._position
        if moment - detected > LATEST:
            return _STALE
        if self._position is not None:
            moment = detected if detected < moment else moment
            self._lookout.observe(moment, self._position, people, radii, noise)
        return "" if known else _NO_POSE

    def _look(self, place: complex) -> tuple[Risk | None, Company | None]:
        """Forecast the people near `place`, and lead the plain way round a standing group."""
        times, temperament = self._times, self.temperament
        people = self._lookout.forecast(
            self._clock.now, place, self.radius, self.max_speed, times, self._floor.barriers
        )
        self._pilot.detour = self._standoff.retreat
        if people is None:
            return None, None
        company = Company(people.paths, times, people.radii, people.watched)
        courtesy = 0 if self._standoff.fed_up else temperament.courtesy / temperament.caution
        if courtesy and self._pilot.detour is None:
            self._pilot.detour = company.detour(place, self.radius, self._pilot.ground)
        blur = np.hypot(temperament.blur, temperament.drift * times)
        blur *= temperament.wariness if self.drive.inertial else 1
        bonds = company.bonds(self._pilot.goal)
        risk = Risk(people, times, place, self.radius, self.max_speed, blur, bonds, courtesy)
        return risk, company

    def _choose(self, state: State, risk: Risk | None, elapsed: float) -> Choice:
        costs = Costs(
            self.temperament,
            self._pilot,
            risk,
            self._times,
            wall_margin(self.temperament, self._pilot, state.position),
            self._wish,
            LEG if self.drive.inertial else max(elapsed, _SHORTEST_PERIOD),
            self._standoff.urgency,
            gentle=self.drive.inertial,
        )
        last = self._last.later(min(elapsed / LEG, self.temperament.legs))
        return likeliest(costs, state, last, self._rng)

    def _stop(self, state: State, risk: Risk | None, status: str, reason: str) -> Plan:
        stop = Manoeuvres.stop(self.temperament.legs)
        rollout = roll_out(self._pilot, state, stop, self._checks)
        plan = self._carry_out(state, risk, Choice(stop, rollout, self.temperament.particles))
        return replace(plan, status=status, reason=reason)

    def _carry_out(self, state: State, risk: Risk | None, choice: Choice) -> Plan:
        self._last, self._wish = choice.manoeuvre, choice.rollout.wishes[0, 0]
        aim, path = self.drive.steer(state, self._wish), choice.rollout.paths[1:]
        command = self._pilot.command(state, aim, self._clock.control_period)
        return Plan(
            velocity=as_pairs(self.drive.twist(command).linear * state.facing),
            path=as_pairs(path[:, 0]),
            times=self._times.copy(),
            risk=0 * self._times if risk is None else risk.chances(path)[:, 0],
            arrived=False,
            effective_size=float(choice.effective_size),
            command=command,
            status="driving",
            reason="",
        )

    def _waits(self, plan: Plan, place: complex, company: Company | None, elapsed: float) -> bool:
        """Count a `plan` that makes no headway, and try another way if that has gone on for long.

        Returns:
            Whether the robot is giving way, or is still stalled after a second.
        """
        pilot, standoff = self._pilot, self._standoff
        middle, plain = len(plan.times) // 2, abs(pilot.way(np.array([place]))[0][0])
        headway = abs(complex(*plan.path[middle]) - place)
        stalled = bool(headway < _STALLED * plain * plan.times[middle])
        places, radii = np.zeros((2, 0)) if company is None else company.standing
        person = (abs(places - place) - radii).min(initial=np.inf) - self.radius
        hemmed_in = max(pilot.ground.gap(place), person) < _HEMMED_IN
        standoff.update(min(elapsed, LEG), place, stalled, hemmed_in)
        if stalled and standoff.gives_up():
            ways = self._floor.ways_round(places, radii, pilot.goal)
            pilot.ground = ways if ways.reaches(place) else self._direct
        return (stalled and standoff.waiting) or standoff.retreat is not None


def _point(value: ArrayLike, name: str) -> complex:
    x, y = as_array(value, name, (2,)).tolist()
    if not max(abs(x), abs(y)) < _FARTHEST or math.isnan(x + y):
        raise ArgumentError(name, "must be two numbers in metres, not NaN.")
    return complex(x, y)
