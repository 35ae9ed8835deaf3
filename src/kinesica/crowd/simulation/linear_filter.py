"""The baseline to beat: the best straight-line filter for some tracks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from kinesica.crowd.data.cases import WindowShape, is_case
from kinesica.crowd.data.datasets import HELD_OUT
from kinesica.crowd.data.resample import resample
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, as_scenes
from kinesica.crowd.model.conversion import Duration
from kinesica.crowd.model.history import evenly_spaced
from kinesica.crowd.model.query import Query

_MOST_CASES = 20_000  # to fit on; a dozen weights a step gain nothing from more
_FEWEST_CASES = 30
_KNOTS = 12  # free weights a step, which lie closest together in the recent past
_ROUNDS = 20  # of reweighted least squares
_RECENT = (1.0, 0.5, 0.25)  # the latest shares of the cases to fit on, as a crowd may change
_TRUST = (1.0, 0.5)  # shares of the way from mean velocity to the fitted weights
_TINY = 1e-3  # of the mean error: smaller errors are not weighted up any further
_RIDGE = 1e-9  # relative; keeps the weights unique when every track is straight


class _Cases(NamedTuple):
    moves: ndarray  # (cases, sightings - 1, 2) from each sighting to the next
    offsets: ndarray  # (cases, horizon, 2) from now to each step of the future
    rank: ndarray  # (cases,) the share of its recording's cases that came earlier

    def where(self, rows: ndarray) -> "_Cases":
        return _Cases(*(column[rows] for column in self))


class LinearFilter:
    """Forecasts each future offset as a weighted sum of the past moves, alike in every direction.

    Last-step velocity, mean velocity and a steady-state Kalman filter are all of this form. It is
    mean velocity until `fit` tunes it.

    Args:
        dt: Seconds between the steps that it is fitted for. By default, the whole number of the
            first recording's frames that comes nearest to 0.4 s.
        observed: Steps that it reads, the last of which is now.
        horizon: Steps that it is fitted for. Past them it keeps its last velocity.
        substeps: Sightings that it reads in each step, for a tracker that is faster than `dt`.

    Attributes:
        weights: (horizon, moves), the oldest move first.
        tuned: Whether `fit` has had enough cases.
    """

    def __init__(
        self, dt: float | None = None, observed: int = 8, horizon: int = 12, substeps: int = 1
    ) -> None:
        self.shape = WindowShape(STANDARD_STEP if dt is None else dt, observed, horizon, substeps)
        self.dt, self.memory = dt, len(self.shape.times)
        self.weights, self.tuned = self._mean_velocity(), False

    @property
    def step(self) -> float:
        """The seconds between the sightings that it reads."""
        return self.shape.dt / self.shape.substeps

    def fit(self, scenes: Scene | Sequence[Scene]) -> Self:
        """Tune the weights for the least mean error on `scenes`, and return the filter.

        The last fifth of each recording's cases decides how recent the cases to fit on must be,
        and whether to go all the way from mean velocity to their weights, halfway or not at all.

        Args:
            scenes: One or more recordings. With under 30 cases, the filter is mean velocity.
        """
        scenes = as_scenes(scenes, "scenes")
        self.shape = replace(self.shape, dt=self.dt or WindowShape.for_scene(scenes[0]).dt)
        cases, plain = self._cases(scenes), self._mean_velocity()
        late = cases.rank >= 1 - HELD_OUT
        self.weights, self.tuned = plain, len(late) >= _FEWEST_CASES and bool(late.any())
        if not self.tuned:
            return self
        early, held_out = cases.where(~late), cases.where(late)
        errors = {(1.0, 0.0): _mean_error(plain, held_out)}
        for recent in _RECENT:
            change = _best_change(plain, early, recent)
            errors |= {(recent, t): _mean_error(plain + t * change, held_out) for t in _TRUST}
        recent, trust = min(errors, key=errors.__getitem__)
        self.weights = plain + trust * _best_change(plain, cases, recent)
        return self

    def forecast(
        self,
        history: ArrayLike,
        dt: Duration = STANDARD_STEP,
        horizon: int = 12,
        *,
        times: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> ndarray:
        """Paths (agents, horizon, 2), from the arguments of `MixtureForecaster.forecast`."""
        query = Query.of(history, dt, horizon, times, groups, None, None, 0, self.step)
        if not len(query.positions):
            return np.zeros((0, horizon, 2))
        past = evenly_spaced(query.positions.numpy(), query.times.numpy(), self.memory)
        fitted = self.shape.dt * np.arange(self.shape.horizon + 1)
        weights = np.pad(self.weights, ((1, 0), (0, 0)))
        weights = resample(fitted, weights, 0, self.shape.horizon, query.ahead.numpy()).points
        return past[:, -1:] + weights @ np.diff(past, axis=1)

    def _mean_velocity(self) -> ndarray:
        steps = np.arange(1.0, self.shape.horizon + 1)
        return np.outer(steps / (self.shape.observed - 1), np.ones(self.memory - 1))

    def _cases(self, scenes: Sequence[Scene]) -> _Cases:
        timed = [(scene, self.shape.case_times(scene)) for scene in scenes]
        sample = self.shape.cut_sample(timed, _MOST_CASES)
        sizes = (0, self.memory - 1, 2), (0, self.shape.horizon, 2), (0,)
        parts = [_Cases(*map(np.zeros, sizes))]
        for (_, nows), windows in zip(timed, sample, strict=True):
            if len(windows):
                cases = windows.select(is_case(windows))
                past = evenly_spaced(cases.history, None, self.memory)
                rank = np.searchsorted(nows, cases.now) / len(nows)
                parts.append(_Cases(np.diff(past, axis=1), cases.future - past[:, -1:], rank))
        return _Cases(*map(np.concatenate, zip(*parts, strict=True)))


def _mean_error(weights: ndarray, cases: _Cases) -> float:
    return np.linalg.norm(weights @ cases.moves - cases.offsets, axis=-1).mean()


def _best_change(weights: ndarray, cases: _Cases, recent: float) -> ndarray:
    """What to add to `weights` for the least mean error on the latest share `recent` of `cases`.

    Least squares in which each case counts by 1 / its last error converges to the least mean error.
    """
    cases = cases.where(cases.rank >= np.quantile(cases.rank, 1 - recent))
    basis = _hat_functions(weights.shape[1])
    features, targets = basis @ cases.moves, cases.offsets - weights @ cases.moves
    x, y = (part.transpose(2, 0, 1).copy() for part in (features, targets))  # (2, cases, ...)
    grams = (features @ features.mT).reshape(len(features), -1)
    ridge = _RIDGE * np.square(features).mean() * np.eye(len(basis))
    change = np.zeros((len(weights), len(basis)))
    for _ in range(_ROUNDS):
        errors = np.sqrt(np.square(x @ change.T - y).sum(axis=0))
        if not (errors.any() and ridge.any()):
            break
        counts = 1 / np.maximum(errors, _TINY * errors.mean())
        counts /= counts.sum(axis=0)
        normal = (counts.T @ grams).reshape(len(change), *ridge.shape) + ridge
        change = np.linalg.solve(normal, ((counts * y).mT @ x).sum(axis=0)[..., None])[..., 0]
    return change @ basis


def _hat_functions(moves: int) -> ndarray:
    """(knots, moves) A basis of weights that are linear between knots at some of the moves."""
    knots, age = np.unique(np.geomspace(1, moves, _KNOTS).round()), np.arange(moves, 0, -1)
    return np.stack([np.interp(age, knots, hat) for hat in np.eye(len(knots))])
