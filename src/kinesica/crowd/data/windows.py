"""Cutting scenes into the histories and futures that a forecaster sees and is judged on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kinesica.base.arguments import real_number, whole_number
from kinesica.crowd.data.resample import resample
from kinesica.crowd.data.sampling import even_sample, rows_at
from kinesica.crowd.data.scene import STANDARD_STEP, Scene

# A step's edge lies at the golden ratio, far from the simple fractions on which frames fall.
_EDGE = 0.6180

_POINTS_AT_ONCE = 500_000  # that are interpolated, each with about 100 bytes of working memory

# In units of a scene's usual step:
_SAME_TIME = 0.01  # times this near are the same
FRESH = 0.9  # a person seen this recently has not yet missed a sighting
UNBROKEN = 1.6  # sightings further apart have a gap between them


@dataclass(frozen=True, eq=False)
class Windows:
    """One row for each person present at each window's last seen step, sorted by window."""

    history: np.ndarray  # (rows, observed, 2) metres, NaN where unseen; the last step is now
    future: np.ndarray  # (rows, horizon, 2) metres, NaN where unseen
    window: np.ndarray  # (rows,) 0, 1, ...; rows that share a window are each other's neighbours
    scene: np.ndarray  # (rows,) index of the scene
    person: np.ndarray  # (rows,) index into that scene's ids
    now: np.ndarray  # (rows,) seconds
    goal: np.ndarray  # (rows, 2) where the track ends; only for protocols that reveal the future
    goal_time: np.ndarray  # (rows,) seconds from now until then
    dt: float = STANDARD_STEP  # seconds between steps
    unit: str = "m"  # the scenes' unit of length

    def __len__(self) -> int:
        return len(self.window)

    @cached_property
    def complete(self) -> np.ndarray:
        """(rows,) Who is seen at every step: the cases that the benchmark scores."""
        return ~(np.isnan(self.history).any(axis=(1, 2)) | np.isnan(self.future).any(axis=(1, 2)))

    @cached_property
    def offsets(self) -> np.ndarray:
        """(windows + 1,) Window i has the rows from offsets[i] up to offsets[i + 1]."""
        return np.r_[0, np.cumsum(np.bincount(self.window))]

    def select(self, rows: np.ndarray | slice) -> Windows:
        """Some of the rows, with their windows numbered from 0 again."""
        kept = replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})
        return replace(kept, window=np.unique(kept.window, return_inverse=True)[1])

    def around(self, rows: np.ndarray) -> Windows:
        """The whole windows that hold any row of the mask (rows,), such as `complete`."""
        return self.select(np.isin(self.window, self.window[rows]))


_COLUMNS = [field.name for field in fields(Windows) if field.name not in ("dt", "unit")]


def cut_windows(
    scenes: Sequence[Scene],
    dt: float,
    observed: int = 8,
    horizon: int = 12,
    most: int | None = None,
) -> Windows:
    """A window at every step at which anyone is seen, with everyone who is present.

    Args:
        scenes: one or more recordings.
        dt: seconds between steps.
        observed: steps in a history, the last of which is now.
        horizon: steps in a future.
        most: about the most rows to take from a scene, by leaving out windows evenly.
    """
    real_number(dt, "dt", above=0)
    whole_number(observed, "observed")
    whole_number(horizon, "horizon", least=0)
    parts, count = [], 0
    for index, scene in enumerate(scenes):
        moments = moments_of(scene, dt)
        if most is not None:
            every = max(math.ceil(rows_at(scene, dt) / most), 1)
            moments = moments[even_sample(len(moments), 1 / every)]
        part = windows_at(scene, moments, dt, observed, horizon)
        parts.append(replace(part, window=part.window + count, scene=part.scene + index))
        count += len(moments)
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    return Windows(**columns, dt=dt, unit=scenes[0].unit)


def windows_at(
    scene: Scene, moments: np.ndarray, dt: float, observed: int, horizon: int = 0
) -> Windows:
    """The windows whose last seen steps are `moments` (windows,), in rising order.

    A history is read from rows up to its moment only, so no interpolation leaks the future.
    """
    window, latest = present_at(scene, moments)
    order = np.argsort(window, stable=True)
    window, latest = window[order], latest[order]
    person, now = scene.person[latest], moments[window]
    first, last = scene.offsets[person], scene.offsets[person + 1] - 1
    past, future = dt * np.arange(1 - observed, 1), dt * np.arange(1, horizon + 1)
    return Windows(
        history=_interpolate(scene, now, past, first, latest, reach=FRESH),
        future=_interpolate(scene, now, future, first, last, reach=_SAME_TIME),
        window=window,
        scene=np.zeros_like(window),
        person=person,
        now=now,
        goal=scene.position[last],
        goal_time=scene.time[last] - now,
        dt=dt,
        unit=scene.unit,
    )


