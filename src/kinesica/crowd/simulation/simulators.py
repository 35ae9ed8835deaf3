"""What the crowd metrics can judge: anything that moves a crowd on by one step."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.arguments import flag, random_seed
from kinesica.base.errors import InputError
from kinesica.crowd.data.windows import Windows
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import BATCH_ROWS, CheckedForecaster, Forecaster, Samples
from kinesica.crowd.simulation.baselines import latest_state
from kinesica.crowd.simulation.social_force import SocialForce

OBSERVED = 24  # steps of the past that a simulator is shown
HORIZON = 12  # steps of the sampled paths that a read-out weighs

Simulator = Callable[[Windows], ArrayLike]
"""Gives everyone's position (rows, 2) one `dt` later, from their `history`, and their `goal` and
`goal_time` if it wishes. Only rows of one `window` meet, and the `future` is blank."""


@dataclass(frozen=True)
class ModelSimulator:
    """Moves everyone to a forecaster's expected next position.

    Args:
        model: The forecaster.
        readout: If given, it weighs sampled paths against collisions, in place of the plain mean.
        goals: Whether the forecaster is told where and when each track ends.
        absolute_clock: Whether it gets the scene's own times. Otherwise now is 0.
        seed: Fixes the samples.
    """

    model: Forecaster
    readout: Readout | None = None
    _: KW_ONLY
    goals: bool = False
    absolute_clock: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        random_seed(self.seed)
        forecaster = self.forecaster
        if flag(self.goals, "goals"):
            forecaster.require("goals", "goal_times")
        if flag(self.absolute_clock, "absolute_clock"):
            forecaster.require("times")

    @cached_property
    def forecaster(self) -> CheckedForecaster:
        return CheckedForecaster(self.model)

    def __call__(self, crowd: Windows) -> ndarray:
        # Each frame draws its own numbers, and the same ones whenever it is visited again.
        generator = torch.Generator().manual_seed(hash((self.seed, crowd.now[0].item())) % 2**31)
        return self.predict(crowd, 1, generator)[0].numpy()

    def predict(self, crowd: Windows, repeats: int, generator: torch.Generator) -> Tensor:
        """Everyone's next position (repeats, rows, 2). Without a read-out there is one repeat."""
        readout, repeats = self.readout, repeats if self.readout else 1
        parts = [torch.empty(repeats, 0, 2, dtype=torch.float64)]
        for batch in self.forecaster.batches(crowd, BATCH_ROWS // repeats + 1):
            seed = int(torch.randint(2**31, (), generator=generator))
            forecast = self.forecast(batch, HORIZON if readout else 1, seed)
            if readout is None:
                parts.append(forecast.mean[None, :, 0])
                continue
            paths = forecast.sample(readout.samples * repeats).unflatten(0, (-1, repeats))
            underway = paths * self.underway(batch, HORIZON)
            shares = readout.weights(underway, torch.from_numpy(batch.window), generator)
            parts.append((shares[..., None] * paths[..., 0, :]).sum(0))
        return torch.cat(parts, 1)

    def forecast(self, batch: Windows, horizon: int, seed: int) -> Forecast | Samples:
        """The forecast for one of the forecaster's `batches`, from what it may be told."""
        self.forecaster.require_unit(batch.unit)
        times = batch.now[:, None] + batch.dt * np.arange(1 - batch.history.shape[1], 1)
        walking = np.where(batch.goal_time > batch.dt / 2, 1.0, np.nan)
        goals = {"goals": batch.goal * walking[:, None], "goal_times": batch.goal_time * walking}
        return self.forecaster.forecast(
            batch.history,
            batch.dt,
            horizon,
            times=times if self.absolute_clock else None,
            groups=batch.window,
            seed=seed,
            **(goals if self.goals else {}),
        )

    def underway(self, crowd: Windows, horizon: int) -> Tensor:
        """A mask (rows, horizon, 1) for paths: 1, or NaN once a person is known to have arrived."""
        arrival = crowd.goal_time / crowd.dt if self.goals else np.full(len(crowd), np.inf)
        ahead = np.arange(horizon) + 0.5
        return torch.from_numpy(np.where(ahead < arrival[:, None], 1, np.nan)[..., None])


@dataclass(frozen=True)
class SocialForceSimulator:
    """Moves everyone by the social force model, in metres.

    Args:
        forces: The model's constants.
        goals: Whether people want to reach their goals on time, where those are revealed.
            Otherwise they want to keep their velocity.
    """

    forces: SocialForce = field(default_factory=SocialForce)
    goals: bool = True

    def __post_init__(self) -> None:
        flag(self.goals, "goals")

    def __call__(self, crowd: Windows) -> ndarray:
        if crowd.unit != "m":
            raise InputError(f"Social force works in m, but these positions are in {crowd.unit}.")
        position, velocity = latest_state(crowd.history, crowd.dt)
        on_time = (crowd.goal - position) / np.maximum(crowd.goal_time, crowd.dt)[:, None]
        desired = np.where(self.goals & np.isfinite(on_time), on_time, velocity)
        return self.forces.step(position, velocity, desired, crowd.dt, crowd.window)[0]
