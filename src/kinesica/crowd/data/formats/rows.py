"""What a reader is told, and what it hands back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from kinesica.base.errors import InputError

Columns = Mapping[str, str] | Sequence[str]


@dataclass(frozen=True, eq=False)
class Options:
    """What the user says about a file; see `read_scene`."""

    fps: float | None = None
    scale: float | None = None
    homography: Any = None
    degrees: bool = False
    columns: Columns | None = None
    labels: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for name, value in (("fps", self.fps), ("scale", self.scale)):
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InputError(f"{name}={value!r} must be a positive number")
        for name, names in (("columns", self.columns), ("labels", self.labels)):
            if isinstance(names, str) or not isinstance(names, Mapping | Sequence | None):
                raise InputError(f"{name}={names!r} must be a list of names, such as [a,b]")
        if not isinstance(self.degrees, bool):
            raise InputError(f"degrees={self.degrees!r} must be true or false")
        if (self.scale is not None) + (self.homography is not None) + self.degrees > 1:
            raise InputError("scale=, homography= and degrees= each settle the unit: give only one")


@dataclass(frozen=True, eq=False)
class Rows:
    """A file's sightings in its own units, with whatever it says about those units."""

    ids: Any  # (rows,)
    clock: np.ndarray  # (rows,)
    position: np.ndarray  # (rows, 2)
    fps: float | None = None  # frames per second, if the file says
    in_seconds: bool = False  # the clock counts seconds, not frames
    unit: str = "m"  # a key of METRES, "px" or "deg"
    homography: np.ndarray | None = None
    image: Path | None = None
    destinations: np.ndarray | None = None


METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
