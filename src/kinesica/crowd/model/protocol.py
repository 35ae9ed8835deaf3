"""What counts as a forecaster, and the adapter through which everything here calls one."""

import copy
import inspect
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, Protocol

import numpy as np
import torch
from numpy import ndarray
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import STANDARD_STEP, Scene
from kinesica.crowd.data.windows import Windows
from kinesica.crowd.model.conversion import Duration, as_array, duration
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.history import evenly_spaced
from kinesica.crowd.model.trainable import TrainableForecaster

log = logging.getLogger(__name__)

STANDARD_MEMORY = 8  # steps of history, as in the public benchmarks
BATCH_ROWS = 1000  # people forecast in one call, which bounds the memory
_LONGEST_STEP = 3600.0  # seconds; a longer one was meant in another unit


class Forecaster(Protocol):
    """Anything with this one method can be scored, run live and drive the planner.

    Its method may have further arguments, each with a default. With `times` it gets the sightings
    as they were made, with NaN for gaps; `times` is None if they are `dt` apart. With `groups` it
    gets many crowds in one call. It may also take `goals` with `goal_times`, `destinations`,
    `noise` and `seed`. `MixtureForecaster.forecast` defines each.

    It may also state its `unit` of length, which is then enforced, and that it reads `memory`
    steps of the past, `step` seconds apart (by default 8 of 0.4 s).
    """

    def forecast(self, history: ndarray, dt: float, horizon: int) -> ArrayLike | Forecast:
        """Forecast one crowd.

        Args:
            history: Positions (agents, steps, 2), without NaN. The last of at least two steps is
                now. Gaps are bridged by straight lines, a short track is extended backwards at
                its mean velocity, and someone seen only once stands still.
            dt: The seconds between steps, of both the history and the forecast.
            horizon: How many steps to forecast.

        Returns:
            Paths (agents, horizon, 2), equally likely samples (samples, agents, horizon, 2) or a
            `Forecast`. Arrays may be NumPy's or torch's.
        """


@dataclass(frozen=True)
class Samples:
    """A forecast that came as an array. It reads like a `Forecast`, but has no density.

    Attributes:
        paths: (samples, agents, horizon, 2). A single path counts as one sample.
        times: (horizon,), the seconds from now to each step.
    """

    paths: Tensor
    times: Tensor

    def __len__(self) -> int:
        return self.paths.shape[1]

    def __getitem__(self, agents: Any) -> "Samples":
        """The forecast for some of the agents, chosen by index, slice or mask."""
        return Samples(self.paths[:, torch.arange(len(self))[agents].reshape(-1)], self.times)

    @property
    def mean(self) -> Tensor:
        """The samples' mean (agents, horizon, 2), which also serves as the best single `path`."""
        return self.paths.mean(0)

    path = mean

    def sample(self, n: int) -> Tensor:
        """The first `n` samples (n, agents, horizon, 2)."""
        if n > len(self.paths):
            raise InputError(f"{n} samples are needed, but the forecaster gave {len(self.paths)}.")
        return self.paths[:n]

    representatives = sample


