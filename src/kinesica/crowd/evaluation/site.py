"""How good forecasters are on one site: they learn from its past and are tested on the rest."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from kinesica.base.arguments import random_seed, whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.progress import track
from kinesica.crowd.data.cases import (
    AHEAD,
    SEEN,
    WALKING,
    TimeSplit,
    WindowShape,
    is_case,
    shorter_spans,
    split_by_time,
)
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, as_scenes
from kinesica.crowd.data.windows import Windows
from kinesica.crowd.metrics.bootstrap import Statistic, resampled_means
from kinesica.crowd.metrics.displacement import displacement_errors
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.history import evenly_spaced
from kinesica.crowd.model.protocol import CheckedForecaster, Forecaster, site_map
from kinesica.crowd.simulation.linear_filter import LinearFilter

log = logging.getLogger(__name__)

FILTER = "linear filter"
_ERRORS = ("ade", "fde")
_FEW_PEOPLE = 20  # with fewer, one odd walk can decide a comparison
_EXACT = 1e-9  # metres; a smaller error is only rounding, and there is no gain over it

Row = dict[str, Statistic]  # by metric


@dataclass(frozen=True, eq=False)
class SiteEvaluation:
    """What `evaluate_site` found. Each frame has a row for each model and a column for each metric.

    Attributes:
        table: The means over the tested cases; NaN where a model or the site has none.
        intervals: Half the width of each one's 95% interval.
        people: How many people each is a mean over.
        ranks: "best" for the least error, "tied" for one within its noise, and otherwise "".
        cases: How many cases were scored.
        notes: The verdict and the method, in sentences.
        warnings: Why the figures may mislead. Each has also been logged.
    """

    table: pd.DataFrame
    intervals: pd.DataFrame
    people: pd.DataFrame
    ranks: pd.DataFrame
    cases: int
    notes: list[str]
    warnings: list[str]


def evaluate_site(
    forecasters: Mapping[str, Forecaster],
    scenes: Scene | Sequence[Scene],
    *,
    ahead: float = AHEAD,
    seen: float = SEEN,
    dt: float = STANDARD_STEP,
    split: str = "test",
    most_cases: int = 10_000,
    seed: int = 0,
) -> SiteEvaluation:
    """Score forecasters on the last fifth of a site's cases, beside its tuned linear filter.

    A forecaster with a method `adapt(scene)` gets a second row, for the forecaster that this
    returns. That method and the filter get only the rows from before the first tested window.

    Args:
        forecasters: Each `Forecaster`, by name.
        scenes: A recording in metres, or several of one site. `adapt` gets several as a list.
        ahead: Seconds to forecast, up to 20.
        seen: Seconds of the past that are shown, with every detection in them.
        dt: Seconds between the steps that are scored, rounded to whole frames.
        split: "validation" leaves the test alone, and scores the last fifth of what precedes it.
        most_cases: Of more cases than this, about this many are scored, at evenly spread moments.
        seed: Fixes every random draw.
    """
    scenes = as_scenes(scenes, "scenes")
    _check(forecasters, scenes)
    whole_number(most_cases, "most_cases")
    random_seed(seed)
    shape = WindowShape.for_scene(scenes[0], seen, ahead, dt)
    parts = split_by_time(scenes, shape, split)
    available = sum(len(nows) for _, nows in parts.tested)
    test = _Test(shape, parts, most_cases, seed)
    linear = LinearFilter(**vars(shape))
    if parts.known:
        linear.fit(parts.known)
    warnings = _warnings(forecasters, parts, test, linear)
    for warning in warnings:
        log.warning("%s", warning)

    scores = {}
    for name, model in forecasters.items():
        placed = parts.on_map(own_map := site_map(model))
        own_test = test if own_map is None else _Test(shape, placed, most_cases, seed)
        scores[name] = own_test.score(model)
        known = placed.known[0] if len(placed.known) == 1 else placed.known
        if parts.known and (adapt := _method(model, "adapt")):
            if not _method(adapted := adapt(known), "forecast"):
                raise InputError(f"{type(model).__name__}.adapt must return a forecaster.")
            scores[_adapted(name)] = own_test.score(adapted)
    scores[FILTER] = test.score(linear)

    rows = _statistics(scores, test.person, seed)
    table, intervals, people = (_frame(rows, field) for field in ("value", "interval", "people"))
    notes = [*_verdict(rows), *_method_notes(test, parts, available, split)]
    counts, ranks = people.fillna(0).astype(int), _ranks(rows, table)
    return SiteEvaluation(table, intervals, counts, ranks, len(test.person), notes, warnings)


class _Test:
    """The windows on which every forecaster is scored, with about `most` cases if there are more.

    Attributes:
        person: (cases,) numbers from 0, across the recordings.
        walking: (cases,) who walks, as judged from what is seen.
    """

    def __init__(self, shape: WindowShape, parts: TimeSplit, most: int, seed: int) -> None:
        self.shape, self.seed = shape, seed
        self.windows = shape.cut_sample(parts.tested, most)
        self.cases = [windows.select(is_case(windows)) for windows in self.windows]
        labels = [index + len(self.cases) * part.person for index, part in enumerate(self.cases)]
        self.person = np.unique(np.concatenate(labels), return_inverse=True)[1]
        seen = np.concatenate([part.history for part in self.cases])
        past = evenly_spaced(seen, None, len(shape.times))
        self.walking = np.linalg.norm(past[:, -1] - past[:, 0], axis=-1) >= WALKING * shape.seen

    def score(self, model: Forecaster) -> pd.DataFrame:
        """Each case's metrics, which are NaN where they do not apply."""
        forecaster = CheckedForecaster(model, self.shape.observed)
        batches = [batch for windows in self.windows for batch in forecaster.batches(windows)]
        seeds = np.random.default_rng(self.seed).integers(2**31, size=len(batches)).tolist()
        work = track(list(zip(batches, seeds, strict=True)), "Scoring")
        scores = pd.concat([self._score(forecaster, *job) for job in work], ignore_index=True)
        if "coverage/90" in scores:
            scores["coverage/90/walking"] = scores["coverage/90"].where(self.walking)
            scores["coverage/90/standing"] = scores["coverage/90"].where(~self.walking)
        return scores

    def _score(self, forecaster: CheckedForecaster, batch: Windows, seed: int) -> pd.DataFrame:
        shape, cases = self.shape, is_case(batch)
        times = shape.times if shape.substeps > 1 else None
        forecast = forecaster.forecast(
            batch.history, shape.dt, shape.horizon, times=times, groups=batch.window, seed=seed
        )[cases]
        truth = batch.future[cases]
        scores = pd.DataFrame(displacement_errors(forecast.path.numpy(), truth), columns=_ERRORS)
        if isinstance(forecast, Forecast):
            steps, whole = (level.numpy() <= 0.9 for level in forecast.levels(truth))
            scores["coverage/90"], scores["coverage/90/path"] = steps.mean(axis=1), 1.0 * whole
        return scores


