"""The arguments of a forecast, checked and put on the model's clock."""

import secrets
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.arguments import LARGEST_SEED, random_seed, whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.model.conversion import Duration, as_array, as_covariances, as_seconds, duration
from kinesica.crowd.model.history import recent_past

MOST_TICKS = 1e5  # further from zero, rounding in a linear kernel outweighs a GP's noise
MOST_STEPS = 5000  # of a forecast, whose memory grows as their square
_PACE_TICKS = 3  # over which someone's pace toward a goal is measured


@dataclass(frozen=True)
class Query:
    """What a forecast is asked for."""

    positions: Tensor  # (agents, steps, 2) NaN where unseen
    times: Tensor  # (agents, steps) in ticks; they rise, and the last is now
    groups: Tensor  # (agents,) only agents with the same number see each other
    ahead: Tensor  # (horizon,) the seconds from now to each step of the forecast
    goals: Tensor  # (agents, 2) NaN where unknown
    goal_ticks: Tensor  # (agents,) from now until arrival, NaN where unknown
    seed: int
    covariances: Tensor | None  # (agents, steps, 2, 2) of the positions, if they were given

    @classmethod
    def of(
        cls,
        history: ArrayLike,
        dt: Duration,
        horizon: int,
        times: ArrayLike | None,
        groups: ArrayLike | None,
        goals: ArrayLike | None,
        goal_times: ArrayLike | None,
        seed: int | None,
        step: float,
        noise: ArrayLike | None = None,
    ) -> Self:
        """The arguments of `MixtureForecaster.forecast`, for ticks of `step` seconds."""
        dt, horizon = duration(dt, "dt"), whole_number(horizon, "horizon", most=MOST_STEPS)
        longest = f"{MOST_TICKS * step:g} s, the longest that the model can span"
        if dt * horizon > MOST_TICKS * step:
            raise ArgumentError("dt", f"is in seconds, and {horizon} × {dt:g} is over {longest}.")
        positions = _positions(history)
        agents, steps, _ = positions.shape
        stamps, labels = _times(times, dt, agents, steps), torch.zeros(agents, dtype=torch.long)
        if groups is not None:
            labels = as_array(groups, "groups", (agents,)).unique(return_inverse=True)[1]
        places, waits = (stamps.new_full(size, torch.nan) for size in ((agents, 2), (agents,)))
        if goals is not None:
            places = as_array(goals, "goals", (agents, 2))
        if goal_times is not None:
            if goals is None:
                raise ArgumentError("goal_times", "needs goals.")
            waits = _seconds_from_now(goal_times, times, agents)
            waits = waits.masked_fill(places.isnan().any(-1), torch.nan)
            if (waits < 0).any() or (waits > MOST_TICKS * step).any():
                raise ArgumentError(
                    "goal_times", f"count from now, and cannot be negative or over {longest}."
                )
        ahead = dt * torch.arange(1, horizon + 1, dtype=torch.float64)
        seed = secrets.randbelow(LARGEST_SEED) if seed is None else random_seed(seed)
        covariances = None if noise is None else _covariances(noise, positions)
        return cls(positions, stamps / step, labels, ahead, places, waits / step, seed, covariances)

    def timed_goals(self, usual_speed: float) -> Tensor:
        """Each agent's goal and the ticks until arrival (agents, 3), all NaN if there is none.

        Without a time, people keep their pace. Those at under half the `usual_speed`, a distance
        for each tick, set off at that speed.
        """
        arrival = self.goal_ticks
        if not self.goals.isnan().all():
            recent = recent_past(self.positions.numpy(), self.times.numpy(), _PACE_TICKS + 1)
            past, lag = torch.from_numpy(recent.points), torch.from_numpy(recent.lag)
            speed = (past[:, -1] - past[:, 0]).norm(dim=-1) / _PACE_TICKS
            speed = torch.where(speed < usual_speed / 2, usual_speed, speed)
            walking = ((self.goals - past[:, -1]).norm(dim=-1) / speed - lag).round()
            walking = walking.nan_to_num(1.0).clamp(1.0, MOST_TICKS)  # where the speed is zero
            arrival = torch.where(arrival.isnan(), walking, arrival)
        known = torch.cat([self.goals, arrival[:, None]], -1)
        return torch.where(known.isfinite().all(-1, keepdim=True), known, torch.nan)


def _positions(history: ArrayLike) -> Tensor:
    positions = as_array(history, "history", ("agents", "steps", 2))
    unseen = positions.isnan().any(-1)
    if unseen.all(-1).any():
        agent = int(unseen.all(-1).nonzero()[0])
        raise InputError(f"history has no position for agent {agent}: leave that row out.")
    if not positions.shape[1]:
        raise InputError("history needs at least one step, even with nobody in it.")
    return positions.masked_fill(unseen[..., None], torch.nan)


def _covariances(noise: ArrayLike, positions: Tensor) -> Tensor:
    agents, steps, _ = positions.shape
    given = as_array(noise, "noise", (), (agents,), (agents, steps), (agents, steps, 2, 2))
    covariances = as_covariances(given, deviations=given.ndim < 4)
    covariances = covariances[:, None] if given.ndim == 1 else covariances
    return covariances.where(~positions.isnan()[..., None], 0.0)


def _times(times: ArrayLike | None, dt: float, agents: int, steps: int) -> Tensor:
    if times is None:
        return dt * torch.arange(1 - steps, 1, dtype=torch.float64).expand(agents, steps)
    seconds, dated = as_seconds(times, "times")
    stamps = as_array(seconds, "times", (steps,), (agents, steps)).expand(agents, steps)
    if stamps.isnan().any() or (stamps.diff() <= 0).any():
        raise InputError("times must rise from each step of history to the next.")
    return stamps - stamps[:, -1:] if dated else stamps  # a calendar's origin means nothing here


def _seconds_from_now(goal_times: ArrayLike, times: ArrayLike | None, agents: int) -> Tensor:
    seconds, dated = as_seconds(goal_times, "goal_times")
    waits = as_array(seconds, "goal_times", (agents,))
    if not dated:
        return waits
    clock, dated = as_seconds(times, "times")
    if not dated:
        raise ArgumentError("goal_times", "can be datetimes only if times are: give timedeltas.")
    return waits - torch.from_numpy(np.asarray(clock[..., -1]))
