"""Reading tracks from any supported source. Units and clocks are settled here, once."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from kinesica.base.arguments import one_of
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike
from kinesica.crowd.data.formats import (
    dataframe,
    delimited,
    eth_ucy,
    juelich,
    obsmat,
    stanford_drone,
    trajnet,
)
from kinesica.crowd.data.formats.rows import METRES, Rows
from kinesica.crowd.data.formats.text import TextFile, read_matrix
from kinesica.crowd.data.homography import checked_homography, local_map, project
from kinesica.crowd.data.options import Columns, ReadOptions
from kinesica.crowd.data.scene import Scene

_DATA_FRAME = "the data frame"


class TrackFormat(Protocol):
    """A module in `formats`."""

    def recognises(self, file: TextFile) -> bool: ...

    def read(self, file: TextFile, options: ReadOptions) -> Rows: ...


# Asked in this order.
FORMATS: dict[str, TrackFormat] = {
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
    """Tracks in metres and seconds. A setting overrides what the file says, or is refused.

    Args:
        source: a file, an EWAP folder or a pandas frame.
        format: a key of `FORMATS`; by default it is told from the first lines.
        fps: frames, or other ticks of the file's clock, per second.
        scale: metres per unit of x and y.
        homography: a 3 x 3 matrix, or its file, from (x, y, 1) to metres.
        degrees: x and y are longitude and latitude.
        columns: a table's names for any of id, time, frame, date, x and y, as in {"id": "tag"};
            or, for a file, a name for every column, as in ["frame", "id", "x", "y"].
        labels: the kinds of road user to keep from a Stanford Drone file; by default, pedestrians.
    """
    options = ReadOptions(format, fps, scale, homography, degrees, columns, labels)
    return read_scenes([source], options)[0]


def read_scenes(sources: Sequence[PathLike | pd.DataFrame], options: ReadOptions) -> list[Scene]:
    """A scene from each of `sources`. Each of `options` must have an effect on at least one.

    Those in degrees lie on the map of the first one from the same site.
    """
    found = [_read(source, options) for source in sources]
    found = [(name, _in_metres_and_seconds(rows, options, name)) for name, rows in found]
    options.check_used(found[0][0] if len(found) == 1 else f"this set of {len(found)} files")
    scenes = [_scene(rows, name) for name, rows in found]
    maps = [s.homography for s in scenes if s.geographic and s.homography is not None]
    return [s.on_map(next(filter(s.near, maps), None)) if s.geographic else s for s in scenes]


def _scene(rows: Rows, name: str) -> Scene:
    surroundings = {
        key: getattr(rows, key) for key in ("homography", "image", "destinations", "geographic")
    }
    return Scene.from_rows(rows.ids, rows.clock, rows.position, name, **surroundings)


def _in_metres_and_seconds(rows: Rows, options: ReadOptions, name: str) -> Rows:
    """A reader's `rows`, converted as `options` say, or else as the file `name` does."""
    rate = 1.0 if rows.in_seconds else options.use("fps") or rows.fps
    if rate is None and len(rows.clock):
        raise InputError(f"{name}: it counts frames but gives no frame rate; set fps=")
    with np.errstate(all="ignore"):  # whatever overflows is refused by the scene's checks
        rows = _in_metres(rows, options, name)
        return rows if rate in (None, 1) else replace(rows, clock=rows.clock / rate)


def _read(source: PathLike | pd.DataFrame, options: ReadOptions) -> tuple[str, Rows]:
    if isinstance(source, pd.DataFrame):
        return _DATA_FRAME, dataframe.read(source, options, _DATA_FRAME)
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise ArgumentError("source", f"must be a path or a pandas frame, not a {kind}.")
    in_folder = Path(source).expanduser() / obsmat.FILE
    file = TextFile.open(in_folder if in_folder.is_file() else source)
    if not any(line.strip() for line in file.head):
        raise InputError(f"{file.path}: the file is empty, or its first line is far too long")
    if options.use("format") is not None or options.columns:
        reader = FORMATS[one_of(options.format or "csv", "format", FORMATS)]
    else:
        reader = next((reader for reader in FORMATS.values() if reader.recognises(file)), delimited)
    return str(file.path), reader.read(file, options)


def _in_metres(rows: Rows, options: ReadOptions, name: str) -> Rows:
    if isinstance(given := options.use("homography"), str | os.PathLike):
        matrix = checked_homography(read_matrix(given, 3), str(given))
    elif given is not None:
        matrix = checked_homography(given, "homography=")
    elif options.use("degrees") or (rows.unit == "deg" and options.scale is None):
        matrix, rows = local_map(rows.position, name), replace(rows, geographic=True)
    elif rows.unit != "px":
        return _scaled(rows, options.use("scale") or METRES[rows.unit])
    elif options.scale is not None:
        return _scaled(replace(rows, homography=np.eye(3)), options.use("scale"))
    else:
        raise InputError(f"{name}: it is in pixels; set scale= (metres per pixel) or homography=")
    return replace(
        rows,
        position=project(matrix, rows.position),
        homography=matrix,
        image=rows.image if rows.unit == "px" else None,  # else `matrix` does not lead back to it
        destinations=None if rows.destinations is None else project(matrix, rows.destinations),
    )


def _scaled(rows: Rows, scale: float) -> Rows:
    if scale == 1:
        return rows
    zoom = np.diag([scale, scale, 1.0])
    return replace(
        rows,
        position=scale * rows.position,
        homography=None if rows.homography is None else zoom @ rows.homography,
        destinations=None if rows.destinations is None else scale * rows.destinations,
    )
