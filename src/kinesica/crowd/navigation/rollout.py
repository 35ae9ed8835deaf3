"""Driving many manoeuvres at once, and what each one costs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.plane import limited
from kinesica.crowd.navigation.drives import LEG, State
from kinesica.crowd.navigation.pilot import Pilot
from kinesica.crowd.navigation.risk import Risk
from kinesica.crowd.navigation.sampler import Manoeuvres
from kinesica.crowd.navigation.temperament import Temperament
from kinesica.crowd.navigation.terrain import OpenGround, safe_speed

_SCRAPE, _CROWDING = 1e6, 3e3  # nats for a second at a metre into a wall, and into the margin
_SPEEDING = 30.0  # nats for a second at 1 m/s over the safe speed beside a wall
_MOMENTUM = 5.0  # the factor on the impact of a robot that cannot stop at once, or is cornered
_LEAST_MARGIN = 0.4  # the share of the margin that holds even if the robot is already nearer
_MARGIN_SHARE = 0.6  # of the gap in a narrow place, that is kept as the margin there
_STEPPING_ASIDE = 0.9  # seconds in which a robot without inertia can leave its goal to a passer-by


class Rollout(NamedTuple):
    """Where manoeuvres lead. Points and velocities are complex."""

    paths: ndarray  # (1 + steps, n) from the start on
    velocities: ndarray  # (steps, n)
    turning: ndarray  # (1, n) the radians turned, and those still needed to face the way
    wishes: ndarray  # (legs, n)
    plain: ndarray  # (legs, n) the plain way's velocity as each leg begins
    left: ndarray  # (legs, n) the metres to go as it ends
    excess: ndarray  # (legs, n) the m/s by which it then exceeds the pace that the walls allow

    def take(self, column: int) -> "Rollout":
        return Rollout(*(part[:, [column]] for part in self))


def roll_out(pilot: Pilot, start: State, manoeuvres: Manoeuvres, checks: int) -> Rollout:
    """Drive `manoeuvres` from `start` within the base's limits, in `checks` steps to a leg."""
    drive, top = pilot.drive, pilot.max_speed
    state = State(*(np.full(manoeuvres.pulls.shape[1], part) for part in start))
    onward, _ = pilot.way(state.position)
    states, legs = [state], []
    for pull, swerve in zip(manoeuvres.pulls, top * manoeuvres.swerves, strict=True):
        wish, plain = limited(pull * onward + swerve, top), onward
        for _ in range(checks):
            state = drive.move(state, drive.steer(state, wish), LEG / checks)
            states.append(state)
        onward, way = pilot.way(state.position)
        legs.append((wish, plain, way.left, np.maximum(abs(state.velocity) - way.pace, 0)))
    paths, velocities = [each.position for each in states], [each.velocity for each in states[1:]]
    turning = np.zeros((1, len(onward)))
    if drive.inertial:
        turning += abs(np.angle(way.ahead * state.facing.conj())) * (way.left > 0)
        turning += LEG / checks * abs(np.array([each.turn for each in states[1:]])).sum(axis=0)
    by_leg = map(np.array, zip(*legs, strict=True))
    return Rollout(np.array(paths), np.array(velocities), turning, *by_leg)


@dataclass(frozen=True)
class Costs:
    """Minus the log posterior of rollouts, in nats, up to a constant.

    Args:
        temperament: The weights.
        pilot: The goal, walls and top speed.
        risk: That of the people, if any are near.
        times: (steps,), the seconds from now.
        margin: The metres to keep from walls.
        last_wish: The last plan's first, if there was one.
        period: The seconds over which a change from that is felt.
        urgency: The factor on the temperament's haste.
        gentle: Whether it would rather be walked into than move toward anyone.
    """

    temperament: Temperament
    pilot: Pilot
    risk: Risk | None
    times: ndarray
    margin: float
    last_wish: complex | None
    period: float
    urgency: float
    gentle: bool

    def hazard(self, rollout: Rollout) -> ndarray:
        """(n,) The part that is owed to people and walls."""
        interval = self.times[1] - self.times[0]
        rates: ndarray = np.zeros(rollout.velocities.shape)
        if self.risk is not None:
            passive, impact = 1.0, self.temperament.impact
            if self.gentle:
                passive = self.temperament.passive
                impact *= _MOMENTUM / passive
            harm = self.risk.harm(rollout.paths[1:], rollout.velocities, impact)
            rates += passive * self.temperament.caution * harm * self._on_the_way(rollout)
        if type(self.pilot.ground) is not OpenGround:
            gaps = self.pilot.ground.gaps(rollout.paths)
            rates += _SCRAPE * (-gaps).clip(min=0) + _CROWDING * (self.margin - gaps).clip(min=0)
            rates += _SPEEDING * (abs(rollout.velocities) - safe_speed(gaps)).clip(min=0) ** 2
        return interval * np.exp(-self.times / self.temperament.foresight) @ rates

    def effort(self, rollout: Rollout) -> ndarray:
        """(n,) The rest: delay, speeding, turning, the prior on swerves, and a change of mind."""
        temperament, top = self.temperament, self.pilot.max_speed
        delay = (rollout.left.mean(axis=0) + rollout.left[-1]) / (2 * top)
        kicks = temperament.whitening @ ((rollout.wishes - rollout.plain) / top).view(float)
        costs = self.urgency * temperament.haste * delay + temperament.poise * rollout.turning[0]
        costs += 0.5 * (kicks**2).sum(axis=0).reshape(-1, 2).sum(axis=1)
        costs += _SPEEDING * LEG * (rollout.excess**2).sum(axis=0)
        if self.last_wish is not None:
            jolt = abs(rollout.wishes[0] - self.last_wish) / top
            costs += temperament.steadiness / self.period * jolt**2
        return costs

    def _on_the_way(self, rollout: Rollout) -> ndarray | bool:
        """(steps, n) Whether each point comes before the robot has arrived and could step aside.

        If later passers-by counted, it would circle a goal in a busy spot instead of taking it.
        """
        pilot, times = self.pilot, self.times[:, None]
        if pilot.drive.inertial or pilot.arrived:
            return True
        there = abs(rollout.paths[1:] - pilot.goal) <= pilot.tolerance
        return times <= np.where(there, times, np.inf).min(axis=0) + _STEPPING_ASIDE


def wall_margin(temperament: Temperament, pilot: Pilot, position: complex) -> float:
    """The metres to keep from walls: less than the temperament's if the way ahead is narrow."""
    narrowest = np.min(pilot.ground.way(np.array([position])).narrowest)
    margin = min(temperament.margin, _MARGIN_SHARE * float(narrowest))
    # Otherwise the margin would push a robot out of a doorway, into whoever is there.
    return min(margin, max(pilot.ground.gap(position), _LEAST_MARGIN * margin))
