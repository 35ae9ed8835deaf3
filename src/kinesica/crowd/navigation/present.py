"""The people at the end of a recording, and their forecast as a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy import ndarray

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene, id_text
from kinesica.crowd.data.windows import windows_at
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.navigation.live import Detections, stacked


@dataclass(frozen=True)
class Present:
    """Everyone in view at a scene's last time, `now`.

    `history` (agents, steps, 2) holds their sightings as recorded, at `times` (agents, steps).
    """

    ids: ndarray
    now: float
    history: ndarray
    times: ndarray

    @classmethod
    def of(cls, scene: Scene, memory: float) -> "Present":
        """With the last `memory` seconds of each track, and one sighting before them."""
        now = float(scene.time.max())
        people = windows_at(scene, np.array([now]), scene.dt, observed=1).person
        tracks = []
        for start, stop in scene.offsets[people[:, None] + [0, 1]]:
            start += max(np.searchsorted(scene.time[start:stop], now - memory) - 1, 0)
            tracks.append(np.column_stack([scene.time[start:stop], scene.position[start:stop]]))
        return cls(scene.ids[people], now, *stacked(tracks, now))

    def goals(self, by_id: Detections | None) -> list | None:
        """A goal for each of `ids`, with NaN for those that `by_id` leaves out."""
        if not by_id:
            return None
        if not isinstance(by_id, dict):
            raise InputError("goals must map ids to positions, as in {ann: [4.0, 9.5]}.")
        known = {id_text(id_): goal for id_, goal in by_id.items()}
        if absent := sorted(known.keys() - set(self.ids)):
            raise InputError(f"goals names {absent[0]}, who is not present at the last time.")
        return [known.get(id_, [np.nan, np.nan]) for id_ in self.ids]

    def table(self, paths: ndarray, ahead: ndarray) -> pd.DataFrame:
        """The columns id, sample, time, x and y of `paths` (samples, agents, steps, 2)."""
        points = paths.swapaxes(0, 1).round(9)
        agent, sample, step = np.indices(points.shape[:3]).reshape(3, -1)
        x, y = points.reshape(-1, 2).T
        time = (self.now + ahead).round(6)[step]
        return pd.DataFrame({"id": self.ids[agent], "sample": sample, "time": time, "x": x, "y": y})


def offered_paths(forecast: Forecast, samples: int, random: bool = False) -> ndarray:
    """(1 + samples, agents, horizon, 2) The best path, then representative or `random` ones."""
    draw = forecast.sample if random else forecast.representatives
    return torch.cat([forecast.path[None], *([draw(samples)] if samples else [])]).numpy()
