"""Motion files, chosen by suffix. A new format is a reader, a writer and a line in `FORMATS`."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kinesica.base.errors import InputError
from kinesica.gesture.data.bvh import read_bvh, write_bvh
from kinesica.gesture.data.motion_data import MotionData
from kinesica.gesture.data.smplx import read_npz, write_npz

if TYPE_CHECKING:
    from kinesica.gesture.data.gltf import Gltf


class MotionFormat(NamedTuple):
    read: Callable[..., MotionData]  # takes the path and, if the format has several, an animation
    write: Callable[[MotionData, Path], None] | None  # None if only a character can be saved so
    has_several: bool = False


# pygltflib takes a tenth of a second to import, which users of other formats are spared.


def _read_gltf(path: Path, animation: str | int | None = None) -> MotionData:
    from kinesica.gesture.data.gltf_animation import read_gltf

    return read_gltf(path, animation)


def _write_gltf(motion: MotionData, path: Path) -> None:
    from kinesica.gesture.data.gltf_animation import write_gltf

    write_gltf(motion, path)


FORMATS = {
    ".bvh": MotionFormat(read_bvh, write_bvh),
    ".npz": MotionFormat(read_npz, write_npz),
    ".glb": MotionFormat(_read_gltf, _write_gltf, has_several=True),
    ".gltf": MotionFormat(_read_gltf, _write_gltf, has_several=True),
    ".vrm": MotionFormat(_read_gltf, None, has_several=True),
    ".vrma": MotionFormat(_read_gltf, None, has_several=True),
}


def motion_format(path: Path) -> MotionFormat:
    """The reader and the writer for a file of this name."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a motion file's name ends in one of {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def linked_data(path: Path) -> list[bytes]:
    """What the motion file `path` may keep in other files, and its checksum must cover."""
    gltf = _gltf_in(path)
    return [bytes(gltf.binary_blob())] if gltf else []


def is_unanimated(path: Path) -> bool:
    """Whether `path` is a valid glTF file without any animation, such as a character."""
    gltf = _gltf_in(path)
    return gltf is not None and not gltf.all("animations")


def _gltf_in(path: Path) -> "Gltf | None":
    """None for another format, and for a damaged file, which `read_motion` reports."""
    kind = FORMATS.get(path.suffix.lower())
    if kind and kind.read is _read_gltf:
        from kinesica.gesture.data.gltf import Gltf

        with suppress(InputError):
            return Gltf.read(path)
    return None
