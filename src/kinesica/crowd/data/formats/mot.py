"""MOTChallenge's text: frame, id and a box, then conf, x, y and z, or flag, class, visibility."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import pandas as pd

from kinesica.crowd.data.formats.delimited import find_header, separator, split
from kinesica.crowd.data.formats.file import WHITESPACE, TrackFile, is_data
from kinesica.crowd.data.formats.research import is_stanford_drone
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.table import read_named
from kinesica.crowd.data.options import ReadOptions

LABELS = "labels.txt"  # where CVAT lists its classes, beside gt.txt
_BOX = ["frame", "id", "left", "top", "width", "height"]
_NAMES = (
    r"fr\w*,\w*id,(\w*left|x),(\w*top|y),(\w*width|w),(\w*height|h),\w+,"
    r"(cl\w+,vis\w*|(x|x_?3d|-1),[^,]+,[^,]+)"
)
_CLASSES = (
    "pedestrian person_on_vehicle car bicycle motorbike non_motorized_vehicle static_person "
    "distractor occluder occluder_on_the_ground occluder_full reflection crowd"
)

log = logging.getLogger(__name__)


def recognises(file: TrackFile) -> bool:
    _, sep, rows = _first_rows(file)
    above, first = next(rows), next(rows, [])
    width = len(first)
    if sep == WHITESPACE and (width < 9 or file.comments.strip() or is_stanford_drone(file)):
        return False  # obsmat and Jülich are narrower, or have comments
    if not 6 <= width <= 12 or (sum(map(bool, above)) > 3 and not are_its_names(above)):
        return False
    table = pd.DataFrame([row[:6] for row in (first, *rows) if len(row) == width], columns=_BOX)
    box = table.replace(",", ".", regex=True).apply(pd.to_numeric, errors="coerce").dropna()
    counted = (box["frame"] % 1 + box["id"] % 1 == 0) & (box["frame"] < 1e8)  # no epoch times
    corners = ((box["width"] > box["left"]) & (box["height"] > box["top"])).all()
    return bool(counted.all() and not corners and box[["width", "height"]].median().min() > 4)


def are_its_names(names: Iterable[str]) -> bool:
    """Whether `names`, of a header or in columns=, are those of MOTChallenge's columns."""
    return bool(re.fullmatch(_NAMES, ",".join(map(str, names)), re.I))


def read(file: TrackFile, options: ReadOptions) -> Rows:
    skip, sep, (_, *rows) = _first_rows(file)
    width = max(map(len, rows), default=len(_BOX))
    if width < 9 and options.format is None:
        log.warning("%s: read as frame, id, left, top, width, height (see columns=).", file.path)
    decimal = "," if any("," in "".join(row) for row in rows) else "."
    table = file.cells(width + (sep != WHITESPACE), skip, sep, decimal=decimal)
    table = table.reindex(columns=range(9)).set_axis([*_BOX, "flag", "x", "y"], axis=1)
    flag, x, y = (pd.to_numeric(table[c], errors="coerce").fillna(-1) for c in ("flag", "x", "y"))
    whole, eighth = not (x % 1).any(), table["x"]
    world = width == 10 and not whole and y.max() != -1 and not options.converts
    table = table[[*_BOX, "x", "y"] if world else _BOX]
    if width == 9 and whole and flag.isin([0, 1, -1]).all() and y.median() >= 0 and x.min() > 0:
        listed = file.path.with_name(LABELS)
        classes = TrackFile(listed).head if listed.is_file() else _CLASSES.split()
        table = table.assign(label=x.replace(dict(enumerate(classes, start=1))))
        # The flag is 0 for all other classes, and for doubtful pedestrians.
        table = table[(flag != 0) | (options.labels is not None) & (x > 1)]
    elif whole and (
        x.max() >= 0 or re.match("[A-Za-z]", "".join(eighth.dropna().head(1).astype(str)))
    ):
        table = table.assign(label=eighth)  # some trackers write their own classes there
    return replace(read_named(table, options, file.path), fps=file.sequence_fps())


def _first_rows(file: TrackFile) -> tuple[int, str, Iterator[list[str]]]:
    """How many lines precede the rows, the separator, and the cells from the line above them on."""
    skip = find_header(file, {})[1]
    first = next(filter(is_data, file.head[skip:]), "")
    lines = chain([["", *file.head][skip]], filter(is_data, file.head[skip : skip + 200]))
    sep = separator(first, first)
    return skip, sep, (split(line.rstrip(",; "), sep) for line in lines)
