"""Reading tracks from any supported source. Units and clocks are settled here, once."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.crowd.data.formats import (
    delimited,
    eth_ucy,
    frame,
    juelich,
    obsmat,
    stanford_drone,
    trajnet,
)
from kinesica.crowd.data.formats.rows import METRES, Columns, Options, Rows
from kinesica.crowd.data.formats.text import TextFile, read_matrix
from kinesica.crowd.data.scene import Scene, checked_homography, project


class Format(Protocol):
    """A module in `formats`."""

    def recognises(self, file: TextFile) -> bool: ...

    def read(self, file: TextFile, options: Options) -> Rows: ...


# Asked in this order.
FORMATS: dict[str, Format] = {
    "trajnet": trajnet,
    "csv": delimited,
    "stanford_drone": stanford_drone,
    "juelich": juelich,
    "obsmat": obsmat,
    "eth_ucy": eth_ucy,
}


def read_scene(
    source: PathLike | pd.DataFrame,
    *,
    format: str | None = None,
    fps: float | None = None,
    scale: float | None = None,
    homography: Any = None,
    degrees: bool = False,
    columns: Columns | None = None,
    labels: Sequence[str] | None = None,
) -> Scene:
    """Tracks in metres and seconds, from a file, an EWAP folder or a pandas frame.

    An option overrides what the file says.

    format: a key of FORMATS; by default it is told from the first lines.
    fps: frames, or other ticks of the file's clock, per second.
    scale: metres per unit of x and y.
    homography: a 3 x 3 matrix, or its file, from (x, y, 1) to metres.
    degrees: x and y are longitude and latitude.
    columns: a table's names for any of id, time, frame, date, x and y, as in {"id": "tag"};
        or, for a file, a name for every column, as in ["frame", "id", "x", "y"].
    labels: the kinds of road user to keep from a Stanford Drone file; by default, pedestrians.
    """
    options = Options(fps, scale, homography, degrees, columns, labels)
    if isinstance(source, pd.DataFrame):
        return to_scene(frame.read(source, options, "the data frame"), options, "the data frame")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"tracks come from a path or a pandas frame, not {type(source).__name__}")
    in_folder = Path(source).expanduser() / "obsmat.txt"
    file = TextFile.open(in_folder if in_folder.is_file() else source)
    reader = _format_of(file, format or ("csv" if columns else None))
    return to_scene(reader.read(file, options), options, str(file.path))


def to_scene(rows: Rows, options: Options, name: str) -> Scene:
    """Convert a reader's rows to metres and seconds, and have them checked."""
    rate = 1.0 if rows.in_seconds else options.fps or rows.fps
    if rate is None and len(rows.clock):
        raise InputError(f"{name}: it counts frames but gives no frame rate; set fps=")
    with np.errstate(all="ignore"):  # whatever overflows is refused by the checks
        position, homography = _in_metres(rows, options, name)
        time = rows.clock if rate in (None, 1) else rows.clock / rate
    surroundings = {
        "homography": homography,
        "image": rows.image,
        "destinations": rows.destinations,
    }
    return Scene.from_rows(rows.ids, time, position, name, **surroundings)


def _format_of(file: TextFile, name: str | None) -> Format:
    if not any(line.strip() for line in file.head):
        raise InputError(f"{file.path}: the file is empty, or its first line is far too long")
    if name is None:
        return next((reader for reader in FORMATS.values() if reader.recognises(file)), delimited)
    if str(name) not in FORMATS:
        raise InputError(f"format={name} is unknown; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def _in_metres(rows: Rows, options: Options, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The positions (rows, 2), and the homography that leads to them from pixels or degrees."""
    if isinstance(options.homography, str | os.PathLike):
        homography = checked_homography(read_matrix(options.homography, 3), str(options.homography))
    elif options.homography is not None:
        homography = checked_homography(options.homography, "homography=")
    elif options.degrees or (rows.unit == "deg" and options.scale is None):
        homography = _local_map(rows.position, name)
    elif rows.unit != "px":
        scale = options.scale or METRES[rows.unit]
        return rows.position if scale == 1 else rows.position * scale, rows.homography
    elif options.scale is not None:
        homography = np.diag([options.scale, options.scale, 1.0])
    else:
        raise InputError(f"{name}: it is in pixels; set scale= (metres per pixel) or homography=")
    return project(homography, rows.position), homography


def _local_map(degrees: np.ndarray, name: str) -> np.ndarray:
    """The affine map from (longitude, latitude) to metres east and north of the site's middle."""
    degrees = degrees[~np.isnan(degrees).any(axis=1)]
    if not len(degrees) or (abs(degrees) > [360, 90]).any() or np.ptp(degrees, axis=0).max() > 1:
        raise InputError(f"{name}: x and y are not the longitudes and latitudes of one site")
    middle = np.median(degrees, axis=0).round(3)
    latitude, equator, eccentricity_squared = np.radians(middle[1]), 6_378_137.0, 0.00669438
    flattening = 1 - eccentricity_squared * np.sin(latitude) ** 2
    radii = np.cos(latitude) / flattening**0.5, (1 - eccentricity_squared) / flattening**1.5
    east, north = np.radians(equator * np.array(radii))
    return np.array([[east, 0, -east * middle[0]], [0, north, -north * middle[1]], [0, 0, 1]])
