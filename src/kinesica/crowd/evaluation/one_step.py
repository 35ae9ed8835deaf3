"""Predicting everyone's next position at every step of a scene, as the entropy metric asks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import UNBROKEN, Windows, cut_windows
from kinesica.crowd.evaluation.replay import Replay
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout

Spans = Sequence[tuple[float, float]]
_Sampling = tuple[Readout | None, int, torch.Generator]  # read-out, repeats, randomness
ALWAYS = ((-np.inf, np.inf),)
OBSERVED, HORIZON = 24, 12  # steps of a window: of its past, and of its sampled paths
_ROWS = 1000  # forecast at a time


class Errors(NamedTuple):
    """Truth minus prediction (repeats, n, 2), and when each prediction was made (n,)."""

    values: Tensor
    now: np.ndarray


@dataclass(frozen=True)
class OneStep:
    """What the predictor is told besides the past.

    goals: each track's true last point and its time.
    absolute_clock: the scene's own time, where otherwise now is 0. Only the paper's GP can tell.
    """

    goals: bool = False
    absolute_clock: bool = False

    def errors(
        self,
        model: Forecaster,
        scenes: Sequence[Scene],
        spans: Spans = ALWAYS,
        readout: Readout | None = None,
        repeats: int = 1,
        seed: int = 0,
    ) -> Errors:
        """The errors for everyone who has a next position, at the moments within `spans`."""
        replays = self.absolute_clock and model.network is None
        measure = self._replayed if replays else self._windowed
        sampling = readout, repeats, torch.Generator().manual_seed(seed)
        parts = [measure(model, scene, spans, sampling) for scene in scenes]
        values, now = zip(*parts, strict=True)
        return Errors(torch.cat(values, 1), np.concatenate(now))

    def predict(
        self,
        model: Forecaster,
        cases: Windows,
        readout: Readout | None = None,
        repeats: int = 1,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Everyone's next position (repeats, rows, 2). Without a read-out, one repeat is exact."""
        guess = torch.empty(repeats if readout else 1, len(cases), 2, dtype=torch.float64)
        batch = cases.offsets[cases.window] // (_ROWS // len(guess) + 1)
        for start, count in zip(*np.unique(batch, True, return_counts=True)[1:], strict=True):
            rows = slice(start, start + count)
            part, seed = cases.select(rows), int(torch.randint(2**31, (), generator=generator))
            forecast = self.forecast(model, part, HORIZON if readout else 1, seed)
            if readout is None:
                guess[0, rows] = forecast.mean[:, 0]
                continue
            paths = forecast.sample(readout.samples * repeats).unflatten(0, (-1, repeats))
            underway = paths * self.underway(part, HORIZON)
            shares = readout.weights(underway, torch.from_numpy(part.window), generator)
            guess[:, rows] = (shares[..., None] * paths[..., 0, :]).sum(0)
        return guess

    def forecast(self, model: Forecaster, cases: Windows, horizon: int, seed: int = 0) -> Forecast:
        """The forecast for `cases`, from what this protocol reveals."""
        times = cases.dt * np.arange(1 - cases.history.shape[1], 1)
        walking = np.where(cases.goal_time > cases.dt / 2, 1.0, np.nan)
        return model.forecast(
            cases.history,
            cases.dt,
            horizon,
            times=cases.now[:, None] + times if self.absolute_clock else None,
            groups=cases.window,
            goals=cases.goal * walking[:, None] if self.goals else None,
            goal_times=cases.goal_time * walking if self.goals else None,
            seed=seed,
        )

    def underway(self, cases: Windows, horizon: int) -> Tensor:
        """(rows, horizon, 1) 1, or NaN once a person is known to have arrived."""
        arrival = cases.goal_time / cases.dt if self.goals else np.full(len(cases), np.inf)
        ahead = np.arange(horizon) + 0.5
        return torch.from_numpy(np.where(ahead < arrival[:, None], 1, np.nan)[..., None])

    def _windowed(
        self, model: Forecaster, scene: Scene, spans: Spans, sampling: _Sampling
    ) -> Errors:
        cases = cut_windows([scene], scene.dt, OBSERVED, horizon=1)
        cases = cases.select(np.max(within(cases.now, spans), axis=0))
        guess = self.predict(model, cases, *sampling)
        seen = ~np.isnan(cases.future[:, 0, 0])
        return Errors((torch.from_numpy(cases.future[:, 0]) - guess)[:, seen], cases.now[seen])

    def _replayed(
        self, model: Forecaster, scene: Scene, spans: Spans, sampling: _Sampling
    ) -> Errors:
        readout, repeats, generator = sampling
        replay = Replay.of(model, scene, self.goals)
        continued = np.diff(scene.person, append=-1) == 0
        rows = np.flatnonzero(continued & within(scene.time, spans).any(axis=0))
        if readout is None:
            guess = replay.next_means()[None, rows]
        else:
            guess = replay.read_out(rows, readout, repeats, generator)
        errors = torch.from_numpy(scene.position[rows + 1]) - guess
        one_step = scene.time[rows + 1] - scene.time[rows] < UNBROKEN * scene.dt
        return Errors(errors[:, one_step], scene.time[rows[one_step]])


def within(times: np.ndarray, spans: Spans) -> np.ndarray:
    """(spans, times) Whether each time is in each half-open span."""
    start, stop = np.transpose(spans)[..., None]
    return (start <= times) & (times < stop)
