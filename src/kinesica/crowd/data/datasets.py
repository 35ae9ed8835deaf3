"""Data sets: scenes split into training, validation and test."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kinesica.base.arguments import one_of, real_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike, checksum, data_folder
from kinesica.base.outputs import is_output
from kinesica.crowd.data.checks import LONGEST_STEP
from kinesica.crowd.data.export import is_export
from kinesica.crowd.data.formats.research import BENCHMARK_FPS, OBSMAT
from kinesica.crowd.data.homography import SWAP_AXES
from kinesica.crowd.data.options import Columns, ReadOptions
from kinesica.crowd.data.read import read_scene, read_scenes, scene_file
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, as_scenes
from kinesica.crowd.data.windows import FRESH, thin

SCORED_SPLITS = ("test", "validation")
_TEXT, _PACKED = (".csv", ".ndjson", ".tsv", ".txt"), (".gz", ".zip")
_TRACK_SUFFIXES = (*_TEXT, ".parquet", ".sqlite", ".pp", *_PACKED)
HELD_OUT = 0.2  # the usual share of the data, for validation and again for the test

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Scenes with one time step and one unit of length.

    Attributes:
        train: to fit on.
        validation: to choose settings on.
        test: to report on.
        dt: seconds a step.
        sequences: [start, stop) seconds of the test scene, which are scored apart.
        error_unit: "px" to give displacement errors in each scene's pixels, by its homography,
            though models work in metres.
    """

    train: Sequence[Scene]
    validation: Sequence[Scene]
    test: Sequence[Scene]
    dt: float = STANDARD_STEP
    sequences: Sequence[tuple[float, float]] = ()
    error_unit: str = "m"

    def __post_init__(self) -> None:
        one_of(self.error_unit, "error_unit", ("m", "px"))

    @property
    def unit(self) -> str:
        """The scenes' unit of length, "m" or "px"."""
        return [*self.test, *self.validation, *self.train][0].unit

    def scenes(self, split: str) -> Sequence[Scene]:
        """The scenes of the `split` that an evaluation is to score: "test" or "validation"."""
        return getattr(self, one_of(split, "split", SCORED_SPLITS))

    def in_pixels(self) -> Dataset:
        """The same people in their images' pixels, as (row, column): the first paper's units."""
        return self._with_each(_in_pixels)

    def on_map(self, homography: np.ndarray | None) -> Dataset:
        """The same people, after `Scene.on_map`."""
        return self._with_each(lambda scene: scene.on_map(homography))

    def _with_each(self, change: Callable[[Scene], Scene]) -> Dataset:
        parts = self.train, self.validation, self.test
        train, validation, test = (list(map(change, part)) for part in parts)
        return replace(self, train=train, validation=validation, test=test)

    def checksum(self) -> str:
        """Identifies the data that is scored: runs that share it can be ranked together."""
        arrays = [array for scene in self.test for array in (scene.time, scene.position)]
        return checksum(*arrays, np.array(self.sequences, dtype=float))

    def inputs_checksum(self) -> str:
        """Identifies all that reaches a model or a metric, whatever the files are called."""
        layout = [self.dt, self.unit, self.error_unit, np.ravel(self.sequences).tolist()]
        arrays = []
        for index, part in enumerate((self.train, self.validation, self.test)):
            for s in part:
                held = s.person, s.time, s.position, s.homography, s.destinations
                layout += [index, s.ids.tolist(), [a if a is None else np.shape(a) for a in held]]
                arrays += [np.asarray(array) for array in held if array is not None]
        return checksum(json.dumps(layout).encode(), *arrays)


