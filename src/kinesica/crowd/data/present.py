"""Who is in view at one moment, live or at the end of a recording, and where they have been."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kinesica.crowd.data.scene import Scene

PATIENCE = 1.0  # seconds; trackers lose people for a few frames at a time
_ROUNDING = 1e-6  # seconds; float64 resolves a quarter of this on a clock that counts from 1970


def in_view(age: Any, patience: float) -> Any:
    """Whether people who were last seen `age` seconds ago, a number or an array, still count."""
    return age <= patience + _ROUNDING


@dataclass(frozen=True, eq=False)
class Present:
    """The people in view at the time `now`, with their pasts as a forecaster takes them."""

    ids: list[Any]
    now: float  # seconds
    history: np.ndarray  # (agents, steps, 2) their sightings as recorded, padded with NaN
    times: np.ndarray  # (agents, steps) the seconds of those from now; the last is 0
    covariances: np.ndarray  # (agents, steps, 2, 2) of the sightings, NaN where unknown

    @property
    def options(self) -> dict[str, Any]:
        """A forecaster's keyword arguments: the times, and the noise if any of it is known."""
        known = not np.isnan(self.covariances).all()
        return {"times": self.times} | ({"noise": self.covariances} if known else {})

    @classmethod
    def from_tracks(cls, tracks: Mapping[Any, Any], now: float) -> Present:
        """From each id's rows of time, x, y and perhaps a flattened covariance, in order."""
        steps = 1 + max(map(len, tracks.values()), default=0)
        rows = np.full((len(tracks), steps, 7), np.nan)
        starts = []
        for row, track in zip(rows, tracks.values(), strict=True):
            stop = steps - int(track[-1][0] < now)
            starts.append(stop - len(track))
            row[starts[-1] : stop, : len(track[0])] = track
        rows[:, -1, 0] = now
        # Padding needs rising times too: a second apart, up to the first sighting.
        first, times = np.array(starts, int)[:, None], rows[..., 0]
        padding = np.take_along_axis(times, first, 1) + (np.arange(steps) - first)
        np.copyto(times, padding, where=np.isnan(times))
        covariances = rows[..., 3:].reshape(len(tracks), steps, 2, 2)
        return cls(list(tracks), now, rows[..., 1:3], rows[..., 0] - now, covariances)

    @classmethod
    def from_scene(cls, scene: Scene, memory: float, patience: float = PATIENCE) -> Present:
        """Everyone who was seen within `patience` seconds of the scene's last time.

        Each keeps the last `memory` seconds of their own track, and one sighting before those.
        """
        now, tracks = float(scene.time.max()), {}
        for person in np.flatnonzero(in_view(now - scene.time[scene.offsets[1:] - 1], patience)):
            rows = slice(*scene.offsets[person : person + 2])
            time, position = scene.time[rows], scene.position[rows]
            start = max(np.searchsorted(time, time[-1] - memory) - 1, 0)
            tracks[scene.ids[person]] = np.column_stack([time[start:], position[start:]])
        return cls.from_tracks(tracks, now)
