"""What a reader hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Rows:
    """A file's sightings in its own units, with whatever it says about those units."""

    ids: Any  # (rows,)
    clock: np.ndarray  # (rows,) frames or seconds
    position: np.ndarray  # (rows, 2)
    fps: float | None  # ticks of the clock per second; None if the file does not say
    scale: float | None = 1.0  # metres per unit of position; None for pixels of unknown size
    degrees: bool = False  # positions are longitude and latitude
    homography: np.ndarray | None = None
    image: Path | None = None
    destinations: np.ndarray | None = None
