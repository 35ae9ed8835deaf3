"""Predicting everyone's next position at every step of a scene, as the entropy metric asks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import Windows, cut_windows
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout

LONGEST = 100  # steps of the past that are read, and of the future that the potential sees
_HORIZON = 12  # steps that the potential sees when no goal says where a path ends
_ROWS = 2000  # forecast at a time


@dataclass(frozen=True)
class OneStep:
    """What the predictor is told besides the past.

    goals: each track's true last point and its time.
    absolute_clock: the scene's own time; otherwise now is 0. The paper's linear kernel can tell.
    """

    goals: bool = False
    absolute_clock: bool = False

    def cases(self, scenes: Sequence[Scene], dt: float) -> Windows:
        """Everyone present at each step, with their whole past and next position."""
        longest = max(np.diff(scene.offsets).max() for scene in scenes)
        return cut_windows(scenes, dt, int(np.clip(longest, 2, LONGEST)), horizon=1)

    def errors(
        self,
        model: Forecaster,
        cases: Windows,
        readout: Readout | None = None,
        repeats: int = 1,
        seed: int = 0,
    ) -> Tensor:
        """Truth minus prediction (repeats, rows with a next position, 2)."""
        if readout is None:
            guess = torch.empty(1, len(cases), 2, dtype=torch.float64)
            for rows, forecast in self._forecasts(model, cases, np.ones(len(cases), int)):
                guess[0, rows] = forecast.mean[:, 0]
        else:
            generator = torch.Generator().manual_seed(seed)
            parts = (cases.select(rows) for rows in _whole_windows(cases))
            guess = torch.cat(
                [self._read_out(model, p, readout, repeats, generator) for p in parts], 1
            )
        truth = torch.from_numpy(cases.future[:, 0])
        return (truth - guess)[:, ~truth[:, 0].isnan()]

    def forecast(self, model: Forecaster, cases: Windows, horizon: int, seed: int = 0) -> Forecast:
        """The forecast for `cases`, from what this protocol reveals."""
        history = cases.history[:, -_ages(cases).max() :]
        times = cases.dt * np.arange(1 - history.shape[1], 1)
        walking = np.where(cases.goal_time > cases.dt / 2, 1.0, np.nan)
        return model.forecast(
            history,
            cases.dt,
            horizon,
            times=cases.now[:, None] + times if self.absolute_clock else None,
            groups=cases.window,
            goals=cases.goal * walking[:, None] if self.goals else None,
            goal_times=cases.goal_time * walking if self.goals else None,
            seed=seed,
        )

    def horizons(self, cases: Windows) -> np.ndarray:
        """(rows,) How many steps each person's sampled paths have."""
        if not self.goals:
            return np.full(len(cases), _HORIZON)
        return (cases.goal_time / cases.dt).round().astype(int).clip(max=LONGEST)

    def _forecasts(
        self, model: Forecaster, cases: Windows, horizons: np.ndarray, seed: int = 0
    ) -> Iterator[tuple[np.ndarray, Forecast]]:
        """Forecasts for batches of rows. The paper's GP sees people alone, so sizes can be matched."""
        if model.network is None:
            sizes = np.ceil(np.sqrt([_ages(cases), horizons]) / 1.0).astype(int)
            keys = sizes[0] * LONGEST + sizes[1]
            batches = [np.flatnonzero(keys == key) for key in np.unique(keys)]
            batches = [
                part for rows in batches for part in np.array_split(rows, len(rows) // 500 + 1)
            ]
        else:
            batches = list(_whole_windows(cases))
        for index, rows in enumerate(batches):
            horizon = max(int(horizons[rows].max()), 1)
            yield rows, self.forecast(model, cases.select(rows), horizon, seed + index)

    def _read_out(
        self,
        model: Forecaster,
        cases: Windows,
        readout: Readout,
        repeats: int,
        generator: torch.Generator,
    ) -> Tensor:
        horizons = self.horizons(cases)
        draws = readout.samples * repeats
        seed = int(torch.randint(2**31, (), generator=generator))
        firsts = torch.empty(len(cases), 2, draws)
        points, owners, steps = [], [], []
        for rows, forecast in self._forecasts(model, cases, horizons, seed):
            paths = forecast.sample(draws).permute(1, 2, 3, 0).float()
            owner, step = np.nonzero(np.arange(paths.shape[1]) < horizons[rows, None])
            firsts[rows] = paths[:, 0]
            points.append(paths[owner, step])
            owners.append(rows[owner])
            steps.append(step)
        crowd = torch.from_numpy(cases.window[np.concatenate(owners)])
        logs = readout.log_potential_of(
            torch.cat(points),
            crowd,
            torch.from_numpy(np.concatenate(steps)),
            len(cases.offsets) - 1,
        )
        weights = readout.shares(logs.T.reshape(readout.samples, repeats, -1), generator)[
            ..., cases.window
        ]
        return torch.einsum("sra,adsr->rad", weights, firsts.unflatten(-1, (-1, repeats))).double()


def _ages(cases: Windows) -> np.ndarray:
    """(rows,) How many steps back each history reaches."""
    return cases.history.shape[1] - (~np.isnan(cases.history[..., 0])).argmax(axis=1)


def _whole_windows(cases: Windows) -> list[np.ndarray]:
    """The rows, in batches that split no window."""
    batch = cases.offsets[cases.window] // _ROWS
    return np.split(np.arange(len(cases)), np.flatnonzero(np.diff(batch)) + 1)
