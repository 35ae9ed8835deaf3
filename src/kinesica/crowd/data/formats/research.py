"""The text files of research data sets, whose columns are known by their order."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kinesica.crowd.data.formats.file import TrackFile, declared_fps, read_matrix
from kinesica.crowd.data.formats.rows import Rows, frames_per_step, track_steps
from kinesica.crowd.data.formats.table import read_named
from kinesica.crowd.data.homography import SWAP_AXES, checked_homography, fit_to_image, shows
from kinesica.crowd.data.options import ReadOptions
from kinesica.crowd.data.scene import STANDARD_STEP

BENCHMARK_FPS, _BENCHMARK_STEP = 25, 10  # the ETH/UCY benchmark has a row every 10 frames
OBSMAT = "obsmat.txt"  # a folder that holds it is one scene
_OBSMAT_STEPS = (6, 10)  # frames in 0.4 s, as ETH's and UCY's videos were annotated


def is_eth_ucy(file: TrackFile) -> bool:
    return file.width == 4 and _in_order(file, id_column=1, frame_column=0)


def read_eth_ucy(file: TrackFile, options: ReadOptions) -> Rows:
    """The ETH/UCY benchmark, in metres."""
    rows = read_named(file.numbers(["frame", "id", "x", "y"]), options, file.path)
    standard = frames_per_step(rows.ids, rows.clock) == _BENCHMARK_STEP
    return replace(rows, fps=BENCHMARK_FPS) if standard else rows


def is_juelich(file: TrackFile) -> bool:
    if file.width >= 4 and re.search(r"petrack|frame ?rate|id\s+fr", file.comments, re.I):
        return True
    return file.width == 5 and _in_order(file, id_column=0, frame_column=1)


def read_juelich(file: TrackFile, options: ReadOptions) -> Rows:
    """Jülich's and PeTrack's text, whose comments give the rate and the unit."""
    unit = re.search(r"(?:\bx ?[/(\[]|[(\[]in )(m|cm|mm)\b", file.comments.lower())
    rows = read_named(file.numbers(["id", "frame", "x", "y"]), options, file.path)
    return replace(rows, unit=unit[1] if unit else "m", fps=declared_fps(file.comments))


def is_obsmat(file: TrackFile) -> bool:
    return file.width == 8 and len({row[3] for row in file.sample if len(row) == 8} - {"?"}) == 1


def read_obsmat(file: TrackFile, options: ReadOptions) -> Rows:
    """EWAP and UCY. Their velocities are central differences, which leak the future."""
    rows = read_named(file.numbers(["frame", "id", "x", "up", "y"]), options, file.path)
    if (step := frames_per_step(rows.ids, rows.clock)) in _OBSMAT_STEPS:
        rows = replace(rows, fps=step / STANDARD_STEP)
    matrix, image, places = map(file.path.with_name, ("H.txt", "reference.png", "destinations.txt"))
    if matrix.is_file():
        stored = checked_homography(read_matrix(matrix, 3), str(matrix))
        rows = replace(rows, homography=stored @ SWAP_AXES)  # EWAP's own convention
        if image.is_file() and (fitted := fit_to_image(stored, image, rows.position)) is not None:
            rows = replace(rows, homography=fitted, image=image)
    return replace(rows, destinations=read_matrix(places, 2)) if places.is_file() else rows


def is_stanford_drone(file: TrackFile) -> bool:
    row = file.sample[0]
    return len(row) == 10 and row[0].isdigit() and row[9].strip('"').isalpha()


def read_stanford_drone(file: TrackFile, options: ReadOptions) -> Rows:
    """Stanford Drone's annotations.txt. Seen from above, the feet are in a box's middle."""
    names = ["id", "left", "top", "right", "bottom", "frame", "lost", "hidden", "made", "label"]
    table, image = file.numbers(names).query("lost == 0"), file.path.with_name("reference.jpg")
    top, bottom = (pd.to_numeric(table[edge], errors="coerce") for edge in ("top", "bottom"))
    rows = read_named(table.assign(bottom=(top + bottom) / 2), options, file.path)
    shown = image.is_file() and shows(image, rows.position)
    return replace(rows, fps=30, image=image if shown else None)


def _in_order(file: TrackFile, id_column: int, frame_column: int) -> bool:
    """Whether the first rows make tracks at least as well as they do with id and frame swapped."""
    words = [word for row in file.sample if len(row) == file.width for word in row[:4]]
    table = pd.to_numeric(words, errors="coerce").astype(float).reshape(-1, 4)
    table = table[np.isfinite(table).all(axis=1)]
    ids, frames = table[:, id_column], table[:, frame_column]
    steps = track_steps(ids, frames, table[:, 2:]), track_steps(frames, ids, table[:, 2:])
    stride, swapped = (np.median(np.hypot(*each.T)) if len(each) else np.inf for each in steps)
    return frames_per_step(ids, frames) == _BENCHMARK_STEP or bool(stride <= swapped)
