"""TrajNet++ ndjson: one JSON object a line, each a "track" row or a "scene" to forecast."""

import json
import math
import re
import sys
from array import array

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.file import TrackFile
from kinesica.crowd.data.formats.rows import Rows, frames_per_step

_MALFORMED = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


def recognises(file: TrackFile) -> bool:
    return bool(re.match(r'{.*"(track|scene)" ?: ?{', " ".join(file.sample[0])))


def read_file(file: TrackFile) -> tuple[Rows, list[dict], float | None]:
    """The tracks without predictions, the scenes, and the frames between sightings.

    A scene has an id, a primary person p, the frames s to e, and fps in steps a second.
    """
    ids, numbers, scenes = [], array("d"), []
    with file.text() as lines:
        for index, line in enumerate(lines, start=1):
            try:
                record = json.loads(line) if line.strip() else None
                if record is not None and "scene" in record:
                    scenes.append(_scene(record["scene"]))
                elif record is not None and record["track"].get("prediction_number") is None:
                    track = record["track"]
                    numbers.extend((float(track["f"]), float(track["x"]), float(track["y"])))
                    ids.append(_person(track["p"]))
            except _MALFORMED:
                raise InputError(
                    f"{file.path}: line {index} is neither a TrajNet++ track (f, p, x, y) "
                    "nor a scene (id, p, s, e)"
                ) from None
    table, people = np.frombuffer(numbers).reshape(-1, 3), pd.Series(ids, dtype=object)
    step = frames_per_step(people, table[:, 0])
    rates = {scene.get("fps") for scene in scenes}
    rate = rates.pop() if len(rates) == 1 else None
    rows = Rows(people, table[:, 0], table[:, 1:], fps=rate * step if rate and step else None)
    return rows, scenes, step


def _person(value: object) -> int | float | str:
    if not isinstance(value, int | float | str):
        raise TypeError(value)
    return value


def _scene(record: dict) -> dict:
    rate = record.get("fps")
    if rate is not None and not 0 < rate < math.inf:
        raise ValueError(rate)
    whole = {key: int(record[key]) for key in ("id", "s", "e")}
    if max(abs(whole["s"]), abs(whole["e"])) > sys.float_info.max:
        raise OverflowError(whole)
    return record | whole | {"p": _person(record["p"])}