def split_people(
    scenes: Scene | Sequence[Scene],
    validation: float = HELD_OUT,
    test: float = HELD_OUT,
    dt: float | None = None,
) -> Dataset:
    """Split each scene by order of arrival, so that nobody is in two parts, even as a neighbour.

    Args:
        scenes: one or more recordings.
        validation: the share of the people to choose settings on.
        test: the share to report on: the last to arrive.
        dt: seconds a step; by default, the first scene's own.
    """
    scenes = as_scenes(scenes, "scenes")
    real_number(test, "test", above=0, below=1)
    real_number(validation, "validation", above=0, below=1 - test)
    dt = scenes[0].dt if dt is None else real_number(dt, "dt", above=0, most=LONGEST_STEP)
    parts = zip(
        *(split_arrivals(scene, [validation + test, test]) for scene in scenes), strict=True
    )
    train, held_out, tested = ([scene for scene in part if len(scene)] for part in parts)
    if not (train and held_out and tested):
        raise InputError(
            f"{scenes[0].name}: too few people to split into training, validation and test; "
            "the model that ships needs no training"
        )
    return Dataset(train, held_out, tested, dt)


def own_tracks(
    path: PathLike,
    validation: float = HELD_OUT,
    test: float = HELD_OUT,
    dt: float = STANDARD_STEP,
    format: str | None = None,
    fps: float | None = None,
    scale: float | None = None,
    homography: Any = None,
    degrees: bool = False,
    columns: Columns | None = None,
    labels: Sequence[str] | None = None,
) -> Dataset:
    """A user's own recordings, split by `split_people`. From `format` on, see `read_scene`.

    Args:
        path: a file, or a folder with one recording a file. kinesica's outputs in it are left out.
        validation: the share of the people to choose settings on.
        test: the share to report on.
        dt: tracks that were recorded more often are thinned to about this many seconds a step.
    """
    real_number(dt, "dt", above=0, most=LONGEST_STEP)
    options = ReadOptions(format, fps, scale, homography, degrees, columns, labels)
    scenes = read_scenes(track_files(path, homography), options)
    finest = min(scene.dt for scene in scenes)
    if dt != STANDARD_STEP and dt < FRESH * finest:
        raise ArgumentError("dt", f"can only thin tracks, and these have a row every {finest:g} s.")
    return split_people([thin(scene, dt) for scene in scenes], validation, test)


def benchmark_fold(scene: str) -> Dataset:
    """The ETH/UCY fold that leaves `scene` out, with the standard validation files."""
    folder = data_folder("eth_ucy") / scene
    parts = [sorted((folder / part).glob("*.txt")) for part in ("train", "val", "test")]
    if not all(parts):
        raise InputError(f"{folder}: this fold is incomplete; run `kinesica download eth_ucy`")
    train, validation, test = (read_scenes(part, ReadOptions(fps=BENCHMARK_FPS)) for part in parts)
    return Dataset(train, validation, test)


def ewap(
    scene: str,
    fps: float,
    sequences: Sequence[Sequence[int]] = (),
    ignore: Sequence[int] = (),
    train_on: str | int | None = None,
) -> Dataset:
    """An ETH Walking Pedestrians scene, on a clock that skips the stretches without annotation.

    Args:
        scene: its folder's name.
        fps: its video's frames per second.
        sequences: half-open frame ranges. Everyone who appears in one is a test person, and the
            others train and validate. Without any, the scene is split by `split_people`.
        ignore: the ids of people to leave out.
        train_on: with `sequences`, the people to train on instead, test people or not, written
            as "199", "194-202" or "194+197".
    """
    whole = read_scene(data_folder("ewap") / scene / OBSMAT, fps=fps)
    times, dt = np.unique(whole.time), whole.dt
    whole = replace(whole, time=np.searchsorted(times, whole.time) * dt)
    if np.ndim(ignore) != 1 or not set(map(str, ignore)) <= set(whole.ids):
        raise ArgumentError("ignore", f"must list people of {scene}, not {ignore!r}.")
    whole = whole.select_people(~np.isin(whole.ids, [str(id_) for id_ in ignore]))
    if not sequences:
        if train_on is not None:
            raise ArgumentError("train_on", "has no effect on a scene without sequences.")
        return split_people([whole])
    spans = [(start * dt, stop * dt) for start, stop in _ranks(sequences, times, fps)]
    inside = np.any([(whole.time >= start) & (whole.time < stop) for start, stop in spans], axis=0)
    tested = np.bincount(whole.person, inside) > 0
    train, validation = split_arrivals(whole.select_people(~tested), [HELD_OUT])
    dataset = Dataset([train], [validation], [whole.select_people(tested)], dt, spans)
    if train_on is None:
        return dataset
    train = whole.select_people(_named(whole, str(train_on)))
    validation = validation.select_people(~np.isin(validation.ids, train.ids))
    return replace(dataset, train=[train], validation=[validation] if len(validation) else [])


