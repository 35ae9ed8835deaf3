"""The ETH/UCY benchmark's measures of a forecaster, beside two baselines that learn nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy import ndarray

from kinesica.base.errors import InputError, unknown, whole
from kinesica.base.progress import track
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import Windows, cut_windows
from kinesica.crowd.evaluation.report import Report
from kinesica.crowd.evaluation.scores import (
    collisions,
    displacement_errors,
    jointly_best,
    kde_nll,
    sampled_misses,
)
from kinesica.crowd.fitting.destinations import learn_destinations
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.simulation.baselines import TURN_SPREAD, constant_velocity, social_force
from kinesica.crowd.simulation.social_force import SocialForce

GOALS = ("unknown", "known", "destinations")
_ROWS = 1000  # people forecast in one call

Scores = dict[str, ndarray]  # each (cases,), with NaN where a measure leaves the case out


@dataclass(frozen=True)
class Displacement:
    """Scores everyone seen for `observed` steps and the `horizon` after them, in every window.

    `best_of` paths are offered for the min_ade and min_fde, and `kde_samples` for the kde_nll,
    which 0 leaves out. Best paths that come within `collision_distance` metres collide.
    """

    split: str = "test"
    observed: int = 8
    horizon: int = 12
    best_of: int = 20
    kde_samples: int = 2000
    collision_distance: float = 0.2
    goals: str = "unknown"

    def __post_init__(self) -> None:
        for name in ("observed", "horizon", "best_of"):
            whole(getattr(self, name), f"evaluation.{name}")
        if self.kde_samples and whole(self.kde_samples, "evaluation.kde_samples") < 3:
            raise InputError("evaluation.kde_samples must be at least 3, or 0 to leave it out.")
        if self.goals not in GOALS:
            raise unknown("evaluation.goals", self.goals, GOALS)

    def __call__(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None = None, seed: int = 0
    ) -> Report:
        if dataset.unit != "m":
            raise InputError("evaluation=displacement works in metres: set unit=m.")
        random, tables = np.random.default_rng(seed), []
        for batch, hints in track(list(self._batches(dataset)), "Scoring forecasts"):
            draw = int(random.integers(2**31))
            forecast = model.forecast(
                batch.history, batch.dt, self.horizon, groups=batch.window, seed=draw, **hints
            )
            scores = self._score_model(forecast, batch, readout)
            tables.append(pd.DataFrame(scores | self._score_baselines(batch, random)))
        if not tables:
            raise InputError(
                f"Nobody in the {self.split} data is seen for {self.observed + self.horizon} steps "
                "in a row: lower evaluation.observed or evaluation.horizon."
            )
        table = pd.concat(tables)
        return Report({**table.astype(float).mean().dropna().to_dict(), "cases": len(table)})

    def _batches(self, dataset: Dataset) -> Iterator[tuple[Windows, dict[str, Any]]]:
        """Whole windows that hold a case, about `_ROWS` rows at a time, and the goals' hints."""
        for scene in dataset.scenes(self.split):
            windows = cut_windows([scene], dataset.dt, self.observed, self.horizon)
            windows = windows.around(windows.complete)
            hints = (
                {"destinations": _destinations(scene, dataset)}
                if self.goals == "destinations"
                else {}
            )
            for start, stop in pairwise(
                np.unique([*windows.offsets[windows.window[::_ROWS]], len(windows)])
            ):
                batch = windows.select(slice(start, stop))
                if self.goals == "known":
                    hints = {"goals": batch.goal, "goal_times": batch.goal_time}
                yield batch, hints

    def _score_model(self, forecast: Forecast, batch: Windows, readout: Readout | None) -> Scores:
        path = forecast.path
        if readout is not None:
            generator = torch.Generator().manual_seed(forecast.seed)
            path = readout(forecast.sample(readout.samples), torch.tensor(batch.window), generator)
        forecast, cases = forecast[batch.complete], batch.select(batch.complete)
        chosen = displacement_errors(forecast.representatives(self.best_of).numpy(), cases.future)
        drawn = displacement_errors(forecast.sample(self.best_of).numpy(), cases.future)
        accompanied = np.bincount(cases.window)[cases.window, None] > 1
        return {
            **self._score_path(path.numpy(), batch),
            **_named("min_{}", chosen.min(axis=0)),
            **self._score_density(forecast, cases.future),
            **_named("min_{}/joint", jointly_best(chosen, cases.window)),
            **_named("min_{}/random", drawn.min(axis=0)),
            **_named("min_{}/random_joint", jointly_best(drawn, cases.window)),
            **_named("min_{}/two_or_more", np.where(accompanied, chosen.min(axis=0), np.nan)),
        }

    def _score_density(self, forecast: Forecast, truth: ndarray) -> Scores:
        levels = forecast.level(truth).numpy()
        scores = {f"coverage/{share}": (levels <= share / 100).mean(axis=1) for share in (50, 90)}
        if not self.kde_samples:
            return scores
        misses = sampled_misses(forecast, truth, self.kde_samples, forecast.seed)
        return {"kde_nll": torch.cat([kde_nll(part) for part in misses]).numpy(), **scores}

    def _score_baselines(self, batch: Windows, random: np.random.Generator) -> Scores:
        cases, dt = batch.select(batch.complete), batch.dt
        straight = constant_velocity(batch.history, dt, self.horizon)
        turns = random.normal(0, TURN_SPREAD, (self.best_of, len(cases)))
        fan = constant_velocity(cases.history, dt, self.horizon, turns)
        pushed = social_force(SocialForce(), batch.history, dt, self.horizon, batch.window)
        return {
            **self._score_path(straight, batch, "constant_velocity/"),
            **_named(
                "constant_velocity/min_{}", displacement_errors(fan, cases.future).min(axis=0)
            ),
            **self._score_path(pushed, batch, "social_force/"),
            "recorded/collision_rate": collisions(
                cases.future, cases.window, self.collision_distance
            ),
        }

    def _score_path(self, paths: ndarray, batch: Windows, prefix: str = "") -> Scores:
        paths, truth, window = (
            rows[batch.complete] for rows in (paths, batch.future, batch.window)
        )
        return {
            **_named(prefix + "{}", displacement_errors(paths, truth)),
            prefix + "collision_rate": collisions(paths, window, self.collision_distance),
        }


def _named(pattern: str, errors: ndarray) -> Scores:
    return {pattern.format("ade"): errors[:, 0], pattern.format("fde"): errors[:, 1]}


def _destinations(scene: Scene, dataset: Dataset) -> ndarray:
    """Those that come with `scene`, or else those of the training people in the same recording."""
    if scene.destinations is not None:
        return scene.destinations
    same_site = [other for other in dataset.train if other.name == scene.name]
    if not same_site:
        raise InputError(
            f"{scene.name} has no destinations, nor training tracks: set evaluation.goals=unknown."
        )
    return learn_destinations(same_site)