def thin(scene: Scene, dt: float) -> Scene:
    """Every nth of the scene's steps, with n chosen to leave them about `dt` apart."""
    every = round(dt / scene.dt)
    if every <= 1:
        return scene
    moments = moments_of(scene, every * scene.dt)
    window, latest = present_at(scene, moments)
    time, first = moments[window], scene.offsets[scene.person[latest]]
    position = _interpolate(scene, time, np.zeros(1), first, latest, reach=FRESH)[:, 0]
    kept, person = np.unique(scene.person[latest], return_inverse=True)
    return replace(scene, ids=scene.ids[kept], person=person, time=time, position=position)


class Stretches(NamedTuple):
    """Parts of tracks with a point at every step, laid end to end."""

    points: np.ndarray  # (rows, 2)
    lengths: np.ndarray  # (stretches,)
    ids: np.ndarray  # (stretches,)
    starts: np.ndarray  # (stretches,) seconds


def unbroken_rows(scene: Scene, bridged: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The first and last row (stretches,) of the tracks, cut at gaps over `bridged` seconds."""
    begins = np.diff(scene.time, prepend=-np.inf) > max(UNBROKEN * scene.dt, bridged)
    begins[scene.offsets[:-1]] = True
    return np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))


def unbroken_stretches(scene: Scene, dt: float, bridged: float = 0.0) -> Stretches:
    """The tracks with a point every `dt`, cut at gaps that are over `bridged` seconds long."""
    first, last = unbroken_rows(scene, bridged)
    lengths = ((scene.time[last] - scene.time[first]) / dt + 1 + _SAME_TIME).astype(int)
    ids, starts, ends = scene.ids[scene.person[first]], scene.time[first], lengths.cumsum()
    points = np.empty((lengths.sum(), 2))
    for part in blocks(len(points)):
        row = np.arange(part.start, part.stop)
        own = np.searchsorted(ends, row, side="right")
        times = np.minimum(starts[own] + dt * (row - (ends - lengths)[own]), scene.time[last[own]])
        points[part] = resample(scene.time, scene.position, first[own], last[own], times).points
    return Stretches(points, lengths, ids, starts)


def moments_of(scene: Scene, dt: float) -> np.ndarray:
    """The last recorded time in each step of `dt`: so a recording may change its phase."""
    times = np.unique(scene.time)
    step = np.floor((times - times[:1]) / dt + _EDGE)
    return times[np.diff(step, append=np.inf) > 0]


def present_at(scene: Scene, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each person in turn, at each moment that they are present: its index, and their row."""
    upcoming, fresh = np.append(moments, np.inf), np.empty(len(scene), bool)
    for part in blocks(len(scene)):
        time = scene.time[part]
        fresh[part] = upcoming[np.searchsorted(moments, time)] - time < FRESH * scene.dt
    window, person = np.searchsorted(moments, scene.time[fresh]), scene.person[fresh]
    latest = np.ones(len(window), bool)
    latest[:-1] = (person[1:] != person[:-1]) | (window[1:] != window[:-1])
    fresh[np.flatnonzero(fresh)] = latest
    return window[latest], np.flatnonzero(fresh)


def blocks(rows: int, points: int = 1) -> Iterator[slice]:
    """Slices of so many `rows`, of `points` each, that are small enough to work on at once."""
    size = _POINTS_AT_ONCE // max(points, 1) + 1
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def _interpolate(
    scene: Scene,
    now: np.ndarray,
    lags: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    reach: float,
) -> np.ndarray:
    """Positions (n, steps, 2) at `lags` (steps,) after `now` (n,), from rows `first` to `last`.

    Linear between sightings, NaN inside gaps, and extended by `reach` steps past the last row.
    """
    tolerance, max_gap = _SAME_TIME * scene.dt, UNBROKEN * scene.dt
    positions = np.empty((len(now), len(lags), 2))
    for part in blocks(len(now), len(lags)):
        rows = scene.time, scene.position, first[part, None], last[part, None]
        points, offset, span = resample(*rows, now[part, None] + lags, tolerance, max_gap)
        between = (offset < 0) & (span < 0) & (-span < max_gap)
        points[~(between | (-tolerance <= offset) & (offset <= reach * scene.dt))] = np.nan
        positions[part] = points
    return positions