def track_files(path: PathLike, homography: object = None) -> list[Path]:
    """`path` if it is one recording, or else the recordings in it, without kinesica's outputs.

    Args:
        path: a file or a folder.
        homography: the reader's setting, since a matrix's file may lie among the tracks.
    """
    path = Path(str(path)).expanduser()
    if not path.is_dir() or scene_file(path):
        return [path]
    matrix = Path(str(homography)).expanduser().resolve()
    files = [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() in _TRACK_SUFFIXES]
    files = [file for file in files if file.is_file() and file.resolve() != matrix]
    files = files or list(filter(None, map(scene_file, sorted(path.glob("[!.]*/")))))
    if texts := [file for file in files if file.suffix.lower() in _TEXT and not is_export(file)]:
        # Beside text, an archive or a database is as likely to be a copy, or no tracks at all.
        stems = {file.stem for file in texts} | {file.name for file in texts}
        others = [file for file in files if file.suffix.lower() not in _TEXT]
        if doubtful := [f for f in others if f.stem in stems or f.suffix in (".zip", ".sqlite")]:
            names = ", ".join(file.name for file in doubtful)
            log.warning("Left out of %s, as a copy or an archive beside text: %s.", path, names)
            files = [file for file in files if file not in doubtful]
    if ours := [file for file in files if is_output(file) or is_export(file)]:
        names = ", ".join(file.name for file in ours)
        log.warning("Left out of %s, as kinesica's own output: %s.", path, names)
    if len(ours) == len(files):
        raise InputError(f"{path}: no track files ({', '.join(_TRACK_SUFFIXES)}) in it")
    return [file for file in files if file not in ours]


def _in_pixels(scene: Scene) -> Scene:
    position = scene.to_pixels(scene.position)[:, ::-1].copy()
    return replace(
        scene,
        position=position,
        homography=SWAP_AXES,
        destinations=None,
        unit="px",
        geographic=False,
    )


def split_arrivals(scene: Scene, last_shares: list[float]) -> list[Scene]:
    """Cut the people, in order of arrival, where each of the falling `last_shares` begins."""
    count = len(scene.ids)
    part = np.digitize(np.arange(count), [round(count * (1 - share)) for share in last_shares])
    return [scene.select_people(part == index) for index in range(len(last_shares) + 1)]


def _ranks(sequences: Sequence[Sequence[int]], times: np.ndarray, fps: float) -> list[list[int]]:
    """Frame ranges as ranges of indices into the annotated `times`."""
    with suppress(TypeError, ValueError):
        ranks = np.searchsorted(times, np.divide(sequences, fps))
        if ranks.shape == (len(sequences), 2) and (np.diff(ranks) > 0).all():
            return ranks.tolist()
    raise ArgumentError("sequences", "must be [start, stop) pairs, each with an annotated frame.")


def _named(scene: Scene, ranges: str) -> np.ndarray:
    """(people,) Whose number is in `ranges`, such as "194-202+210"."""
    numbers = scene.ids.astype(int)
    with suppress(ValueError):
        bounds = [[int(end) for end in part.split("-", 1)] for part in ranges.split("+")]
        named = np.array([(ends[0] <= numbers) & (numbers <= ends[-1]) for ends in bounds])
        if named.any(axis=1).all():
            return np.logical_or.reduce(named)
    raise ArgumentError("train_on", f"must name people, as 199, 194-224 or 194+197, not {ranges}.")
