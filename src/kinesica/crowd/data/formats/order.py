"""Telling, without a header, which column is the id and which the frame, and the frame step."""

import numpy as np
import pandas as pd

from kinesica.crowd.data.formats.text import TextFile

BENCHMARK_FPS, BENCHMARK_STEP = 25, 10  # the ETH/UCY benchmark has a row every 10 frames
_FIRST_ROWS = 10_000


def frames_per_step(ids: np.ndarray, frames: np.ndarray) -> float | None:
    """The usual number of frames between two sightings of a person, judged by the first rows."""
    steps = _steps(ids[:_FIRST_ROWS], frames[:_FIRST_ROWS], frames[:_FIRST_ROWS])
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.25, method="lower")) if len(steps) else None


def in_order(file: TextFile, id_column: int, frame_column: int) -> bool:
    """Whether the first rows make tracks at least as well as they do with id and frame swapped."""
    sample = pd.DataFrame([row[:4] for row in file.sample if len(row) == file.width])
    table = sample.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    table = table[np.isfinite(table).all(axis=1)]
    ids, frames, position = table[:, id_column], table[:, frame_column], table[:, 2:]
    return frames_per_step(ids, frames) == BENCHMARK_STEP or (
        _stride(ids, frames, position) <= _stride(frames, ids, position)
    )


def _stride(ids: np.ndarray, frames: np.ndarray, position: np.ndarray) -> float:
    """The median distance between a person's successive sightings."""
    steps = _steps(ids, frames, position)
    return float(np.median(np.hypot(*steps.T))) if len(steps) else np.inf


def _steps(ids: np.ndarray, frames: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How `values` (rows, ...) change from each sighting of a person to the next."""
    order = np.lexsort((frames, ids))
    return np.diff(values[order], axis=0)[ids[order][1:] == ids[order][:-1]]
