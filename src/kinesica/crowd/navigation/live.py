"""Following a crowd from a stream of detections."""

import copy
import math
from collections import deque
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.base.arguments import one_of, real_number, whole_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.present import PATIENCE, Present, in_view
from kinesica.crowd.data.scene import STANDARD_STEP
from kinesica.crowd.model.conversion import Duration, Moment, as_array, as_seconds
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.protocol import CheckedForecaster, Forecaster, Samples, time_step
from kinesica.crowd.model.query import MOST_STEPS

Detections = Mapping[Any, Any]  # each person's id, and their (x, y)

_KEPT_PER_STEP = 8  # sightings kept for each of the model's steps, however fast they come


class LiveForecaster:
    """Takes each frame's detections and forecasts everyone in view.

    Only what the model reads is kept, so memory depends on the size of the crowd and not on the
    time run.

    Args:
        model: Any forecaster.
        patience: The seconds for which someone may go unseen before being forgotten.
        unit: That of the detections, "m" or "px". A model in the other unit is refused.

    Attributes:
        now: The latest frame's time, in seconds.
    """

    def __init__(self, model: Forecaster, patience: Duration = PATIENCE, unit: str = "m") -> None:
        self.forecaster = CheckedForecaster(model)
        self.forecaster.require_unit(one_of(unit, "unit", ("m", "px")))
        seconds, dated = _seconds(patience, "patience")
        self.patience = real_number(patience if dated else seconds, "patience", least=0)
        self.now = -math.inf
        self._dated = False  # whether frames come with datetimes
        self._tracks: dict[Hashable, deque[tuple[float, float, float]]] = {}

    def __copy__(self) -> "LiveForecaster":
        """A copy with tracks of its own. It shares the model."""
        twin = object.__new__(type(self))
        tracks = {person: track.copy() for person, track in self._tracks.items()}
        vars(twin).update(vars(self), _tracks=tracks)
        return twin

    def __deepcopy__(self, memo: dict) -> "LiveForecaster":
        """Ids are not copied: the copy of an id need not equal it, and would be a second person."""
        twin = copy.copy(self)
        twin.forecaster = copy.deepcopy(self.forecaster, memo)
        return twin

    @property
    def model(self) -> Forecaster:
        """The forecaster that was given."""
        return self.forecaster.model

    @property
    def ids(self) -> list[Any]:
        """The people in view, in the order of a forecast's agents."""
        return list(self._tracks)

    def observe(self, time: Moment, detections: Detections) -> None:
        """Add a frame.

        Args:
            time: Seconds, a timedelta or a datetime. It may repeat, but never fall.
            detections: Each id's (x, y). NaN counts as a missed detection.
        """
        now, dated = _seconds(time, "time")
        if dated != self._dated and math.isfinite(self.now):
            raise ArgumentError("time", "must be a datetime in every frame, or in none.")
        if now < self.now:
            raise ArgumentError("time", f"must never fall, but fell by {self.now - now:g} s.")
        positions = _positions(detections, "detections")
        self.now, self._dated = now, dated
        for person, (x, y) in zip(detections, positions.tolist(), strict=True):
            if not math.isnan(x + y):
                self._remember(self._tracks.setdefault(person, deque()), x, y)
        self._tracks = {
            person: track
            for person, track in self._tracks.items()
            if in_view(now - track[-1][0], self.patience)
        }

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
        history, times = self.history()
        return self.forecaster.forecast(history, dt, horizon, times=times, **options)

    def history(self) -> tuple[ndarray, ndarray]:
        """Positions (agents, steps, 2), NaN where unseen, and their seconds from now."""
        present = Present.from_tracks(self._tracks, self.now if self._tracks else 0.0)
        return present.history, present.times

    def _remember(self, track: deque[tuple[float, float, float]], x: float, y: float) -> None:
        step = self.forecaster.step
        too_close = len(track) > 1 and track[-1][0] - track[-2][0] < step / _KEPT_PER_STEP
        if too_close or (track and track[-1][0] == self.now):
            track.pop()
        track.append((self.now, x, y))
        while len(track) > 2 and self.now - track[1][0] >= step * self.forecaster.memory:
            track.popleft()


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
    return as_array(points, f"The positions in {name}", ("people", 2)).numpy()
