"""MOTChallenge's text: frame, id and a box, then conf, x, y and z, or flag, class, visibility."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kinesica.crowd.data.formats.delimited import separator, split
from kinesica.crowd.data.formats.file import WHITESPACE, TrackFile, is_data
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
    _, sep, (above, *rows) = _first_rows(file)
    width = len(rows[0]) if rows else 0
    if sep == WHITESPACE and (width < 9 or file.comments.strip()):  # as obsmat and Jülich are
        return False
    if not 6 <= width <= 10 or (sum(map(bool, above)) > 3 and not is_truth(above)):
        return False
    table = pd.DataFrame([row for row in rows if len(row) == width]).replace(",", ".", regex=True)
    numbers = table.apply(pd.to_numeric, errors="coerce").dropna()
    return bool(((numbers[0] % 1 + numbers[1] % 1 == 0) & (numbers[[4, 5]].min(axis=1) > 4)).any())


def is_truth(names: Iterable[str]) -> bool:
    """Whether `names`, of a header or in columns=, are those of the ground truth's columns."""
    return bool(re.fullmatch(_TRUTH, ",".join(map(str, names)), re.I))


def read(file: TrackFile, options: ReadOptions) -> Rows:
    skip, sep, rows = _first_rows(file)
    width, decimal = (
        max(map(len, rows)),
        "," if any("," in "".join(row) for row in rows[1:]) else ".",
    )
    table = file.cells(width + (sep != WHITESPACE), skip, sep, decimal=decimal)
    table = table.reindex(columns=range(9)).set_axis([*_BOX, "flag", "x", "y"], axis=1)
    flag, x, y = (pd.to_numeric(table[c], errors="coerce").fillna(-1) for c in ("flag", "x", "y"))
    world = width == 10 and (x % 1).any()
    table = table[[*_BOX, "x", "y"] if world and not options.converts else _BOX]
    if width == 9 and flag.isin([0, 1, -1]).all() and y.median() >= 0 and 0 not in x.array:
        listed = file.path.with_name("labels.txt")  # CVAT's
        classes = TrackFile(listed).head if listed.is_file() else _CLASSES.split()
        table = table.assign(label=x.replace(dict(enumerate(classes, start=1))))
    elif not world and x.max() >= 0:  # some trackers write their own classes there
        table = table.assign(label=x)
    if set(flag) - {-1} == {0, 1}:  # 0 is for all other classes, and for doubtful pedestrians
        table = table[(flag != 0) | (options.labels is not None) & (x > 1) & (not world)]
    return replace(read_named(table, options, file.path), fps=file.sequence_fps())


def _first_rows(file: TrackFile) -> tuple[int, str, list[list[str]]]:
    """How many lines precede the rows, the separator, and the cells from the line above them on."""
    skip = next((number for number, line in enumerate(file.head) if is_data(line)), 0)
    lines, sep = ["", *file.head][skip : skip + 20], separator(file.head[skip], [])
    return skip, sep, [split(line.rstrip(",; "), sep) for line in lines]
