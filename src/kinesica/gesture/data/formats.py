"""Motion files, chosen by suffix. A new format is a reader, a writer and a line in `FORMATS`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kinesica.base.errors import InputError
from kinesica.gesture.data.bvh import read_bvh, write_bvh
from kinesica.gesture.data.motion_data import MotionData
from kinesica.gesture.data.smplx import read_npz, write_npz


class MotionFormat(NamedTuple):
    read: Callable[[Path], MotionData]
    write: Callable[[MotionData, Path], None]


FORMATS = {".bvh": MotionFormat(read_bvh, write_bvh), ".npz": MotionFormat(read_npz, write_npz)}


def motion_format(path: Path) -> MotionFormat:
    """The reader and the writer for a file of this name."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a motion file's name ends in {' or '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]