def _check(forecasters: Mapping[str, Forecaster], scenes: Sequence[Scene]) -> None:
    if not isinstance(forecasters, Mapping):
        raise ArgumentError("forecasters", "must map names to forecasters, as in {'mine': Mine()}.")
    for name in forecasters.keys() & {FILTER, *map(_adapted, forecasters)}:
        raise ArgumentError("forecasters", f"cannot have one named {name!r}, which is another row.")
    for unit in {scene.unit for scene in scenes} - {"m"}:
        raise ArgumentError("scenes", f"must be in m, not in {unit}.")
    for model in forecasters.values():
        CheckedForecaster(model).require_unit("m")


def _adapted(name: str) -> str:
    return f"{name} (adapted)"


def _method(model: object, name: str) -> Callable[..., Any] | None:
    method = getattr(model, name, None)
    return method if callable(method) else None


def _statistics(scores: Mapping[str, pd.DataFrame], person: ndarray, seed: int) -> dict[str, Row]:
    """Each model's means, and its gain over the filter."""
    columns = pd.concat(scores.values(), axis=1).to_numpy()
    means = iter(resampled_means(columns, person, seed))
    rows = {name: {metric: next(means) for metric in each} for name, each in scores.items()}
    baseline = rows[FILTER]["ade"]
    for name, row in rows.items():
        gains = name != FILTER and baseline.value > _EXACT
        gain = {"gain": row["ade"].gain_over(baseline)} if gains else {}
        measured = {metric: each for metric, each in row.items() if each.people}
        rows[name] = {metric: row[metric] for metric in _ERRORS} | gain | measured
    return rows


