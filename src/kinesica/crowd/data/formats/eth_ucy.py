"""The ETH/UCY benchmark's text: frame, id, x, y in metres, with a row every 10 frames of 25 fps."""

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.rows import Options, Rows, frames_per_step, steps_of
from kinesica.crowd.data.formats.text import TextFile


def recognises(file: TextFile) -> bool:
    """Four bare numbers a row, unless they make better tracks with the id first."""
    if file.width != 4:
        return False
    sample = pd.DataFrame([row for row in file.sample[:1000] if len(row) == 4])
    table = sample.apply(pd.to_numeric, errors="coerce").dropna().to_numpy(dtype=float)
    frames, ids, position = table[:, 0], table[:, 1], table[:, 2:]
    if frames_per_step(ids, frames) != 10 and (
        _stride(frames, ids, position) < _stride(ids, frames, position)
    ):
        raise InputError(
            f"{file.path}: without a header, the order of its columns is unclear; "
            "set columns=[id,frame,x,y] or whichever order it has"
        )
    return True


def read(file: TextFile, options: Options) -> Rows:
    table = file.numbers(at_least=4).to_numpy(dtype=float)
    standard = frames_per_step(table[:, 1], table[:, 0]) == 10
    return Rows(table[:, 1], table[:, 0], table[:, 2:4], fps=25 if standard else None)


def _stride(ids: np.ndarray, frames: np.ndarray, position: np.ndarray) -> float:
    steps = steps_of(ids, frames, position)
    return float(np.median(np.hypot(*steps.T))) if len(steps) else np.inf
