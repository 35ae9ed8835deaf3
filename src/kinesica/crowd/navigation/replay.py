"""Replaying a recorded crowd with a robot in one person's place. The others do not react."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.resample import resample
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import windows_at
from kinesica.crowd.metrics.displacement import closest_approach
from kinesica.crowd.navigation.drives import LEG
from kinesica.crowd.navigation.live import Detections

_WARM_UP = 8  # frames that the robot watches before it sets off
_SPARE_TIME = 10.0  # seconds allowed on top of twice the time that the trip needs


class Driver(Protocol):
    """What `Planner` and the baselines share. `step` gives something that has a `velocity`."""

    def observe(self, time: float, position: ndarray, people: Detections) -> None: ...

    def step(self, time: float, position: ndarray, people: Detections) -> Any: ...


@dataclass(frozen=True)
class Episode:
    """One person's trip, and everyone else at a frame every 0.4 s from shortly before it.

    `seen` (frames, people, 2) uses nothing recorded after each frame, and `crowd` is where they
    truly were from the start on. Both are NaN for someone who is not in view.
    """

    walked: ndarray  # (steps, 2) the person's own path, at the same frames
    seen: ndarray
    crowd: ndarray

    @classmethod
    def of(cls, scene: Scene, person: int, max_speed: float) -> "Episode":
        rows = slice(*scene.offsets[person : person + 2])
        time, track = scene.time[rows] - scene.time[rows][0], scene.position[rows]
        needed = max(time[-1], float(np.linalg.norm(track[-1] - track[0])) / max_speed)
        frames = LEG * np.arange(-_WARM_UP, math.ceil((2 * needed + _SPARE_TIME) / LEG) + 1)
        # Slightly late, so that rounding never hides the row recorded at a frame's very time.
        moments = scene.time[rows][0] + frames + 1e-3 * scene.dt
        windows = windows_at(scene, moments, LEG, observed=1, horizon=1)
        others = windows.person != person
        people, column = np.unique(windows.person[others], return_inverse=True)
        seen, following = np.full((2, len(frames), len(people), 2), np.nan)
        seen[windows.window[others], column] = windows.history[others, 0]
        following[windows.window[others], column] = windows.future[others, 0]
        crowd = np.where(np.isnan(following[:-1]), seen[1:], following[:-1])[_WARM_UP - 1 :]
        own = LEG * np.arange(math.ceil(time[-1] / LEG - 1e-3) + 1)
        walked = resample(time, track, 0, len(time) - 1, own.clip(max=time[-1])).points
        return cls(walked, seen, crowd)

    @property
    def goal(self) -> ndarray:
        return self.walked[-1]

    def distances(self, path: ndarray) -> ndarray:
        """(steps, people) How close each person comes during the stride to each step of `path`."""
        offsets = self.crowd[: len(path)] - path[:, None]
        before = np.concatenate([offsets[:1], offsets[:-1]])
        return closest_approach(np.where(np.isnan(before), offsets, before), offsets)

    def drive(self, driver: Driver, tolerance: float) -> ndarray:
        """The robot's path (steps, 2), until it is within `tolerance` of the goal or time is up."""
        path = [self.walked[0]]
        for frame, points in enumerate(self.seen[:-1], start=-_WARM_UP):
            people = {int(i): points[i] for i in np.flatnonzero(~np.isnan(points[:, 0]))}
            if frame < 0:
                driver.observe(frame * LEG, path[-1], people)
                continue
            path.append(path[-1] + LEG * driver.step(frame * LEG, path[-1], people).velocity)
            if np.linalg.norm(path[-1] - self.goal) <= tolerance:
                break
        return np.array(path)


def trips(scenes: Sequence[Scene], shortest: float) -> list[tuple[Scene, int]]:
    """Everyone who ends at least `shortest` metres from where they began."""
    return [
        (scene, person)
        for scene in scenes
        for person, (_, track) in enumerate(scene.tracks())
        if np.linalg.norm(track[-1] - track[0]) >= shortest
    ]
