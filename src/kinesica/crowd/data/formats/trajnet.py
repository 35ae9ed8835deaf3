"""TrajNet++ ndjson: one JSON object a line, each a "track" row or a "scene" to forecast."""

import json
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.order import frames_per_step
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.text import TextFile
from kinesica.crowd.data.options import ReadOptions

_MALFORMED = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


@dataclass(frozen=True, eq=False)
class TrajnetFile:
    """All that a TrajNet++ file holds, apart from predictions."""

    rows: Rows
    scenes: list[dict]  # each an id, a primary person p, frames s to e, and fps in steps a second
    step: float | None  # frames between sightings


def recognises(file: TextFile) -> bool:
    return bool(file.sample) and file.sample[0][0].startswith("{")


def read(file: TextFile, options: ReadOptions) -> Rows:
    return read_file(file).rows


def read_file(file: TextFile) -> TrajnetFile:
    ids, numbers, scenes = [], [], []
    with file.text() as lines:
        for index, line in enumerate(lines, start=1):
            try:
                record = json.loads(line) if line.strip() else None
                if record is not None and "scene" in record:
                    scenes.append(_scene(record["scene"]))
                elif record is not None and record["track"].get("prediction_number") is None:
                    track = record["track"]
                    numbers.append((float(track["f"]), float(track["x"]), float(track["y"])))
                    ids.append(_person(track["p"]))
            except _MALFORMED:
                raise InputError(
                    f"{file.path}: line {index} is neither a TrajNet++ track (f, p, x, y) "
                    "nor a scene (id, p, s, e)"
                ) from None
    table, people = np.reshape(numbers, (-1, 3)), pd.Series(ids, dtype=object)
    step = frames_per_step(pd.factorize(people)[0], table[:, 0])
    rates = {scene.get("fps") for scene in scenes}
    rate = rates.pop() if len(rates) == 1 else None
    rows = Rows(people, table[:, 0], table[:, 1:], fps=rate * step if rate and step else None)
    return TrajnetFile(rows, scenes, step)


def _person(value: object) -> int | float | str:
    if not isinstance(value, int | float | str):
        raise TypeError(value)
    return value


def _scene(record: dict) -> dict:
    rate = record.get("fps")
    if rate is not None and not 0 < rate < math.inf:
        raise ValueError(rate)
    whole = {key: int(record[key]) for key in ("id", "s", "e")}
    return record | whole | {"p": _person(record["p"])}
