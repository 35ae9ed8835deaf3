"""What a reader hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}  # in each unit


@dataclass(frozen=True, eq=False)
class Rows:
    """A file's sightings in its own units, with whatever it says about those units."""

    ids: Any  # (rows,)
    clock: np.ndarray  # (rows,)
    position: np.ndarray  # (rows, 2)
    fps: float | None = None  # frames per second, if the file says
    in_seconds: bool = False  # the clock counts seconds, not frames
    unit: str = "m"  # a key of METRES, "px" or "deg"
    homography: np.ndarray | None = None  # (3, 3) from the image's (column, row) to `position`
    image: Path | None = None
    destinations: np.ndarray | None = None  # (places, 2), in the unit of `position`
    geographic: bool = False  # whether the homography is from longitude and latitude
