"""Following a crowd from a stream of detections."""

import bisect
import copy
import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from numpy import ndarray

from kinesica.base.arguments import flag, one_of, real_number, whole_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.present import PATIENCE, Present, in_view
from kinesica.crowd.data.scene import STANDARD_STEP
from kinesica.crowd.data.windows import FRESH
from kinesica.crowd.model.conversion import (
    Duration,
    Moment,
    as_covariances,
    as_ndarray,
    as_seconds,
)
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.protocol import CheckedForecaster, Forecaster, Samples, time_step
from kinesica.crowd.model.query import MOST_STEPS
from kinesica.crowd.navigation.barriers import Barriers
from kinesica.crowd.navigation.learner import SiteLearner
from kinesica.crowd.navigation.walls import Obstacles

Detections = Mapping[Any, Any]  # each person's id, and their (x, y)

_KEPT_PER_STEP = 16  # detections kept for each of the model's steps, however fast they come


@dataclass
class _Track:
    """One person's latest detections."""

    number: int  # by which the learner knows them
    rows: list[list[float]] = field(default_factory=list)  # time, x, y and a covariance, by time
    recorded: float = -math.inf  # the time of the last row that the learner was given


class LiveForecaster:
    """Takes each frame's detections, forecasts everyone in view, and learns the site meanwhile.

    Its memory is bounded, however long it runs.

    Args:
        model: Any forecaster.
        patience: The seconds for which someone may go unseen before being forgotten.
        unit: That of the detections, "m" or "px". A model in the other unit is refused.
        learn: Whether a `MixtureForecaster` is adapted to what has been seen. Turn it off if the
            coordinates move, as they do when they are centred on a robot.
        obstacles: A map from `read_map`, or a list of points and walls, that no path may cross.

    Attributes:
        model: The forecaster that was given.
        now: The latest frame's time, in seconds.
    """

    def __init__(
        self,
        model: Forecaster,
        patience: Duration = PATIENCE,
        unit: str = "m",
        learn: bool = True,
        obstacles: Obstacles = (),
    ) -> None:
        self._barriers = Barriers(obstacles)
        self.model, self.forecaster = model, CheckedForecaster(model)
        self.forecaster.require_unit(one_of(unit, "unit", ("m", "px")))
        seconds, dated = _seconds(patience, "patience")
        self.patience = real_number(patience if dated else seconds, "patience", least=0)
        self.now, self._recorded = -math.inf, -math.inf
        self._dated = False  # whether frames come with datetimes
        self._tracks: dict[Hashable, _Track] = {}
        self._people = 0
        self._learner = None
        if flag(learn, "learn") and isinstance(model, MixtureForecaster) and model.trained:
            self._learner = SiteLearner(model)

    def __copy__(self) -> "LiveForecaster":
        """A copy with tracks of its own. It shares the model."""
        twin = object.__new__(type(self))
        tracks = {
            id_: replace(track, rows=track.rows.copy()) for id_, track in self._tracks.items()
        }
        vars(twin).update(vars(self), _tracks=tracks, _learner=copy.copy(self._learner))
        return twin

    def __deepcopy__(self, memo: dict) -> "LiveForecaster":
        """Ids are not copied: the copy of an id need not equal it, and would be a second person."""
        twin = copy.copy(self)
        models = self.model, self.forecaster, self._learner
        twin.model, twin.forecaster, twin._learner = copy.deepcopy(models, memo)
        return twin

    @property
    def adapted(self) -> Forecaster:
        """The model with what it has learned here so far. Save it to start from it another day."""
        return self.forecaster.model

    @property
    def ids(self) -> list[Any]:
        """The people in view, in the order of a forecast's agents."""
        return list(self._tracks)

    @property
    def tracks(self) -> dict[Any, list[list[float]]]:
        """Each id's latest detections, as rows of the time, x, y and a flattened covariance."""
        return {person: track.rows for person, track in self._tracks.items()}

    def rename(self, old: Hashable, new: Hashable) -> None:
        """Let the track of the id `old` go on under the id `new`."""
        self._tracks[new] = self._tracks.pop(old)

    def observe(self, time: Moment, detections: Detections, noise: Any = None) -> None:
        """Add a frame.

        Args:
            time: When it was seen: seconds, a timedelta or a datetime. A frame may come late, by
                as much as the model's memory, which is about 3 s.
            detections: Each id's (x, y). NaN counts as a missed detection.
            noise: The tracker's standard deviation along each axis, or its 2 x 2 covariance: one
                for all, or a mapping from ids to their own. By default it is estimated.
        """
        seen, dated = _seconds(time, "time")
        if dated != self._dated and math.isfinite(self.now):
            raise ArgumentError("time", "must be a datetime in every frame, or in none.")
        if self.now - seen > self.span:
            raise ArgumentError("time", f"fell by {self.now - seen:g} s, too far for a late frame.")
        positions = _positions(detections, "detections")
        if noise is not None:
            self.forecaster.require("noise")
        rows = np.column_stack(
            [np.full(len(positions), seen), positions, covariance_rows(noise, detections)]
        )
        self.now, self._dated = max(self.now, seen), dated
        for person, row in zip(detections, rows.tolist(), strict=True):
            if not math.isnan(row[1] + row[2]):
                self._remember(person, row)
        self._tracks = {
            person: track
            for person, track in self._tracks.items()
            if in_view(self.now - track.rows[-1][0], self.patience)
        }
        self._learn()

    def forecast(
        self,
        dt: Duration = STANDARD_STEP,
        horizon: int = 12,
        goals: Detections | None = None,
        **options: Any,
    ) -> Forecast | Samples:
        """Where the people in `ids` will be, from the latest frame's time on.

        Args:
            dt: The seconds between steps.
            horizon: How many steps to forecast.
            goals: The (x, y) of those that are known, by id. People out of view are passed over.
            options: Further arguments of the model's `forecast`, such as `destinations` or `seed`.
        """
        dt, horizon = time_step(dt), whole_number(horizon, "horizon", most=MOST_STEPS)
        if goals is not None and len(places := _positions(goals, "goals")):
            known = dict(zip(goals, places, strict=True))
            rows = [known.get(person, (math.nan, math.nan)) for person in self._tracks]
            options["goals"] = np.reshape(rows, (-1, 2))
        self.forecaster.require(*options)
        present = self._present()
        options = present.options | options
        forecast = self.forecaster.forecast(present.history, dt, horizon, **options)
        if not (self._barriers and self._tracks):
            return forecast
        origins = np.array([rows[-1][1:3] for rows in self.tracks.values()])
        return self._barriers.around(forecast, origins)

    def history(self) -> tuple[ndarray, ndarray]:
        """Positions (agents, steps, 2), NaN where unseen, and their seconds from now."""
        present = self._present()
        return present.history, present.times

    @property
    def span(self) -> float:
        """The seconds of the past that the model reads."""
        return self.forecaster.step * self.forecaster.memory

    def _present(self) -> Present:
        return Present.from_tracks(self.tracks, self.now if self._tracks else 0.0)

    def _remember(self, person: Hashable, row: list[float]) -> None:
        if person not in self._tracks:
            self._tracks[person], self._people = _Track(self._people), self._people + 1
        rows, least = self._tracks[person].rows, self.forecaster.step / _KEPT_PER_STEP
        place = bisect.bisect(rows, row[0], key=itemgetter(0))
        crowded = place > 1 and rows[place - 1][0] - rows[place - 2][0] < least
        replaced = crowded or (place > 0 and rows[place - 1][0] == row[0])
        rows[place - replaced : place] = [row]
        while len(rows) > 2 and rows[-1][0] - rows[1][0] >= self.span:
            del rows[0]

    def _learn(self) -> None:
        """Give the learner everyone's latest detection, once a step, and take its latest model."""
        if self._learner is None or self.now - self._recorded < FRESH * self.forecaster.step:
            return
        rows, self._recorded = [], self.now
        for track in self._tracks.values():
            if track.recorded < track.rows[-1][0]:
                track.recorded = track.rows[-1][0]
                rows.append([track.number, *track.rows[-1][:3]])
        self._learner.record(self.now, np.array(rows))
        if self._learner.model is not self.forecaster.model:
            self.forecaster = CheckedForecaster(self._learner.model)