class CheckedForecaster:
    """Calls any `Forecaster` with what it can take, and checks what it returns.

    Args:
        model: The forecaster.
        steps: How many steps of history it gets, unless it takes `times`. By default its `memory`.
    """

    def __init__(self, model: Forecaster, steps: int | None = None) -> None:
        self.model: Any = model
        self.name = type(model).__name__
        try:
            signature = inspect.signature(model.forecast)
            signature.bind("history", "dt", "horizon")
        except (AttributeError, TypeError):
            raise InputError(
                "model must be an object that can be called as model.forecast(history, dt, "
                f"horizon), such as kinesica.load('pedestrians'); this {self.name} is not."
            ) from None
        self.options = frozenset(list(signature.parameters)[3:])
        self.step = _stated(model, "step", STANDARD_STEP)
        self.memory = math.ceil(_stated(model, "memory", STANDARD_MEMORY))
        self.steps = max(steps or self.memory, 2)

    def require(self, *options: str) -> None:
        """Refuse a forecaster that does not take all of these `options`."""
        if missing := [option for option in options if option not in self.options]:
            raise InputError(f"{self.name}.forecast takes no {missing[0]}, so it cannot use them.")

    def require_unit(self, unit: str) -> None:
        """Refuse a forecaster that states another unit of length."""
        if (own := getattr(self.model, "unit", unit)) != unit:
            raise InputError(f"{self.name} works in {own}, but these positions are in {unit}.")

    def warn_if_trained_on(self, scenes: Sequence[Scene]) -> None:
        """Log a warning if the forecaster knows any of `scenes` from its training."""
        if not isinstance(self.model, TrainableForecaster):
            return
        how = "trained on or adapted to" if getattr(self.model, "site", None) else "trained on"
        for scene in scenes:
            if share := self.model.trained_on(scene):
                amount = f"about {share:.0%}" if share >= 0.01 else "under 1%"
                known = f"This {self.name} was {how} people in {scene.name} ({amount})"
                log.warning("%s, so its scores there flatter it.", known)

    def batches(self, windows: Windows, rows: int = BATCH_ROWS) -> Iterator[Windows]:
        """`windows` in parts for one call each: one crowd, or about `rows` if it takes `groups`."""
        starts = windows.offsets[:-1]
        if "groups" in self.options:
            starts = starts[np.unique(starts // rows, return_index=True)[1]]
        return (windows.select(slice(*span)) for span in pairwise([*starts, len(windows)]))

    def forecast(
        self,
        history: ndarray,
        dt: float,
        horizon: int,
        *,
        times: ndarray | None = None,
        groups: ndarray | None = None,
        seed: int = 0,
        **hints: Any,
    ) -> Forecast | Samples:
        """The forecast for one of `batches`, from the arguments of `MixtureForecaster.forecast`.

        `hints` are goals and destinations, and are refused if the forecaster cannot use them.
        """
        self.require(*hints)
        offered = {"times": times, "groups": groups, "seed": seed}
        options = hints | {name: offered[name] for name in self.options & offered.keys()}
        shape, ahead = (len(history), horizon, 2), dt * torch.arange(1, horizon + 1).double()
        if "times" not in self.options:
            if not len(history):
                return Samples(torch.zeros(1, *shape, dtype=torch.float64), ahead)
            history = evenly_spaced(history, None if times is None else times / dt, self.steps)
        # Copies, so that a forecaster that works in place spoils nothing for the next one.
        answer = self.model.forecast(history.copy(), dt, horizon, **copy.deepcopy(options))

        name = f"The result of {self.name}.forecast"
        if isinstance(answer, Forecast):
            if len(answer) != len(history) or not torch.equal(answer.times, ahead):
                raise InputError(f"{name} is for other agents or times than were asked for.")
            if answer.mean.isnan().any():
                raise InputError(f"{name} holds NaN.")
            return answer
        paths = as_array(answer, name, shape, ("samples", *shape))
        paths = paths[None] if paths.ndim == 3 else paths
        if paths.isnan().any() or not len(paths):
            raise InputError(f"{name} must give every agent a position at every step, without NaN.")
        return Samples(paths, ahead)


def site_map(model: object) -> ndarray | None:
    """The map of the site that `model` was adapted to, if that site's tracks came in degrees."""
    return getattr(getattr(model, "site", None), "map", None)


def _stated(model: Forecaster, name: str, default: float) -> float:
    """A model's attribute, if it is a positive number: its `step` could be a method instead."""
    value = getattr(model, name, None)
    return float(value) if isinstance(value, Real) and float(value) > 0 else default


def time_step(dt: Duration) -> float:
    """`dt` in seconds, if it can be the step of a forecast."""
    return duration(dt, "dt", most=_LONGEST_STEP)
