"""Data sets: scenes split into training, validation and test."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from kinesica.base.errors import InputError
from kinesica.base.files import checksum, data_folder
from kinesica.crowd.data.read import read_scene
from kinesica.crowd.data.scene import STANDARD_STEP, Scene
from kinesica.crowd.data.windows import thin

_TRACK_SUFFIXES = {".csv", ".tsv", ".txt", ".ndjson"}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Scenes to fit on, to choose settings on and to report on, with one time step."""

    train: Sequence[Scene]
    validation: Sequence[Scene]
    test: Sequence[Scene]
    dt: float = STANDARD_STEP
    sequences: Sequence[tuple[float, float]] = ()  # [start, stop) seconds of the test, scored apart
    unit: str = "m"

    def scenes(self, split: str) -> Sequence[Scene]:
        """The scenes of the part that an evaluation is to score."""
        if split not in ("test", "validation"):
            raise InputError(f"evaluation.split={split}: choose test or validation")
        return self.test if split == "test" else self.validation

    def in_pixels(self) -> Dataset:
        """The same people in their images' pixels, as (row, column): the first paper's units."""
        parts = self.train, self.validation, self.test
        train, validation, test = ([_in_pixels(scene) for scene in part] for part in parts)
        return replace(self, train=train, validation=validation, test=test, unit="px")

    def checksum(self) -> str:
        """Identifies the data that is scored: runs that share it can be ranked together."""
        arrays = [array for scene in self.test for array in (scene.time, scene.position)]
        return checksum(*arrays, np.array(self.sequences, dtype=float))

    def inputs_checksum(self) -> str:
        """Identifies all that reaches a model or a metric, whatever the files are called."""
        parts = self.train, self.validation, self.test
        scenes = [scene for part in parts for scene in part]
        arrays = [
            array
            for s in scenes
            for array in (s.person, s.time, s.position, s.homography, s.destinations)
        ]
        layout = {
            "ids": [[scene.ids.tolist() for scene in part] for part in parts],
            "shapes": [np.shape(array) for array in arrays],
            "settings": [self.dt, self.unit, np.ravel(self.sequences).tolist()],
        }
        header = np.frombuffer(json.dumps(layout).encode(), np.uint8)
        return checksum(header, *(array for array in arrays if array is not None))


def split_people(
    scenes: Sequence[Scene], validation: float = 0.2, test: float = 0.2, dt: float | None = None
) -> Dataset:
    """Split each scene by order of arrival, so that nobody is in two parts, even as a neighbour."""
    shares = isinstance(validation, Real) and isinstance(test, Real)
    if not (shares and validation > 0 and test > 0 and validation + test < 1):
        raise InputError(
            f"validation={validation} and test={test} must be positive shares that add to under 1"
        )
    parts = zip(*(_split(scene, [validation + test, test]) for scene in scenes), strict=True)
    train, held_out, tested = ([scene for scene in part if len(scene)] for part in parts)
    if not (train and held_out and tested):
        raise InputError(
            f"{scenes[0].name}: too few people to split into training, validation and test; "
            "`kinesica forecast` needs no training"
        )
    return Dataset(train, held_out, tested, dt or scenes[0].dt)


def own_tracks(
    path: str | Path, validation: float, test: float, dt: float, **reading: Any
) -> Dataset:
    """A user's file, or a folder with one recording a file. `reading` goes to `read_scene`."""
    if not (isinstance(dt, Real) and 0 < dt < np.inf):
        raise InputError(f"dataset.dt={dt} must be a positive number of seconds")
    path = Path(str(path)).expanduser()
    files = [path]
    if path.is_dir() and not (path / "obsmat.txt").exists():
        matrix = Path(str(reading.get("homography"))).resolve()
        files = [file for file in sorted(path.glob("[!.]*")) if file.resolve() != matrix]
        files = [file for file in files if file.suffix.lower() in _TRACK_SUFFIXES]
    if not files:
        raise InputError(f"{path}: no track files ({', '.join(sorted(_TRACK_SUFFIXES))}) in it")
    scenes = [thin(read_scene(file, **reading), dt) for file in files]
    return split_people(scenes, validation, test)


def benchmark_fold(scene: str) -> Dataset:
    """The ETH/UCY fold that leaves `scene` out, with the standard validation files."""
    folder = data_folder("eth_ucy") / scene
    parts = [sorted((folder / part).glob("*.txt")) for part in ("train", "val", "test")]
    if not all(parts):
        raise InputError(f"{folder}: this fold is incomplete; run `kinesica download eth_ucy`")
    train, validation, test = ([read_scene(file, fps=25) for file in part] for part in parts)
    return Dataset(train, validation, test)


def ewap(
    scene: str,
    fps: float,
    sequences: Sequence[Sequence[int]] = (),
    ignore: Sequence[int] = (),
    train_on: str | int | None = None,
) -> Dataset:
    """An ETH Walking Pedestrians scene, on a clock that skips the stretches without annotation.

    With `sequences` (half-open frame ranges), everyone who appears in one is a test person and the
    others train and validate. `train_on` ("194-202", "194+197") names the training people instead,
    test people or not.
    """
    whole = read_scene(data_folder("ewap") / scene / "obsmat.txt", fps=fps)
    times = np.unique(whole.time)
    whole = replace(whole, time=np.searchsorted(times, whole.time) * STANDARD_STEP)
    whole = whole.select_people(~np.isin(whole.ids, [str(id_) for id_ in ignore]))
    if not sequences:
        return split_people([whole])
    ranks = np.searchsorted(times, np.divide(sequences, fps))
    spans = [(start, stop) for start, stop in (ranks * STANDARD_STEP).tolist()]
    inside = np.any([(whole.time >= start) & (whole.time < stop) for start, stop in spans], axis=0)
    tested = np.bincount(whole.person, inside) > 0
    train, validation = _split(whole.select_people(~tested), [0.2])
    dataset = Dataset([train], [validation], [whole.select_people(tested)], sequences=spans)
    if train_on is None:
        return dataset
    train = whole.select_people(_named(whole, str(train_on)))
    validation = validation.select_people(~np.isin(validation.ids, train.ids))
    return replace(dataset, train=[train], validation=[validation] if len(validation) else [])


def _in_pixels(scene: Scene) -> Scene:
    position = scene.to_pixels(scene.position)[:, ::-1].copy()
    return replace(scene, position=position, homography=np.eye(3)[[1, 0, 2]], destinations=None)


def _split(scene: Scene, last_shares: list[float]) -> list[Scene]:
    """Cut the people, in order of arrival, where each of the falling `last_shares` begins."""
    count = len(scene.ids)
    part = np.digitize(np.arange(count), [round(count * (1 - share)) for share in last_shares])
    return [scene.select_people(part == index) for index in range(len(last_shares) + 1)]


def _named(scene: Scene, ranges: str) -> np.ndarray:
    """(people,) Whose number is in `ranges`, such as "194-202+210"."""
    numbers = scene.ids.astype(int)
    try:
        bounds = [[int(end) for end in part.split("-")] for part in ranges.split("+")]
    except ValueError:
        bounds = []
    named = np.any([(numbers >= ends[0]) & (numbers <= ends[-1]) for ends in bounds], axis=0)
    if not named.any():
        raise InputError(f"train_on={ranges} names nobody; write 199, 194-224 or 194+197")
    return named
