"""Following a crowd from a stream of detections."""

import math
from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.base.errors import InputError
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.history import as_array

Detections = Mapping[Any, Any]  # each person's id, and their (x, y)

_KEPT_PER_STEP = 8  # sightings kept for each of the model's steps, however fast they come


class LiveForecaster:
    """Takes each frame's detections and forecasts everyone in view.

    Someone unseen for more than `patience` seconds is forgotten, and of the others only what the
    model reads is kept, so memory depends on the size of the crowd and not on the time run.
    """

    def __init__(self, model: Forecaster, patience: float = 1.0) -> None:
        if not isinstance(model, Forecaster):
            raise InputError("model must be a crowd model, such as kinesica.load('pedestrians').")
        if not (isinstance(patience, float | Real) and 0 <= patience < math.inf):
            raise InputError(f"patience must be a number of seconds from 0 up, not {patience!r}.")
        self.model = model
        self.patience = patience
        self.now = -math.inf
        self._tracks: dict[Hashable, deque[tuple[float, float, float]]] = {}

    @property
    def ids(self) -> list[Any]:
        """The people in view, in the order of a forecast's agents."""
        return list(self._tracks)

    def observe(self, time: float, detections: Detections) -> None:
        """Add the frame seen at `time` seconds. A position of NaN counts as a missed detection."""
        if not (isinstance(time, float | Real) and self.now <= time and math.isfinite(time)):
            raise InputError(
                f"time must be seconds that never fall: {time!r} came after {self.now}."
            )
        positions, self.now = _positions(detections), float(time)
        for person, (x, y) in zip(detections, positions.tolist(), strict=True):
            if not math.isnan(x + y):
                self._remember(self._tracks.setdefault(person, deque()), x, y)
        self._tracks = {
            person: track
            for person, track in self._tracks.items()
            if self.now - track[-1][0] <= self.patience
        }

    def forecast(
        self, dt: float = 0.4, horizon: int = 12, goals: Detections | None = None, **options: Any
    ) -> Forecast:
        """Where the people in `ids` will be, from the latest frame's time on.

        `goals` holds those that are known, by id. `options` go to `Forecaster.forecast`.
        """
        history, times = self.history()
        if goals:
            unknown = (math.nan, math.nan)
            options["goals"] = _positions({id_: goals.get(id_, unknown) for id_ in self._tracks})
        return self.model.forecast(history, dt, horizon, times=times, **options)

    def history(self) -> tuple[ndarray, ndarray]:
        """Positions (agents, steps, 2), NaN where unseen, and their seconds from now."""
        return stacked(list(self._tracks.values()), self.now)

    def _remember(self, track: deque[tuple[float, float, float]], x: float, y: float) -> None:
        crowded = len(track) > 1 and track[-1][0] - track[-2][0] < self.model.step / _KEPT_PER_STEP
        if crowded or (track and track[-1][0] == self.now):
            track.pop()
        track.append((self.now, x, y))
        while len(track) > 2 and self.now - track[1][0] >= self.model.step * self.model.memory:
            track.popleft()


def stacked(tracks: Sequence[Any], now: float) -> tuple[ndarray, ndarray]:
    """Tracks of (time, x, y) rows, as the `history` and `times` that a forecaster takes."""
    steps = 1 + max(map(len, tracks), default=0)
    rows = np.full((len(tracks), steps, 3), np.nan)
    rows[:, -1, 0] = now
    for row, track in zip(rows, tracks, strict=True):
        stop = steps - int(track[-1][0] < now)
        start = stop - len(track)
        row[start:stop] = track
        row[:start, 0] = track[0][0] - np.arange(start, 0, -1)  # unseen, but times must rise
    return rows[..., 1:], rows[..., 0] - now


def _positions(detections: Detections) -> ndarray:
    if not isinstance(detections, Mapping):
        raise InputError("detections must map each id to a position, as in {'ann': (1.0, 2.5)}.")
    points: Any = list(detections.values()) or np.zeros((0, 2))
    return as_array(points, "the positions", ("people", 2)).numpy()
