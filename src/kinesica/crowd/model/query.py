"""The arguments of a forecast, checked and put on the model's clock."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.arguments import whole_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.model.history import History, as_array, recent_past
from kinesica.crowd.model.seconds import Duration, as_seconds, duration

MOST_TICKS = 1e5  # further from zero, rounding in a linear kernel outweighs a GP's noise
MOST_STEPS = 5000  # of a forecast, whose memory grows as their square
_PACE_TICKS = 3  # over which someone's pace toward a goal is measured


@dataclass(frozen=True)
class Query:
    """What a forecast is asked for.

    Attributes:
        history: what has been seen, with its times in ticks.
        ahead: (horizon,), the seconds from now to each step of the forecast.
        goals: (agents, 2), NaN where unknown.
        goal_ticks: (agents,), the ticks from now until arrival, NaN where unknown.
    """

    history: History
    ahead: Tensor
    goals: Tensor
    goal_ticks: Tensor

    @classmethod
    def checked(
        cls,
        history: ArrayLike,
        dt: Duration,
        horizon: int,
        times: ArrayLike | None,
        groups: ArrayLike | None,
        goals: ArrayLike | None,
        goal_times: ArrayLike | None,
        step: float,
    ) -> "Query":
        """The arguments of `MixtureForecaster.forecast`, for ticks of `step` seconds."""
        dt, horizon = duration(dt, "dt"), whole_number(horizon, "horizon", most=MOST_STEPS)
        longest = f"{MOST_TICKS * step:g} s, the longest that the model can span"
        if dt * horizon > MOST_TICKS * step:
            raise ArgumentError("dt", f"is in seconds, and {horizon} × {dt:g} is over {longest}.")
        seen = History.checked(history, dt, times, groups)
        agents = len(seen.groups)
        places, waits = (seen.times.new_full(size, torch.nan) for size in ((agents, 2), (agents,)))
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
        return cls(
            History(seen.positions, seen.times / step, seen.groups), ahead, places, waits / step
        )

    def timed_goals(self, usual_speed: float) -> Tensor:
        """Each agent's goal and the ticks until arrival (agents, 3), all NaN if there is none.

        Without a time, people keep their pace. Those at under half the `usual_speed`, a distance
        for each tick, set off at that speed.
        """
        arrival = self.goal_ticks
        if not self.goals.isnan().all():
            past, _, lag = recent_past(self.history.positions, self.history.times, _PACE_TICKS + 1)
            speed = (past[:, -1] - past[:, 0]).norm(dim=-1) / _PACE_TICKS
            speed = torch.where(speed < usual_speed / 2, usual_speed, speed)
            walking = ((self.goals - past[:, -1]).norm(dim=-1) / speed - lag).round()
            walking = walking.nan_to_num(1.0).clamp(1.0, MOST_TICKS)  # where the speed is zero
            arrival = torch.where(arrival.isnan(), walking, arrival)
        known = torch.cat([self.goals, arrival[:, None]], -1)
        return torch.where(known.isfinite().all(-1, keepdim=True), known, torch.nan)


def _seconds_from_now(goal_times: ArrayLike, times: ArrayLike | None, agents: int) -> Tensor:
    seconds, kind = as_seconds(goal_times, "goal_times")
    waits = as_array(seconds, "goal_times", (agents,))
    if kind != "datetime":
        return waits
    clock = as_seconds(times, "times")
    if clock.kind != "datetime":
        raise ArgumentError("goal_times", "can be datetimes only if times are: give timedeltas.")
    return waits - torch.from_numpy(np.asarray(clock.values[..., -1]))
