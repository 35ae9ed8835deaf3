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
    sample = pd.DataFrame([row for row in file.sample if len(row) == 4])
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
    table = file.numbers(at_least=4)
    frames, ids = table[0].to_numpy(dtype=float), table[1].to_numpy()
    fps = 25 if frames_per_step(ids, frames) == 10 else None
    return Rows(ids, frames, np.column_stack([table[2], table[3]]), fps)


def _stride(ids: np.ndarray, frames: np.ndarray, position: np.ndarray) -> float:
    steps = steps_of(ids, frames, position)
    return float(np.median(np.hypot(*steps.T))) if len(steps) else np.inf
