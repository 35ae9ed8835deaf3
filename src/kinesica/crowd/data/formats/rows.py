"""What a reader hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}  # in each unit
_FIRST_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Rows:
    """A file's sightings in its own units, with whatever it says about those units."""

    ids: Any  # (rows,), or None for one walker
    clock: np.ndarray  # (rows,)
    position: np.ndarray  # (rows, 2)
    fps: float | None = None  # frames per second, if the file says
    in_seconds: bool = False  # the clock counts seconds, not frames
    unit: str = "m"  # a key of METRES, "px" or "deg"
    labels: Any = None  # (rows,) the kind of road user
    homography: np.ndarray | None = None  # (3, 3) from the image's (column, row) to `position`
    image: Path | None = None
    destinations: np.ndarray | None = None  # (places, 2), in the unit of `position`
    geographic: bool = False  # whether the homography is from longitude and latitude


def frames_per_step(ids: Any, frames: np.ndarray) -> float | None:
    """The usual number of frames between two sightings of a person, judged by the first rows."""
    steps = track_steps(pd.factorize(ids[:_FIRST_ROWS])[0], *[frames[:_FIRST_ROWS]] * 2)
    return float(np.quantile(steps[steps > 0], 0.25, method="lower")) if (steps > 0).any() else None


def track_steps(ids: np.ndarray, frames: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How `values` (rows, ...) change from each sighting of a person to the next."""
    order = np.lexsort((frames, ids))
    return np.diff(values[order], axis=0)[np.diff(ids[order]) == 0]