def _frame(rows: Mapping[str, Row], field: str) -> pd.DataFrame:
    records = [{metric: getattr(x, field) for metric, x in row.items()} for row in rows.values()]
    return pd.DataFrame(records, list(rows))


def _ranks(rows: Mapping[str, Row], table: pd.DataFrame) -> pd.DataFrame:
    ranks = pd.DataFrame("", table.index, table.columns)
    for metric in _ERRORS:
        best = table[metric].idxmin()
        for name in rows:
            # The filter is the divisor, as in the gain, so that the two never disagree.
            one, other = (best, name) if name == FILTER else (name, best)
            gain = rows[one][metric].gain_over(rows[other][metric])
            if rows[name][metric].value == rows[best][metric].value:
                ranks.loc[name, metric] = "best"
            elif abs(gain.value) <= gain.interval:
                ranks.loc[name, metric] = "tied"
    return ranks


def _verdict(rows: Mapping[str, Row]) -> list[str]:
    """How the model with the least error compares with the filter."""
    gains = {name: row["gain"] for name, row in rows.items() if "gain" in row}
    if not gains:
        return []
    name, gain = max(gains.items(), key=lambda item: item[1].value)
    size = f"{abs(gain.value):.1%}" + f" ± {gain.interval:.1%}" * (gain.people > 1)
    side = "less" if gain.value > 0 else "more"
    doubt = "" if abs(gain.value) > gain.interval else ", which may be chance"
    return [f"The best model, {name}, has {size} {side} error than the {FILTER}{doubt}."]


def _method_notes(test: _Test, parts: TimeSplit, available: int, split: str) -> list[str]:
    shape, cases = test.shape, len(test.person)
    origin = min(scene.time.min() for scene in (*parts.known, *(s for s, _ in parts.tested)))
    whole = "the cases" if split == "test" else "the cases before the test"
    sample = f", an even sample of {available:,} (see most_cases)" * (cases < available)
    return [
        f"{split.capitalize()}: the last fifth of {whole}. The filter and adapted models know "
        f"only the first {parts.start - origin:,.0f} s.",
        f"{cases:,} cases of {test.person.max() + 1:,} people{sample}. Each is seen for "
        f"{shape.seen:.3g} s and forecast for {shape.ahead:.3g} s, in steps of {shape.dt:.3g} s.",
        "ade, fde: the mean and the final error in metres. gain: the share by which ade is under "
        "the filter's.",
        "coverage/90: the share of true positions in the 90% region, best at 0.9. Walking is "
        f"{WALKING:g} m/s or more while seen: {test.walking.mean():.0%} of the cases. path: "
        "the share of whole paths in the 90% tube.",
        "Mean ± 95% interval, bootstrapped over people. ≈ marks an error within the best's noise.",
    ]


def _warnings(
    forecasters: Mapping[str, Forecaster], parts: TimeSplit, test: _Test, linear: LinearFilter
) -> list[str]:
    warnings = []
    tested = [
        scene.select_people(np.isin(np.arange(len(scene.ids)), cases.person))
        for (scene, _), cases in zip(parts.tested, test.cases, strict=True)
    ]
    for name, model in forecasters.items():
        placed = (scene.on_map(site_map(model)) for scene in tested)
        if (trained_on := _method(model, "trained_on")) and any(map(trained_on, placed)):
            warnings.append(
                f"{name} was trained on or adapted to people who are tested here, so its scores "
                "flatter it."
            )
    if remedy := shorter_spans([scene for scene, _ in parts.tested], test.shape):
        warnings.append(f"Most tracks are too short to be scored: set {remedy}.")
    if not linear.tuned:
        warnings.append("Too little precedes the test to learn from: the filter is mean velocity.")
    if (people := test.person.max() + 1) < _FEW_PEOPLE:
        warnings.append(f"The test has too few people ({people}) for more than a rough verdict.")
    return warnings
