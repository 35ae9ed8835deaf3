"""The arguments of a forecast, checked and put on the model's clock."""

import secrets
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.arguments import LARGEST_SEED, random_seed, whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.model.conversion import (
    Duration,
    as_array,
    as_covariances,
    as_labels,
    as_ndarray,
    as_seconds,
    duration,
)
from kinesica.crowd.model.history import recent_past

MOST_TICKS = 1e5  # further from zero, rounding in a linear kernel outweighs a GP's noise
MOST_STEPS = 5000  # of a forecast; the memory for drawing paths grows as their square
_PACE_TICKS = 3  # over which someone's pace toward a goal is measured


@dataclass(frozen=True)
class Query:
    """What a forecast is asked for."""

    positions: Tensor  # (agents, steps, 2) NaN where unseen
    times: Tensor  # (agents, steps) in ticks; they rise, and the last is now
    groups: Tensor  # (agents,) only agents with the same number see each other
    ahead: Tensor  # (horizon,) the seconds from now to each step of the forecast
    goals: ndarray | None  # (agents, 3) a place and the ticks until arrival, NaN where unknown
    seed: int
    covariances: ndarray | None  # (agents, steps, 2, 2) of the positions, if they were given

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
        ticks = _times(times, dt, agents, steps) / step
        labels = np.zeros(agents, int) if groups is None else as_labels(groups, "groups", agents)
        aims = None
        if goals is not None:
            aims = np.c_[as_ndarray(goals, "goals", (agents, 2)), np.full(agents, np.nan)]
        if goal_times is not None:
            if aims is None:
                raise ArgumentError("goal_times", "needs goals.")
            waits = _seconds_from_now(goal_times, times, agents)
            waits[np.isnan(aims[:, :2]).any(-1)] = np.nan
            if (waits < 0).any() or (waits > MOST_TICKS * step).any():
                raise ArgumentError(
                    "goal_times", f"count from now, and cannot be negative or over {longest}."
                )
            aims[:, 2] = waits / step
        seed = secrets.randbelow(LARGEST_SEED) if seed is None else random_seed(seed)
        covariances = None if noise is None else _covariances(noise, positions)
        arrays = positions, ticks, labels, dt * np.arange(1.0, horizon + 1)
        seen, clock, crowds, ahead = map(torch.from_numpy, arrays)
        return cls(seen, clock, crowds, ahead, aims, seed, covariances)

    def timed_goals(self, usual_speed: float, length: float = 1.0) -> ndarray:
        """Each agent's goal and the ticks until arrival (agents, 3), all NaN if there is none.

        Without a time, people keep their pace. Those at under half the `usual_speed`, a distance
        for each tick, set off at that speed. Places come in units of `length`.
        """
        if self.goals is None:
            return np.zeros((self.groups.shape[0], 3)) + np.nan
        past, _, lag, _ = recent_past(self.positions.numpy(), self.times.numpy(), _PACE_TICKS + 1)
        places, arrival = self.goals[:, :2], self.goals[:, 2]
        speed = np.linalg.norm(past[:, -1] - past[:, 0], axis=-1) / _PACE_TICKS
        speed = np.where(speed < usual_speed / 2, usual_speed, speed)
        with np.errstate(all="ignore"):  # where the speed is zero
            walking = (np.linalg.norm(places - past[:, -1], axis=-1) / speed - lag).round()
        walking = np.nan_to_num(walking, nan=1.0).clip(1.0, MOST_TICKS)
        known = np.column_stack([places / length, np.where(np.isnan(arrival), walking, arrival)])
        return np.where(np.isfinite(known).all(-1, keepdims=True), known, np.nan)


def _positions(history: ArrayLike) -> ndarray:
    positions = as_ndarray(history, "history", ("agents", "steps", 2))
    if not positions.shape[1]:
        raise InputError("history needs at least one step, even with nobody in it.")
    if np.count_nonzero(gaps := np.isnan(positions)):
        unseen = gaps[..., 0] | gaps[..., 1]
        for agent in np.flatnonzero(unseen.all(-1)):
            raise InputError(f"history has no position for agent {agent}: leave that row out.")
        positions[unseen] = np.nan
    return positions


def _covariances(noise: ArrayLike, positions: ndarray) -> ndarray:
    agents, steps, _ = positions.shape
    given = as_array(noise, "noise", (), (agents,), (agents, steps), (agents, steps, 2, 2))
    covariances = as_covariances(given, deviations=given.ndim < 4)
    covariances = covariances[:, None] if given.ndim == 1 else covariances
    return np.where(np.isnan(positions)[..., None], 0.0, covariances.numpy())


def _times(times: ArrayLike | None, dt: float, agents: int, steps: int) -> ndarray:
    if times is None:
        return (dt * np.arange(1.0 - steps, 1))[None].repeat(agents, 0)
    seconds, dated = as_seconds(times, "times")
    stamps = np.full((agents, steps), as_ndarray(seconds, "times", (steps,), (agents, steps)))
    if np.isnan(stamps).any() or (stamps[:, 1:] <= stamps[:, :-1]).any():
        raise InputError("times must rise from each step of history to the next.")
    return stamps - stamps[:, -1:] if dated else stamps  # a calendar's origin means nothing here


def _seconds_from_now(goal_times: ArrayLike, times: ArrayLike | None, agents: int) -> ndarray:
    seconds, dated = as_seconds(goal_times, "goal_times")
    waits = as_ndarray(seconds, "goal_times", (agents,))
    if not dated:
        return waits
    clock, dated = as_seconds(times, "times")
    if not dated:
        raise ArgumentError("goal_times", "can be datetimes only if times are: give timedeltas.")
    return waits - clock[..., -1]
