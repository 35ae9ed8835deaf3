"""What an adapted model knows of its site."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import Windows, cut_windows, thin
from kinesica.crowd.model.calibration import Calibration, Cues
from kinesica.crowd.model.detections import cut_at_jumps
from kinesica.crowd.model.fingerprints import fingerprints_of
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.mixture import Prediction
from kinesica.crowd.model.network import Network
from kinesica.crowd.model.precedents import TrackIndex
from kinesica.crowd.model.query import Query

log = logging.getLogger(__name__)

MOST_POINTS = 1_000_000  # at one a tick; of more, the latest are kept
_MOST_CASES = 7000  # that are forecast for the calibration
_CROWDED = 2  # times as many, which only a few huge windows can hold, are sampled by rows
_REPEATED = 3  # one window in this many is forecast a second time, with newcomers
_NEWEST = 3  # the most steps that a newcomer has been seen for
_STALENESS = 60  # the most ticks by which a case's knowledge of the site lags, as it will in use
_RECENCY = 1.5  # the power of a case's rank in time, by which it counts
_SLACK = 0.1  # of a step, by which a history may fall short of the model's memory
_ELSEWHERE = 150  # strides outside the bounds, beyond which positions must be of another place


@dataclass(frozen=True, eq=False)
class Site:
    """The tracks that a model was adapted to, and the corrections that its errors on them gave.

    Attributes:
        recordings: the tracks, with about one point a tick, and numbered in place of their ids.
        step: the model's tick, in seconds.
        stride: the model's stride.
        map: if the tracks came in degrees, the homography from those to their metres.
        calibration: the corrections, once they have been fitted.
    """

    recordings: Sequence[Scene]
    step: float
    stride: float
    map: np.ndarray | None = None
    calibration: Calibration | None = None

    def __deepcopy__(self, memo: dict) -> "Site":
        return self  # a site never changes, so copies of a model share it

    def __repr__(self) -> str:
        (left, bottom), (right, top) = self.bounds
        return (
            f"Site({self.people} people, x {left:.1f} to {right:.1f}, y {bottom:.1f} to {top:.1f})"
        )

    @property
    def people(self) -> int:
        """How many tracks it holds."""
        return sum(len(scene.ids) for scene in self.recordings)

    @cached_property
    def bounds(self) -> np.ndarray:
        """The least and the greatest x and y (2, 2) of the tracks."""
        x, y = np.concatenate([scene.position for scene in self.recordings]).T
        return np.array([[x.min(), y.min()], [x.max(), y.max()]])

    @cached_property
    def index(self) -> TrackIndex:
        """The tracks, for the search for precedents."""
        return TrackIndex.join([TrackIndex.of(s, self.step, self.stride) for s in self.recordings])

    @cached_property
    def fingerprints(self) -> dict[str, float]:
        """The fingerprints by which its tracks are recognised."""
        return fingerprints_of(self.recordings)

    @classmethod
    def of(
        cls, scenes: Sequence[Scene], step: float, stride: float, known: "Site | None" = None
    ) -> "Site":
        """The latest `MOST_POINTS` of `known` and `scenes`, without their wild points.

        A repeated track counts once, and one that jumps counts as two.
        """
        maps = [None if known is None else known.map]
        maps += [scene.homography for scene in scenes if scene.geographic]
        shared = next((each for each in maps if each is not None), None)
        scenes = [*(known.recordings if known else ()), *(scene.on_map(shared) for scene in scenes)]
        seen: set[tuple[float, ...]] = set()
        recordings, room = [], float(MOST_POINTS)
        for scene in reversed(scenes):
            scene = thin(scene, step)
            first = scene.offsets[:-1]
            starts = list(zip(scene.time[first], *scene.position[first].T, strict=True))
            kept = np.array([start not in seen for start in starts], bool)[scene.person]
            seen.update(starts)
            rows = int(room * step / scene.dt)
            if 0 < rows < kept.sum():
                kept &= scene.time >= np.partition(scene.time[kept], -rows)[-rows]
            scene = scene.select(kept)
            if rows > 0 and len(scene):
                room -= len(scene) * scene.dt / step
                kept, person = cut_at_jumps(
                    scene.person, scene.time / step, scene.position / stride
                )
                recordings.append(recording(person, scene.time[kept], scene.position[kept]))
        return cls(recordings[::-1], step, stride, shared)

    def calibrated(
        self, network: Network, predict: Callable[[ModelInputs, Tensor], Prediction]
    ) -> "Site":
        """This site with the corrections for a model's `network` and `predict`.

        The model forecasts a sample of the tracks, each from what had been seen by then.
        """
        dt = max(scene.dt for scene in self.recordings)
        observed = int(np.ceil((network.memory - 1) * self.step / dt - _SLACK)) + 1
        steps = (network.knots.cpu() * self.step / dt).round().clamp_min(1).long().unique()
        most = _MOST_CASES // len(self.recordings) + 1
        cases = cut_windows(self.recordings, dt, observed, int(steps[-1]), most)
        cases = cases.select(slice(None, None, 1 + len(cases) // (_CROWDED * _MOST_CASES)))
        # Later cases count for more: a site changes, and they knew more of it.
        importance = (torch.from_numpy(cases.window) + 1.0).double() ** _RECENCY
        rng = np.random.default_rng(0)
        cases, rows = _with_newcomers(cases, rng)
        until = cases.now / self.step - _STALENESS * rng.random(len(cases)) ** 2
        query = Query.of(cases.history, dt, 1, None, cases.window, None, None, 0, self.step)
        knots = steps.double() * dt / self.step
        with torch.inference_mode():
            inputs = network.inputs(query, self.index, until)
            ticks = knots.expand(len(cases), -1)
            prediction = predict(inputs, ticks)
            truth = inputs.frame.to_local(torch.from_numpy(cases.future)[:, steps - 1])
            people = torch.from_numpy(cases.person * len(self.recordings) + cases.scene)
            cues = Cues.of(inputs, prediction, ticks)
            calibration = Calibration.fit(knots, prediction, cues, truth, people, importance[rows])
        site = replace(self, calibration=calibration)
        vars(site)["index"] = self.index  # so that its search is not built again
        return site

    def correct(self, prediction: Prediction, inputs: ModelInputs, ticks: Tensor) -> Prediction:
        """`prediction` at `ticks` (agents or 1, horizon) with the calibration applied."""
        if self.calibration is None:
            return prediction
        return self.calibration.apply(prediction, Cues.of(inputs, prediction, ticks), ticks)

    def warn_if_elsewhere(self, positions: np.ndarray) -> None:
        """Say once if all of `positions` (n, 2) are far from the site."""
        outside = np.maximum(self.bounds[0] - positions, positions - self.bounds[1]).max(1)
        if len(outside) and outside.min() > _ELSEWHERE * self.stride and "warned" not in vars(self):
            vars(self)["warned"] = True
            log.warning("These people are far from the model's %r, so it goes unused.", self)

    def tensors(self) -> dict[str, Tensor]:
        """All that `from_tensors` needs."""
        rows = [np.column_stack([s.person, s.time, s.position]) for s in self.recordings]
        sizes = torch.tensor([len(part) for part in rows])
        corrections = {} if self.calibration is None else vars(self.calibration)
        placed = {} if self.map is None else {"map": torch.tensor(self.map)}
        return (
            {"rows": torch.from_numpy(np.concatenate(rows)), "sizes": sizes} | placed | corrections
        )

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], step: float, stride: float) -> "Site":
        """The site that gave these `tensors`."""
        corrections = dict(tensors)
        parts = corrections.pop("rows").split(corrections.pop("sizes").tolist())
        recordings = [recording(r[:, 0], r[:, 1], r[:, 2:]) for r in map(Tensor.numpy, parts)]
        shared = corrections.pop("map").numpy() if "map" in tensors else None
        calibration = Calibration(**corrections) if corrections else None
        return cls(recordings, step, stride, shared, calibration)


def recording(person: np.ndarray, time: np.ndarray, position: np.ndarray, unit: str = "m") -> Scene:
    """A scene of rows that are sorted by person and then by time, and are known to be sound."""
    numbers, person = np.unique(person, return_inverse=True)
    ids = np.arange(len(numbers)).astype(str).astype(object)
    return Scene("the site", ids, person, time.copy(), position.copy(), unit=unit)


def _with_newcomers(cases: Windows, rng: np.random.Generator) -> tuple[Windows, np.ndarray]:
    """`cases`, and then some of their windows again, in which half the people have just appeared.

    Those keep up to `_NEWEST` steps, and the others lose their future. Each row's origin in
    `cases` comes with the result.
    """
    again = np.flatnonzero(cases.window % _REPEATED == 0)
    rows = np.r_[np.arange(len(cases)), again]
    both, repeated = cases.select(rows), np.arange(len(rows)) >= len(cases)
    new = repeated & (rng.random(len(rows)) < 0.5)
    hidden = np.arange(cases.history.shape[1], 0, -1) > rng.integers(1, _NEWEST + 1, (len(rows), 1))
    both.history[new[:, None] & hidden] = both.future[repeated & ~new] = np.nan
    return replace(both, window=both.window + repeated * len(cases)), rows
