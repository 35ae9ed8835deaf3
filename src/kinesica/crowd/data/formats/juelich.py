"""Jülich's and PeTrack's text: id, frame, x, y, z, under comments that give the rate and unit."""

import re

from kinesica.crowd.data.formats.order import in_order
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.text import TextFile, declared_fps
from kinesica.crowd.data.options import ReadOptions


def recognises(file: TextFile) -> bool:
    comments = re.search(r"petrack|frame ?rate|id\s+fr", file.comments, re.I)
    if comments and file.width >= 4:
        return True
    return file.width == 5 and in_order(file, id_column=0, frame_column=1)


def read(file: TextFile, options: ReadOptions) -> Rows:
    table = file.numbers(at_least=4).to_numpy(dtype=float)
    unit = re.search(r"(?:\bx ?[/(\[]|[(\[]in )(m|cm|mm)\b", file.comments.lower())
    return Rows(
        ids=table[:, 0],
        clock=table[:, 1],
        position=table[:, 2:4],
        fps=declared_fps(file.comments),
        unit=unit[1] if unit else "m",
    )
