"""The public benchmarks' measures of a forecaster, for a run and for `kinesica.evaluate`."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy import ndarray
from numpy.typing import ArrayLike

from kinesica.base.arguments import one_of, random_seed, real_number, whole_number
from kinesica.base.errors import ArgumentError, InputError, unknown
from kinesica.base.metrics import finite
from kinesica.base.progress import track
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.sampling import pooled_sample
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, as_scenes
from kinesica.crowd.data.windows import (
    Windows,
    moments_of,
    present_at,
    thin,
    unbroken_rows,
    windows_at,
)
from kinesica.crowd.evaluation.report import Evaluation, Report, announce_sample
from kinesica.crowd.fitting.destinations import learn_destinations
from kinesica.crowd.metrics.displacement import (
    collisions,
    displacement_errors,
    jointly_best,
    kde_nll,
    sampled_misses,
)
from kinesica.crowd.model.conversion import Duration
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import CheckedForecaster, Forecaster, Samples, time_step
from kinesica.crowd.model.query import MOST_STEPS
from kinesica.crowd.simulation.baselines import (
    ConstantVelocity,
    SampledConstantVelocity,
    SocialForceForecaster,
)
from kinesica.crowd.simulation.linear_filter import LinearFilter

log = logging.getLogger(__name__)

GOALS = {"unknown": (), "known": ("goals", "goal_times"), "destinations": ("destinations",)}
_PATH_METRICS = ("ade", "fde", "collision_rate")
_MANY_CASES = 100_000  # which take a minute or two
_PART_POINTS = 10_000_000  # in the windows that are held at a time
_SLACK = 0.01  # of a step, for the rounding of times

Scores = dict[str, ndarray]  # for each metric, a value for each case that it applies to


class Part(NamedTuple):
    """One scene's share of the cases, or some of a long scene's."""

    place: str  # among the scene's parts, for the progress bar
    windows: Windows
    hints: dict[str, Any]  # the destinations to be revealed
    to_error_unit: Callable[[ndarray], ndarray]  # from points in metres


@dataclass(frozen=True)
class Displacement(Evaluation):
    """Scores the cases. A case is a person who is seen at all the steps of a window.

    Args:
        split: The part of the data to score: "test" or "validation".
        observed: Steps that the forecaster sees.
        horizon: Steps that it forecasts.
        best_of: Paths that it may offer for `min_ade` and `min_fde`.
        kde_samples: Samples for `kde_nll`, which takes most of the time. 0 leaves it out.
        collision_distance: Metres between centres under which two paths collide.
        goals: "known" reveals where and when each track ends, "destinations" where people in
            the scene tend to go, and "unknown" nothing.
        most_cases: Of more cases than this, about this many are scored, at evenly spread moments.
            None scores all.
    """

    split: str = "test"
    observed: int = 8
    horizon: int = 12
    best_of: int = 20
    kde_samples: int = 2000
    collision_distance: float = 0.2
    goals: str = "unknown"
    most_cases: int | None = _MANY_CASES
    needs_metres = True

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.observed, "observed", most=MOST_STEPS)
        whole_number(self.horizon, "horizon", most=MOST_STEPS)
        whole_number(self.best_of, "best_of", most=1000)
        if self.kde_samples != 0:  # fewer than three points have no spread in two dimensions
            whole_number(self.kde_samples, "kde_samples", least=3, most=100_000)
        real_number(self.collision_distance, "collision_distance", above=0)
        one_of(self.goals, "goals", GOALS)
        if self.most_cases is not None:
            whole_number(self.most_cases, "most_cases")

    def check(self, model: Forecaster, dataset: Dataset, readout: Readout | None = None) -> None:
        super().check(model, dataset, readout)
        CheckedForecaster(model).require(*GOALS[self.goals])
        if next(self.parts(dataset), None) is None:
            raise InputError(
                f"Nobody is seen for {self.observed + self.horizon} steps of {dataset.dt:g} s in a "
                f"row in {self.scenes(dataset)[0].name}: lower observed or horizon."
            )

    def parts(self, dataset: Dataset) -> Iterator[Part]:
        """The windows that hold a scored case, with everyone who is present in them."""
        for scene, scored in zip(self.scenes(dataset), self._moments(dataset)[0], strict=True):
            pieces = self._pieces(scene, scored) if len(scored) else []
            for number, moments in enumerate(pieces, start=1):
                windows = windows_at(scene, moments, dataset.dt, self.observed, self.horizon)
                if windows.complete.any():
                    revealed = self.goals == "destinations"
                    hints = {"destinations": _destinations(scene, dataset)} if revealed else {}
                    convert = scene.to_pixels if dataset.error_unit == "px" else np.asarray
                    convert(scene.position[:1])  # refuses a scene without pixels before training
                    place = f", part {number} of {len(pieces)}" * (len(pieces) > 1)
                    yield Part(place, windows.around(windows.complete), hints, convert)

    def announce(self, dataset: Dataset) -> None:
        """Say so if only a sample of the cases is scored, or if scoring all will take long."""
        cases = self._moments(dataset)[1]
        if self.most_cases is not None and cases > self.most_cases:
            announce_sample("Displacement is", self.most_cases, cases)
        elif cases > _MANY_CASES:
            log.warning("Scoring %s cases may take long: most_cases takes a sample.", f"{cases:,}")

    def _moments(self, dataset: Dataset) -> tuple[list[ndarray], int]:
        """Each scene's moments to score, and about how many cases there are before any sampling."""
        moments, with_cases, cases = [], [], 0
        for scene in self.scenes(dataset):
            moments.append(own := moments_of(scene, dataset.dt))
            counts = self._count_cases(scene, own, dataset.dt)
            with_cases.append(own[counts > 0])
            cases += int(counts.sum())
        if self.most_cases is not None and cases > self.most_cases:
            return pooled_sample(with_cases, self.most_cases / cases), cases
        return moments, cases

    def _count_cases(self, scene: Scene, moments: ndarray, dt: float) -> ndarray:
        """(moments,) How many unbroken tracks reach over the window at each of `moments`."""
        first, last = unbroken_rows(scene)
        begin = scene.time[first] + (self.observed - 1 - _SLACK) * dt
        end = scene.time[last] - (self.horizon - _SLACK) * dt
        begin, end = np.sort(begin[begin < end]), np.sort(end[begin < end])
        return np.searchsorted(begin, moments) - np.searchsorted(end, moments)

    def _pieces(self, scene: Scene, moments: ndarray) -> list[ndarray]:
        """The `moments`, in pieces whose windows fit in memory."""
        rows = np.bincount(present_at(scene, moments)[0], minlength=len(moments)).cumsum()
        part = rows * (self.observed + self.horizon) // _PART_POINTS
        return np.split(moments, np.flatnonzero(np.diff(part)) + 1)

    def measure(
        self, model: Forecaster, parts: Iterable[Part], readout: Readout | None, seed: int
    ) -> dict[str, float]:
        """The mean over the cases in `parts` of each metric that `model`'s forecasts allow."""
        forecaster, rng = CheckedForecaster(model, self.observed), np.random.default_rng(seed)
        scores = []
        for place, windows, hints, convert in parts:
            for batch in track([*forecaster.batches(windows)], f"Scoring {forecaster.name}{place}"):
                known = {"goals": batch.goal, "goal_times": batch.goal_time}
                told = known if self.goals == "known" else hints
                draw = int(rng.integers(2**31))
                forecast = forecaster.forecast(
                    batch.history, batch.dt, self.horizon, groups=batch.window, seed=draw, **told
                )
                scores.append(self._score_forecast(forecast, batch, convert, readout, draw))
        shared = [name for name in scores[0] if all(name in each for each in scores)]
        columns = {name: np.concatenate([each[name] for each in scores]) for name in shared}
        means = {name: values.mean(dtype=float) for name, values in columns.items() if len(values)}
        return means | {"cases": len(columns["ade"])}

    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report:
        self.announce(dataset)
        metrics = self.measure(model, self.parts(dataset), readout, seed)
        self.warn_of_missing(type(model).__name__, metrics)

        blind = replace(self, goals="unknown", kde_samples=0)
        linear = LinearFilter(dataset.dt, max(self.observed, 2), self.horizon)
        if dataset.train:
            linear.fit(dataset.train)
        for name, baseline, reported in (
            ("linear_filter", linear, _PATH_METRICS),
            ("constant_velocity", ConstantVelocity(), _PATH_METRICS),
            ("constant_velocity", SampledConstantVelocity(self.best_of), ("min_ade", "min_fde")),
            ("social_force", SocialForceForecaster(), _PATH_METRICS),
        ):
            found = blind.measure(baseline, blind.parts(dataset), None, seed)
            metrics |= {f"{name}/{metric}": found[metric] for metric in reported}

        cases = (part.windows.select(part.windows.complete) for part in blind.parts(dataset))
        hits = [collisions(c.future, c.window, self.collision_distance) for c in cases]
        return Report(metrics | {"recorded/collision_rate": np.concatenate(hits).mean()})

    def warn_of_missing(self, name: str, metrics: Mapping[str, float]) -> None:
        """Say what the forecaster `name` would have to give for the metrics that it lacks."""
        needs = {
            "min_ade": f"min_ade and min_fde need {self.best_of} samples",
            **({"kde_nll": f"kde_nll needs {self.kde_samples}"} if self.kde_samples else {}),
            "coverage/90": "coverage needs a Forecast",
        }
        if lacking := [need for metric, need in needs.items() if metric not in metrics]:
            log.warning("Left out for %s: %s.", name, "; ".join(lacking))

    def _score_forecast(
        self,
        forecast: Forecast | Samples,
        batch: Windows,
        to_error_unit: Callable[[ndarray], ndarray],
        readout: Readout | None,
        seed: int,
    ) -> Scores:
        path = forecast.path
        if readout is not None:
            generator = torch.Generator().manual_seed(seed)
            path = readout(forecast.sample(readout.samples), torch.tensor(batch.window), generator)
        forecast, cases = forecast[batch.complete], batch.select(batch.complete)
        best, truth, window = path.numpy()[batch.complete], cases.future, cases.window

        def errors_of(paths: ArrayLike) -> ndarray:
            return displacement_errors(to_error_unit(np.asarray(paths)), to_error_unit(truth))

        scores = _named("{}", errors_of(best))
        scores["collision_rate"] = collisions(best, window, self.collision_distance)

        available = np.inf if isinstance(forecast, Forecast) else len(forecast.paths)
        if available >= self.best_of:
            errors = errors_of(forecast.representatives(self.best_of))
            least, accompanied = errors.min(axis=0), np.bincount(window)[window] > 1
            scores |= _named("min_{}", least)
            scores |= _named("min_{}/joint", jointly_best(errors, window))
            scores |= _named("min_{}/two_or_more", least[accompanied])
        if available >= self.kde_samples > 0:
            misses = sampled_misses(forecast, truth, self.kde_samples, seed)
            scores["kde_nll"] = torch.cat([kde_nll(part) for part in misses]).numpy()
        if isinstance(forecast, Forecast):
            errors = errors_of(forecast.sample(self.best_of))
            scores |= _named("min_{}/random", errors.min(axis=0))
            scores |= _named("min_{}/random_joint", jointly_best(errors, window))
            levels = forecast.level(truth).numpy()
            scores |= {f"coverage/{p}": (levels <= p / 100).mean(axis=1) for p in (50, 90)}
        return scores


