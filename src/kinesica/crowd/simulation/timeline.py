"""A recording, arranged so that a simulator can be shown other positions than the recorded ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy import ndarray

from kinesica.base.errors import InputError
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.scene import STANDARD_STEP, Scene
from kinesica.crowd.data.spans import FEWEST_MOVES, sequences_of, within
from kinesica.crowd.data.windows import Windows, cut_windows, thin
from kinesica.crowd.model.conversion import as_array
from kinesica.crowd.simulation.simulators import OBSERVED, ModelSimulator, Simulator

_MOST_ROWS = 500_000  # a timeline holds every one with its past, and cannot be sampled


class Timeline:
    """The rows of one scene's windows, one for each person at each step, linked through time.

    Every position that a simulator may replace is a point, numbered as follows: point r is where
    row r's person is one step later, and point rows + r is where that person is at row r itself,
    which is used only if no earlier row leads there.

    Attributes:
        cases: The windows, each with one step of future.
        recorded: (points, 2), the points as they were recorded.
        moving: (rows,), whether the row's person is seen both now and one step later.
        trails: (rows, steps), the points that make up each row's history, with -1 for the steps
            before the person's first row or last gap.
    """

    def __init__(self, cases: Windows, name: str) -> None:
        self.cases, rows = cases, len(cases)
        self.recorded = np.concatenate([cases.future[:, 0], cases.history[:, -1]])
        self.moving = np.isfinite(self.recorded).reshape(2, rows, 2).all(axis=(0, 2))
        if self.moving.sum() < FEWEST_MOVES:
            raise InputError(f"{name}: the tracks are too short to judge a simulator on.")
        order = np.lexsort((cases.now, cases.person))
        linked = (np.diff(cases.person[order]) == 0) & self.moving[order[:-1]]
        linked &= np.diff(cases.now[order]) < 1.5 * cases.dt
        before = np.full(rows, -1)
        before[order[1:][linked]] = order[:-1][linked]
        self.trails = np.full(cases.history.shape[:2], -1)
        self.trails[:, -1] = np.where(before < 0, rows + np.arange(rows), before)
        for frame in self.frames():
            known = frame[before[frame] >= 0]
            self.trails[known, :-1] = self.trails[before[known], 1:]

    @classmethod
    def of(cls, scene: "Scene | Timeline", simulator: Simulator | None = None) -> "Timeline":
        """A whole scene, in steps of about 0.4 s. Warns if `simulator` was trained on it."""
        if isinstance(scene, Timeline):
            return scene
        if not isinstance(scene, Scene):
            raise InputError(f"scene must be a Scene, not a {type(scene).__name__}.")
        if isinstance(simulator, ModelSimulator):
            simulator.forecaster.warn_if_trained_on([scene])
        scene = thin(scene, STANDARD_STEP)
        _require_short([scene])
        return cls(cut_windows([scene], scene.dt, OBSERVED, horizon=1), scene.name)

    @property
    def stride(self) -> float:
        """The mean length of a recorded step, in the data's own unit."""
        now, later = self.recorded.reshape(2, -1, 2)[::-1, self.moving]
        return float(np.linalg.norm(later - now, axis=-1).mean())

    def frames(self, together: int = 1) -> Iterator[ndarray]:
        """The rows of each step in turn, or of so many steps `together`."""
        edges = np.unique([*self.cases.offsets[::together], len(self.cases)])
        return (np.arange(start, stop) for start, stop in pairwise(edges))

    def histories(self, rows: ndarray, points: ndarray) -> ndarray:
        """(worlds, rows, steps, 2) The pasts of `rows`, given `points` (worlds, points, 2)."""
        trails = self.trails[rows]
        return np.where(trails[..., None] < 0, self.cases.history[rows], points[:, trails])

    def advance(self, simulator: Simulator, rows: ndarray, histories: ndarray) -> ndarray:
        """(worlds, rows, 2) The simulator's next positions, after `histories`."""
        if not callable(simulator):
            raise InputError(f"A simulator is a function of a crowd, not {simulator!r}.")
        worlds, crowd = len(histories), self.cases.select(np.tile(rows, len(histories)))
        crowd = replace(
            crowd,
            history=histories.reshape(len(crowd), -1, 2),
            future=np.full_like(crowd.future, np.nan),
            window=crowd.window + np.arange(worlds).repeat(len(rows)) * (crowd.window.max() + 1),
        )
        result = as_array(simulator(crowd), "a simulator's result", (len(crowd), 2)).numpy()
        result = result.reshape(worlds, len(rows), 2)
        if np.isnan(result[:, self.moving[rows]]).any():
            raise InputError(
                "The simulator gave NaN. A history is NaN before a person's first step, and so are "
                "goals that are not revealed."
            )
        return result

    def errors(self, simulator: Simulator) -> ndarray:
        """(moves, 2) Recorded less simulated, one step on from every recorded history."""
        guesses = [
            self.advance(simulator, rows, self.cases.history[None, rows])[0]
            for rows in self.frames(together=200)
        ]
        return (self.cases.future[:, 0] - np.concatenate(guesses))[self.moving]

    def rollout(self, simulator: Simulator) -> tuple[Scene, Scene]:
        """The recording, and the simulator's version: people enter with two recorded positions."""
        points = self.recorded[None].copy()
        under_way = ~np.isnan(self.cases.history[:, -2, 0])
        for rows in self.frames():
            moved = self.advance(simulator, rows, self.histories(rows, points))
            points[:, rows[under_way[rows]]] = moved[:, under_way[rows]]
        return self._scene(self.recorded), self._scene(points[0])

    def _scene(self, points: ndarray) -> Scene:
        order = np.lexsort((self.cases.now, self.cases.person))
        order = order[np.isfinite(self.recorded[self.trails[order, -1], 0])]
        people, person = np.unique(self.cases.person[order], return_inverse=True)
        position = points[self.trails[order, -1]]
        return Scene("rollout", people.astype(str), person, self.cases.now[order], position)


def timelines(dataset: Dataset, split: str) -> list[Timeline]:
    """One for each of the sequences in a `split` of `dataset`, or else for each of its scenes."""
    _require_short(scenes := dataset.scenes(split))
    parts = [(cut_windows([scene], dataset.dt, OBSERVED, 1), scene.name) for scene in scenes]
    if sequences := sequences_of(dataset, split):
        ((cases, name),) = parts
        parts = [(cases.select(rows), name) for rows in within(cases.now, sequences)]
    return [Timeline(cases, name) for cases, name in parts]


def _require_short(scenes: Sequence[Scene]) -> None:
    if (rows := sum(map(len, scenes))) > _MOST_ROWS:
        raise InputError(
            f"{scenes[0].name}: a simulator is judged on up to {_MOST_ROWS:,} positions, and these "
            f"are {rows:,}: hold out a smaller share, or take a part of the recording."
        )
