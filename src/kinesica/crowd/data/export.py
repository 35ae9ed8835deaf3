"""Writing forecasts as CSV, and tracks and forecasts in TrajNet++'s format."""

import csv
import io
import json
import re
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import pandas as pd
from numpy import ndarray

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, atomic_write, csv_text, refuse_overwrite
from kinesica.base.progress import track
from kinesica.crowd.data.checks import LONGEST_STEP
from kinesica.crowd.data.formats import trajnet
from kinesica.crowd.data.formats.file import HEAD, TrackFile
from kinesica.crowd.data.present import Present
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, id_text
from kinesica.crowd.data.trajnet_tags import HORIZON, OBSERVED, tagged_scenes
from kinesica.crowd.data.windows import cut_windows, thin

# (the people, the primary one's row, dt, horizon) -> everyone's best path (agents, horizon, 2),
# and the primary person's other paths (samples, horizon, 2)
Predictor = Callable[[Present, int, float, int], tuple[ndarray, ndarray]]

_DECIMALS = 4  # of a metre, in a TrajNet++ file
_ROW_BYTES = 32  # in a short row of a forecast
_COLUMNS = ["id", "sample", "time", "x", "y"]
# A forecast's header, a row of a TrajNet++ forecast, or the header of a comparison of runs.
_EXPORT = rf'^{",".join(_COLUMNS)}\s*$|"prediction_number": ?\d| interval,[^,]+ count,[^,]+ rank'


def write_forecast(
    path: PathLike, ids: list, samples: int, times: ndarray, parts: Iterable[ndarray]
) -> None:
    """Write a CSV with a row for each point of each path, without holding them all at once.

    Args:
        path: the file to write.
        ids: the people.
        samples: how many paths each has.
        times: (steps,), those of a path's points.
        parts: the paths (agents, samples, steps, 2) of a few people at a time, in order.
    """
    guarded = io.StringIO(csv_text(pd.DataFrame({"id": ids})), newline="")
    _, *cells = chain.from_iterable(csv.reader(guarded))
    numbers = [text for text in map(str, range(samples)) for _ in times]
    seconds = [*map(str, times.round(6).tolist())] * samples
    with atomic_write(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        _require_room(temporary, len(ids) * len(numbers))
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_COLUMNS)
        people = track(chain.from_iterable(parts), "Forecasting", len(ids))
        for cell, paths in zip(cells, people, strict=True):
            x, y = paths.reshape(-1, 2).T.round(9).tolist()  # a tenth of a millimetre in degrees
            writer.writerows(zip(repeat(cell), numbers, seconds, x, y))


def _require_room(file: Path, rows: int) -> None:
    if rows * _ROW_BYTES > (free := shutil.disk_usage(file).free):
        raise InputError(
            f"The forecast's {rows:,} rows need over {rows * _ROW_BYTES / 1e9:,.1f} GB, and "
            f"{file.parent} has {free / 1e9:,.1f} GB free: ask for fewer samples or steps."
        )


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
    order = tracks.time.argsort()
    times = tracks.time[order]

    def forecasts(record: dict) -> pd.DataFrame:
        now, primary = record["s"] + (OBSERVED - 1) * step, id_text(record["p"])
        span = slice(times.searchsorted(record["s"] / fps), times.searchsorted(now / fps, "right"))
        observed = tracks.select(np.sort(order[span]))
        if primary not in observed.ids[observed.person[observed.time == now / fps]]:
            raise InputError(
                f"{file.path}: scene {record['id']}'s person is absent at frame {now:.0f}"
            )
        people = Present.from_scene(observed, memory=np.inf, patience=np.inf)
        row = people.ids.index(primary)
        best, others = predict(people, row, step / fps, HORIZON)
        paths = [(id_, 0, path) for id_, path in zip(people.ids, best, strict=True)]
        paths[row + 1 : row + 1] = [(primary, 1 + n, path) for n, path in enumerate(others)]
        frames = (now + step * np.arange(1, HORIZON + 1)).round().astype(int).tolist()
        table = [
            (_person(id_), number, frame, x, y, record["id"])
            for id_, number, path in paths
            for frame, (x, y) in zip(frames, path.tolist(), strict=True)
        ]
        return pd.DataFrame(table, columns=["p", "prediction_number", "f", "x", "y", "scene_id"])

    _write(output, scenes, map(forecasts, track(scenes, "Forecasting")))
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
