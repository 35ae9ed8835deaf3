"""The cases of a recording at any frame rate, and their split in time into known and tested."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from kinesica.base.arguments import one_of, real_number, whole_number
from kinesica.base.errors import InputError
from kinesica.crowd.data.checks import LONGEST_STEP
from kinesica.crowd.data.datasets import HELD_OUT, SCORED_SPLITS
from kinesica.crowd.data.resample import resample
from kinesica.crowd.data.sampling import pooled_sample
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, as_scenes
from kinesica.crowd.data.windows import (
    Windows,
    blocks,
    moments_of,
    present_at,
    unbroken_rows,
    windows_at,
)

SEEN, AHEAD = 2.8, 4.8  # seconds; the public benchmarks' 8 sightings and 12 steps
LONGEST_SPAN = 20.0  # seconds, seen or ahead
WALKING = 0.3  # m/s; slower people count as standing
_MOST_SUBSTEPS = 12  # every frame of a video at 30 a second
_MOST_STEPS = 500
_SLACK = 0.01  # of a step, for the rounding of times


@dataclass(frozen=True)
class WindowShape:
    """What is seen and what is forecast. A case is a person who is tracked through all of it.

    A track may miss detections for up to one step at a time.

    Args:
        dt: Seconds between steps.
        observed: Steps that are seen, the last of which is now.
        horizon: Steps that are forecast.
        substeps: Sightings in each step that is seen, for a tracker that is faster than `dt`.
    """

    dt: float = STANDARD_STEP
    observed: int = 8
    horizon: int = 12
    substeps: int = 1

    def __post_init__(self) -> None:
        real_number(self.dt, "dt", above=0)
        whole_number(self.observed, "observed", least=2)
        whole_number(self.horizon, "horizon")
        whole_number(self.substeps, "substeps")

    @classmethod
    def for_scene(
        cls, scene: Scene, seen: float = SEEN, ahead: float = AHEAD, dt: float = STANDARD_STEP
    ) -> WindowShape:
        """The shape that suits `scene`'s frame rate.

        Args:
            scene: A recording.
            seen: Seconds of the past, which are rounded up to whole steps.
            ahead: Seconds to forecast, which are rounded to the nearest step.
            dt: Seconds a step, which are rounded to whole frames.
        """
        real_number(seen, "seen", above=0, most=LONGEST_SPAN)
        real_number(ahead, "ahead", above=0, most=LONGEST_SPAN)
        frames = max(round(real_number(dt, "dt", above=0, most=LONGEST_STEP) / scene.dt), 1)
        dt = frames * scene.dt
        past, horizon = max(math.ceil(seen / dt - _SLACK), 1), max(round(ahead / dt), 1)
        if past + horizon > _MOST_STEPS:
            raise InputError(f"That is over {_MOST_STEPS} steps of {dt:g} s: set a longer dt.")
        return cls(dt, past + 1, horizon, min(frames, _MOST_SUBSTEPS))

    @property
    def seen(self) -> float:
        """Seconds from the first sighting to now."""
        return (self.observed - 1) * self.dt

    @property
    def ahead(self) -> float:
        """Seconds from now to the last step."""
        return self.horizon * self.dt

    @property
    def times(self) -> ndarray:
        """(sightings,) The seconds from now to each column of a history."""
        return np.linspace(-self.seen, 0, (self.observed - 1) * self.substeps + 1)

    def case_times(self, scene: Scene) -> ndarray:
        """(cases,) The last seen time of each case in `scene`, in rising order."""
        moments = moments_of(scene, self.dt)
        window, rows = present_at(scene, moments)
        tracked = self._tracked(scene, scene.person[rows], moments[window])
        return moments.repeat(np.bincount(window[tracked], minlength=len(moments)))

    def cut(self, scene: Scene, moments: ndarray) -> Windows:
        """Everyone present at `moments` (windows,). Only the cases have a future that is not NaN.

        Histories are at `times`, and futures `dt` apart.
        """
        windows = windows_at(scene, moments, self.dt / self.substeps, len(self.times))
        rows = scene.offsets[windows.person, None], scene.offsets[windows.person + 1, None] - 1
        wanted = windows.now[:, None] + self.dt * np.arange(1, self.horizon + 1)
        future = resample(scene.time, scene.position, *rows, wanted).points
        future[~self._tracked(scene, windows.person, windows.now)] = np.nan
        return replace(windows, future=future, dt=self.dt)

    def cut_sample(self, cases: Sequence[tuple[Scene, ndarray]], most: int) -> list[Windows]:
        """`cut` each recording at its `case_times`, or at a sample with about `most` in all."""
        share = most / max(sum(len(nows) for _, nows in cases), 1)
        moments = pooled_sample([np.unique(nows) for _, nows in cases], share)
        return [self.cut(scene, own) for (scene, _), own in zip(cases, moments, strict=True)]

    def stretches(self, scene: Scene) -> tuple[ndarray, ndarray, ndarray]:
        """The person, first time and last time (stretches,) of each part of a track with no gap."""
        first, last = unbroken_rows(scene, self.dt + scene.dt / 2)
        return scene.person[first], scene.time[first], scene.time[last]

    def _tracked(self, scene: Scene, person: ndarray, now: ndarray) -> ndarray:
        """Whether each `person` (rows,) is a case at `now` (rows,)."""
        owner, first, last = self.stretches(scene)
        # With the tracks laid end to end on one clock, a single search finds every row's stretch.
        origin, length = scene.time.min(), np.ptp(scene.time) + self.dt
        starts, tracked = first - origin + length * owner, np.empty(len(now), bool)
        for part in blocks(len(now)):
            own = np.searchsorted(starts, now[part] - origin + length * person[part], "right") - 1
            past, future = now[part] - first[own], last[own] - now[part]
            tracked[part] = np.minimum(past - self.seen, future - self.ahead) >= -_SLACK * self.dt
        return tracked


@dataclass(frozen=True, eq=False)
class TimeSplit:
    """Recordings, cut in time.

    Attributes:
        known: The rows from before `start`, of each recording that has any.
        tested: Each recording that has a tested case, with those cases' last seen times (cases,).
        start: The time at which the first tested window begins.
    """

    known: list[Scene]
    tested: list[tuple[Scene, ndarray]]
    start: float

    def on_map(self, homography: ndarray | None) -> TimeSplit:
        """The same split, after `Scene.on_map`."""
        tested = [(scene.on_map(homography), nows) for scene, nows in self.tested]
        return TimeSplit([scene.on_map(homography) for scene in self.known], tested, self.start)


def split_by_time(
    scenes: Scene | Sequence[Scene], shape: WindowShape | None = None, split: str = "test"
) -> TimeSplit:
    """Test on the last fifth of the cases, and know only what came before the first one began.

    Args:
        scenes: One or more recordings. They are all cut at the same time on their clocks.
        shape: That of a case. By default, the one that suits the first recording.
        split: "validation" leaves the test out, and splits what is known in the same way.
    """
    scenes = as_scenes(scenes, "scenes")
    shape = shape or WindowShape.for_scene(scenes[0])
    if one_of(split, "split", SCORED_SPLITS) == "validation":
        name, scenes = scenes[0].name, split_by_time(scenes, shape).known
        if not scenes:
            raise InputError(f"{name}: nothing precedes the test, so there is no validation part.")
    times = [shape.case_times(scene) for scene in scenes]
    if not any(map(len, times)):
        span = f"{shape.seen + shape.ahead:.3g} s" + " before the test" * (split == "validation")
        remedy = shorter_spans(scenes, shape) or "a shorter seen or ahead"
        raise InputError(f"{scenes[0].name}: nobody is tracked for {span}: set {remedy}.")
    first = float(np.quantile(np.concatenate(times), 1 - HELD_OUT, method="higher"))
    start = first - shape.seen
    before = [scene.select(scene.time < start - _SLACK * scene.dt) for scene in scenes]
    tested = [(scene, nows[nows >= first]) for scene, nows in zip(scenes, times, strict=True)]
    return TimeSplit([s for s in before if len(s)], [t for t in tested if len(t[1])], start)


def is_case(windows: Windows) -> ndarray:
    """(rows,) Who is a case, in windows from `WindowShape.cut`."""
    return ~np.isnan(windows.future[:, 0, 0])


def shorter_spans(scenes: Sequence[Scene], shape: WindowShape) -> str | None:
    """Settings that half of the tracks can fill, if `shape` is too long for that many."""
    lengths = np.concatenate([last - first for _, first, last in map(shape.stretches, scenes)])
    steps = (lengths / shape.dt + _SLACK).astype(int)
    if not len(steps := steps[steps >= 3]):
        return "a shorter dt, seen and ahead"
    if (usual := int(np.median(steps))) >= shape.observed - 1 + shape.horizon:
        return None
    usual -= 1  # since a window starts on a whole step, and a track anywhere
    past = min(max(round(usual * SEEN / (SEEN + AHEAD)), 1), shape.observed - 1)
    ahead = min(usual - past, shape.horizon, math.floor(LONGEST_SPAN / shape.dt))
    return f"shorter spans, such as seen={past * shape.dt:.4g} ahead={ahead * shape.dt:.4g}"