def evaluate(
    forecasters: Mapping[str, Forecaster],
    scenes: Scene | Sequence[Scene],
    *,
    dt: Duration | None = None,
    seed: int = 0,
    **settings: Any,
) -> pd.DataFrame:
    """Score forecasters on every case of some recordings, as the ETH/UCY benchmark does.

    Args:
        forecasters: Each `Forecaster`, by name.
        scenes: A recording in metres, or several, whose cases are pooled.
        dt: The seconds between steps. By default, the whole number of the first recording's
            frames that comes nearest to 0.4 s.
        seed: Fixes every random draw.
        settings: `observed`, `horizon`, `best_of`, `kde_samples`, `collision_distance` and
            `goals`, as `Displacement` takes them; and `most_cases`, to score only a sample.

    Returns:
        A row for each name and a column for each metric. Where a forecaster cannot give what
        another can, the cell is NaN, and a warning says why.
    """
    if not (isinstance(forecasters, Mapping) and forecasters):
        raise ArgumentError("forecasters", "must map names to forecasters, as in {'mine': Mine()}.")
    scenes = as_scenes(scenes, "scenes")
    allowed = [name for name in vars(Displacement()) if name != "split"]
    for name in settings.keys() - allowed:
        raise unknown("setting", name, allowed)

    step = None if dt is None else time_step(dt)
    thinned = [thin(scene, step or STANDARD_STEP) for scene in scenes]
    dataset = Dataset([], [], thinned, step or thinned[0].dt)
    evaluation = Displacement(most_cases=settings.pop("most_cases", None), **settings)
    for model in forecasters.values():
        evaluation.check(model, dataset)
    evaluation.announce(dataset)
    rows = {}
    for name, model in forecasters.items():
        CheckedForecaster(model).warn_if_trained_on(scenes)
        parts = evaluation.parts(dataset)
        rows[name] = finite(evaluation.measure(model, parts, None, random_seed(seed)))
        evaluation.warn_of_missing(name, rows[name])
    table = pd.DataFrame(rows.values(), list(rows))
    return table.drop(columns="cases").assign(cases=table["cases"].astype(int))


def _named(pattern: str, errors: ndarray) -> Scores:
    return {pattern.format("ade"): errors[:, 0], pattern.format("fde"): errors[:, 1]}


def _destinations(scene: Scene, dataset: Dataset) -> ndarray:
    """Those that come with `scene`, or else those of the training people in the same recording."""
    if scene.destinations is not None:
        return scene.destinations
    same_site = [other for other in dataset.train if other.name == scene.name]
    if not same_site:
        raise ArgumentError(
            "goals", f"cannot be 'destinations': {scene.name} has none, nor training tracks."
        )
    return learn_destinations(same_site)
