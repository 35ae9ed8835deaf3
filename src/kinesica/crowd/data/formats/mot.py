"""MOTChallenge's text: frame, id, a pixel box, a confidence and the world's x, y and z, or -1.

Since MOT16 the ground truth ends in a flag, a class and a visibility instead.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kinesica.crowd.data.formats.file import WHITESPACE, TrackFile, declared_fps
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.table import read_named
from kinesica.crowd.data.options import ReadOptions

FILE = Path("gt/gt.txt")  # a folder that holds it is one scene
_BOX = ["frame", "id", "left", "top", "width", "height"]
_TRUTH = r"fr\w*,\w*id,\w*left,\w*top,\w*width,\w*height,\w+,cl\w+,vis\w*"
_CLASSES = (
    "pedestrian person_on_vehicle car bicycle motorbike non_motorized_vehicle static_person "
    "distractor occluder occluder_on_the_ground occluder_full reflection crowd"
)


def recognises(file: TrackFile) -> bool:
    first, *_ = rows = _first_rows(file)
    spaced = len(first) in (9, 10) and not file.comments.strip()  # Jülich's files have comments
    if not (spaced or ("," in file.sample[0][0] and 6 <= len(first) <= 10)):
        return False
    table = pd.DataFrame([row for row in rows if len(row) == len(first)])
    numbers = table.apply(pd.to_numeric, errors="coerce")
    boxes = (numbers[[0, 1]] % 1 == 0).all(axis=1) & (numbers[[4, 5]] > 4).all(axis=1)
    return bool(boxes.any() and (numbers.iloc[0].notna().all() or is_truth(first)))


def is_truth(names: Iterable[str]) -> bool:
    """Whether `names`, of a header or in columns=, are those of the ground truth's columns."""
    return bool(re.fullmatch(_TRUTH, ",".join(map(str, names)), re.I))


def read(file: TrackFile, options: ReadOptions) -> Rows:
    first, sep = _first_rows(file)[0], "," if "," in file.sample[0][0] else WHITESPACE
    names = [*_BOX, "flag", "x", "y", "z"][: max(len(first), len(_BOX))]
    table = file.numbers(names, sep, header=is_truth(first))
    rest = table.reindex(columns=["flag", "x", "y"]).apply(pd.to_numeric, errors="coerce")
    flag, x, y = (rest[name].fillna(-1) for name in rest)
    world = len(first) == 10 and (x % 1).any()
    table = table[[*_BOX, "x", "y"] if world and not options.converts else _BOX]
    if len(first) == 9 and flag.isin([0, 1, -1]).all() and y.median() >= 0 and 0 not in x.array:
        listed = file.path.with_name("labels.txt")  # CVAT's
        classes = TrackFile(listed).head if listed.is_file() else _CLASSES.split()
        table = table.assign(label=x.replace(dict(enumerate(classes, start=1))))
    elif not world and x.max() >= 0:  # some trackers write their own classes there
        table = table.assign(label=x)
    if set(flag) - {-1} == {0, 1}:  # 0 is for all other classes, and for doubtful pedestrians
        table = table[(flag != 0) | (options.labels is not None) & (x > 1) & (not world)]
    return replace(read_named(table, options, file.path), fps=frame_rate(file))


def frame_rate(file: TrackFile) -> float | None:
    """The rate in a seqinfo.ini beside the file, or one folder up."""
    infos = filter(Path.is_file, (up / "seqinfo.ini" for up in file.path.resolve().parents[:2]))
    return next((declared_fps(TrackFile(info).text().read()) for info in infos), None)


def _first_rows(file: TrackFile) -> list[list[str]]:
    return [re.split("[, ]+", " ".join(row).rstrip(",")) for row in file.sample[:20]]
