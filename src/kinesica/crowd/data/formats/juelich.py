"""Jülich's and PeTrack's text: id, frame, x, y, z, under remarks that give the rate and unit."""

import re

from kinesica.crowd.data.formats.rows import Options, Rows
from kinesica.crowd.data.formats.text import TextFile, declared_fps


def recognises(file: TextFile) -> bool:
    remarks = re.search(r"petrack|frame ?rate|id\s+fr", file.comments, re.I)
    return file.width == 5 or (file.width >= 4 and remarks is not None)


def read(file: TextFile, options: Options) -> Rows:
    table = file.numbers(at_least=4).to_numpy(dtype=float)
    unit = re.search(r"(?:\bx ?[/(\[]|[(\[]in )(m|cm|mm)\b", file.comments.lower())
    return Rows(
        ids=table[:, 0],
        clock=table[:, 1],
        position=table[:, 2:4],
        fps=declared_fps(file.comments),
        unit=unit[1] if unit else "m",
    )
