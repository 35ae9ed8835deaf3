"""Motion files, chosen by suffix. A new format is a reader, a writer and a line in `FORMATS`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, atomic_write, require_file
from kinesica.gesture.data.bvh import read_bvh, write_bvh
from kinesica.gesture.data.motion_data import MotionData
from kinesica.gesture.data.smplx import read_npz, write_npz


class MotionFormat(NamedTuple):
    read: Callable[[Path], MotionData]
    write: Callable[[MotionData, Path], None]


FORMATS = {".bvh": MotionFormat(read_bvh, write_bvh), ".npz": MotionFormat(read_npz, write_npz)}


def read_file(path: PathLike) -> MotionData:
    """The motion in a .bvh or SMPL-X .npz file, at the file's own frame rate."""
    file = require_file(path)
    read = _format(file).read
    try:
        return read(file)
    except InputError as refusal:
        raise InputError(f"{file}: {refusal}") from None


def write_file(motion: MotionData, path: PathLike) -> None:
    """Write `motion` to a .bvh or .npz file."""
    write = _format(Path(path)).write
    rotations, translations = motion.rotations.detach().cpu(), motion.translations.detach().cpu()
    if not (len(motion) and rotations.isfinite().all() and translations.isfinite().all()):
        raise InputError(f"{path}: not written, because the motion is empty or not finite.")
    with atomic_write(path) as temporary:
        write(replace(motion, rotations=rotations, translations=translations), temporary)


def _format(path: Path) -> MotionFormat:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a motion file's name ends in {' or '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]
