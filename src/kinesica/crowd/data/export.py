"""Writing forecasts as CSV, and tracks and forecasts in TrajNet++'s format."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy import ndarray

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, atomic_write, refuse_overwrite
from kinesica.crowd.data.checks import LONGEST_STEP
from kinesica.crowd.data.formats import trajnet
from kinesica.crowd.data.formats.file import HEAD, TrackFile
from kinesica.crowd.data.present import Present
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, id_text
from kinesica.crowd.data.trajnet_tags import HORIZON, OBSERVED, tagged_scenes
from kinesica.crowd.data.windows import cut_windows, thin

# (the people, dt, horizon) -> (paths, agents, horizon, 2), the best path first
Predictor = Callable[[Present, float, int], ndarray]

_DECIMALS = 4  # of a metre, in a TrajNet++ file
_COLUMNS = ["id", "sample", "time", "x", "y"]
_TRAJNET_NAMES = {"id": "p", "sample": "prediction_number", "time": "f"}
# A forecast's header, a row of a TrajNet++ forecast, or the header of a comparison of runs.
_EXPORT = rf'^{",".join(_COLUMNS)}\s*$|"prediction_number": ?\d| interval,[^,]+ count,[^,]+ rank'


def forecast_table(ids: list, times: ndarray, paths: ndarray) -> pd.DataFrame:
    """A row for each point of `paths` (samples, agents, steps, 2), at `times` (steps,)."""
    points = paths.swapaxes(0, 1).round(9)  # a tenth of a millimetre, even in degrees
    agent, sample, step = np.indices(points.shape[:3]).reshape(3, -1)
    columns = np.array(ids, object)[agent], sample, times.round(6)[step], *points.reshape(-1, 2).T
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))


def is_export(path: Path) -> bool:
    """Whether the file's content shows it to be a forecast, or a table of results."""
    with path.open("rb") as file:
        lines = iter(partial(file.readline, HEAD), b"")
        first = next((line for line in lines if not line.startswith(b'{"scene"')), b"")
    return re.search(_EXPORT.encode(), first) is not None


def write_trajnet(scene: Scene, path: PathLike, dt: float = STANDARD_STEP) -> None:
    """Write tracks as a TrajNet++ data set, with a tagged scene for each 21 steps of a person.

    Args:
        scene: the tracks.
        path: the .ndjson file to write.
        dt: seconds a step. It is rounded to a whole number of the recording's own steps.
    """
    scene = thin(scene, real_number(dt, "dt", above=0, most=LONGEST_STEP))
    seen = cut_windows([scene], scene.dt, observed=1, horizon=0)
    steps = np.diff(seen.now[seen.offsets[:-1]], prepend=0) / scene.dt
    frames = np.cumsum(np.r_[steps[:1].round(), steps[1:].round().clip(min=1)]).astype(int)
    frame, points = frames[seen.window], seen.history[:, 0].round(_DECIMALS)
    ids = np.array([_person(id_) for id_ in scene.ids], object)
    scenes = [
        {"id": index, "p": ids[person], "s": start, "e": start + OBSERVED + HORIZON - 1}
        | {"fps": 1 / scene.dt, "tag": tag}
        for index, (person, start, tag) in enumerate(tagged_scenes(frame, seen.person, points))
    ]
    if not scenes:
        raise InputError(f"{scene.name}: nobody is seen for {OBSERVED + HORIZON} steps in a row")
    x, y = points.T
    _write(path, scenes, [pd.DataFrame({"f": frame, "p": ids[seen.person], "x": x, "y": y})])


def write_trajnet_forecasts(source: PathLike, output: PathLike, predict: Predictor) -> int:
    """Forecast each scene that `source` lists from its first 9 steps, and return their number.

    TrajNet++ scores collisions only if everyone who is seen in any of those steps is forecast. It
    reads only the best path of the neighbours, so only the primary person gets the others.
    """
    refuse_overwrite(output, source)
    file = TrackFile(source)
    rows, scenes, step = trajnet.read_file(file)
    fps = rows.fps
    if not (fps and step):
        raise InputError(f"{file.path}: it lists no TrajNet++ scenes with one frame rate")
    tracks = Scene.from_rows(rows.ids, rows.clock / fps, rows.position, str(file.path))

    def forecasts(record: dict) -> pd.DataFrame:
        now, primary = record["s"] + (OBSERVED - 1) * step, id_text(record["p"])
        observed = tracks.select((record["s"] / fps <= tracks.time) & (tracks.time <= now / fps))
        if primary not in observed.ids[observed.person[observed.time == now / fps]]:
            raise InputError(
                f"{file.path}: scene {record['id']}'s person is absent at frame {now:.0f}"
            )
        people = Present.from_scene(observed, memory=np.inf, patience=np.inf)
        ids, frames = [_person(id_) for id_ in people.ids], now + step * np.arange(1, HORIZON + 1)
        table = forecast_table(
            ids, frames.round().astype(int), predict(people, step / fps, HORIZON)
        )
        table = table[(table["sample"] == 0) | (table["id"] == _person(primary))]
        return table.rename(columns=_TRAJNET_NAMES).assign(scene_id=record["id"])

    _write(output, scenes, map(forecasts, scenes))
    return len(scenes)


def _person(id_: str) -> int | str:
    """An id as a JSON number, if it reads back as the same text."""
    return int(id_) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", id_) else id_


def _write(path: PathLike, scenes: Iterable[dict], tracks: Iterable[pd.DataFrame]) -> None:
    with atomic_write(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"scene": scene}) + "\n" for scene in scenes)
        for table in tracks:
            rows = table.to_json(orient="records", lines=True, double_precision=_DECIMALS)
            file.writelines(f'{{"track": {row}}}\n' for row in rows.splitlines())