def _seconds(time: Moment, name: str) -> tuple[float, bool]:
    """One finite `time` in seconds, and whether it came as a datetime."""
    seconds, dated = as_seconds(time, name)
    if seconds.ndim or not math.isfinite(seconds):
        raise ArgumentError(name, f"must be one finite time, not {time!r}.")
    return float(seconds), dated


def _positions(by_id: Detections, name: str) -> ndarray:
    if not isinstance(by_id, Mapping):
        raise ArgumentError(name, "must map each id to a position, as in {'ann': (1.0, 2.5)}.")
    points: Any = list(by_id.values()) or np.zeros((0, 2))
    return as_ndarray(points, f"The positions in {name}", ("people", 2))


def covariance_rows(noise: Any, ids: Collection[Hashable]) -> ndarray:
    """Each id's flattened covariance (people, 4) from a `noise` as `observe` takes it, or NaN."""
    stated = [noise.get(id_) for id_ in ids] if isinstance(noise, Mapping) else [noise]
    arrays = {
        row: as_ndarray(each, "noise", (), (2, 2))
        for row, each in enumerate(stated)
        if each is not None
    }
    rows = np.full((len(stated), 4), np.nan)
    for ndim in {array.ndim for array in arrays.values()}:
        alike = [row for row, array in arrays.items() if array.ndim == ndim]
        given = torch.from_numpy(np.array([arrays[row] for row in alike]))
        rows[alike] = as_covariances(given, deviations=ndim == 0).flatten(1).numpy()
    return np.broadcast_to(rows, (len(ids), 4))
