"""Reading tracks from any supported source. Units and clocks are settled here, once."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kinesica.base.arguments import one_of
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike
from kinesica.crowd.data.formats import binary, delimited, mot, research, trajnet
from kinesica.crowd.data.formats.file import TrackFile, read_matrix
from kinesica.crowd.data.formats.rows import METRES, Rows
from kinesica.crowd.data.formats.table import read_frame
from kinesica.crowd.data.homography import checked_homography, local_map, project
from kinesica.crowd.data.options import Columns, ReadOptions
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.walkers import only_walkers, with_ids

# Each text format's test and reader. They are asked in this order.
FORMATS: dict[str, tuple[Callable, Callable]] = {
    "trajnet": (trajnet.recognises, lambda file, _: trajnet.read_file(file)[0]),
    "mot": (mot.recognises, mot.read),
    "csv": (delimited.recognises, delimited.read),
    "stanford_drone": (research.is_stanford_drone, research.read_stanford_drone),
    "juelich": (research.is_juelich, research.read_juelich),
    "obsmat": (research.is_obsmat, research.read_obsmat),
    "eth_ucy": (research.is_eth_ucy, research.read_eth_ucy),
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
        source: a file, an EWAP or MOTChallenge folder, or a pandas frame.
        format: a key of `FORMATS`; by default it is told from the first lines.
        fps: frames, or other ticks of the file's clock, per second.
        scale: metres per unit of x and y.
        homography: a 3 x 3 matrix, or its file, from (x, y, 1) to metres.
        degrees: x and y are longitude and latitude.
        columns: a table's names by role, as in {"id": "tag", "x": "east"}; or, for a text file,
            a name for every column, as in ["frame", "id", "x", "y"].
        labels: the kinds of road user to keep; by default, those on foot.
    """
    options = ReadOptions(format, fps, scale, homography, degrees, columns, labels)
    return read_scenes([source], options)[0]


def read_scenes(sources: Sequence[PathLike | pd.DataFrame], options: ReadOptions) -> list[Scene]:
    """A scene from each of `sources`. Each of `options` must have an effect on at least one.

    Those in degrees lie on the map of the first one from the same site.
    """
    found = [_read(source, options) for source in sources]
    options.check_used(found[0][0] if len(found) == 1 else f"this set of {len(found)} files")
    scenes = [_scene(rows, name) for name, rows in found]
    maps = [s.homography for s in scenes if s.geographic and s.homography is not None]
    return [s.on_map(next(filter(s.near, maps), None)) if s.geographic else s for s in scenes]


def scene_file(folder: Path) -> Path | None:
    """The file of tracks in a folder that is one scene."""
    labelled = ["gt.txt"] if (folder / mot.LABELS).exists() else []
    files = (folder / name for name in (research.OBSMAT, "gt/gt.txt", *labelled))
    return next(filter(Path.is_file, files), None)


def _scene(rows: Rows, name: str) -> Scene:
    site = {k: getattr(rows, k) for k in ("homography", "image", "destinations", "geographic")}
    return Scene.from_rows(rows.ids, rows.clock, rows.position, name, drop_strays=True, **site)


@np.errstate(all="ignore")  # whatever overflows is refused by the scene's checks
def _read(source: PathLike | pd.DataFrame, options: ReadOptions) -> tuple[str, Rows]:
    """The source's name, and its walkers in metres and seconds."""
    if isinstance(source, pd.DataFrame):
        rows = read_frame(source, options, name := "the data frame")
    elif isinstance(source, str | os.PathLike):
        file = TrackFile(scene_file(Path(source).expanduser()) or source)
        read = binary.READERS.get(file.data[:4]) or FORMATS[_format(file, options)][1]
        name, rows = str(file.path), read(file, options)
    else:
        kind = type(source).__name__
        raise ArgumentError("source", f"must be a path or a pandas frame, not a {kind}.")
    rows = only_walkers(rows, options, name)
    rate = 1.0 if rows.in_seconds else options.use("fps") or rows.fps
    if rate is None and len(rows.clock):
        raise InputError(f"{name}: it counts frames but gives no frame rate; set fps=")
    rows = rows if rate in (None, 1) else replace(rows, clock=rows.clock / rate)
    return name, with_ids(_in_metres(rows, options, name), name)


def _format(file: TrackFile, options: ReadOptions) -> str:
    if options.format in (None, "mot") and mot.are_its_names(options.columns or ()):
        options.used |= {"format", "columns"}
        return "mot"
    if options.use("format") is not None or options.columns:
        return one_of(options.format or "csv", "format", FORMATS)
    return next((name for name, (recognises, _) in FORMATS.items() if recognises(file)), "csv")


def _in_metres(rows: Rows, options: ReadOptions, name: str) -> Rows:
    if isinstance(given := options.use("homography"), str | os.PathLike):
        matrix = checked_homography(read_matrix(given, 3), str(given))
    elif given is not None:
        matrix = checked_homography(given, "homography=")
    elif options.use("degrees") or (rows.unit == "deg" and options.scale is None):
        matrix, rows = local_map(rows.position, name), replace(rows, geographic=True)
    elif rows.unit == "px" and options.scale is None:
        raise InputError(f"{name}: it is in pixels; set scale= (metres per pixel) or homography=")
    else:
        if (scale := options.use("scale") or METRES[rows.unit]) == 1 and rows.unit != "px":
            return rows
        own = np.eye(3) if rows.unit == "px" else rows.homography
        places = None if rows.destinations is None else scale * rows.destinations
        zoomed = None if own is None else np.diag([scale, scale, 1.0]) @ own
        return replace(rows, position=scale * rows.position, homography=zoomed, destinations=places)
    return replace(
        rows,
        position=project(matrix, rows.position),
        homography=matrix,
        image=rows.image if rows.unit == "px" else None,  # else `matrix` does not lead back to it
        destinations=None if rows.destinations is None else project(matrix, rows.destinations),
    )
