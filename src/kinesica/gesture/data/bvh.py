"""Biovision Hierarchy files. A position channel replaces that part of its joint's offset."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np
import roma
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.base.file_kinds import file_kind
from kinesica.gesture.data.bvh_header import MAX_LINE, Header, format_header, read_header
from kinesica.gesture.data.motion_data import MotionData, check_size
from kinesica.gesture.data.rotations import euler_curves, from_euler
from kinesica.gesture.data.skeleton import ENCODING, Vector, forward_kinematics

_BLOCK = 1 << 20  # characters converted at a time, few enough to stay in the processor's cache
_ROTATIONS = 1 << 13  # converted to angles at a time, for the same reason
_ROWS = 1024  # written at a time
_TRIPLE = "%.6f %.6f %.6f"
_ZERO = (0.0, 0.0, 0.0)
_ROUNDING = 1e-5  # the share of the longest bone by which a joint may move and not count as sliding
_SHIFT = 0.1  # the share of its offset under which a joint's position can only be a shift from it
_SAMPLED_FRAMES = 200

log = logging.getLogger(__name__)


def read_bvh(path: Path) -> MotionData:
    """The motion in a BVH file, with as many frames as it really holds."""
    from kinesica.base.text import encoding_of  # which those who only write need not import

    if (kind := file_kind(path)) not in (None, "a BVH file"):
        raise InputError(f"it is {kind}, not a BVH file.")
    with path.open("rb") as start:
        encoding = encoding_of(start.read(_BLOCK)) or "utf_8"
    # Bytes that fit no encoding can only be in names, and are written back as they came.
    with path.open(encoding=encoding, errors="surrogateescape") as file:
        header = read_header(file)
        check_size(0, len(header.skeleton), header.fps)
        layout = _Layout(header)
        blocks = [layout.poses(values) for values in _frame_blocks(file, header)]
    if not blocks:
        raise InputError(f"line {header.lines}: no frames follow the header.")
    rotations, translations = (torch.cat(parts) for parts in zip(*blocks, strict=True))
    if len(rotations) != header.frames:
        log.warning("%s declares %d frames and holds %d.", path, header.frames, len(rotations))
    skeleton = replace(header.skeleton, notes={} if "utf" in encoding else {ENCODING: encoding})
    motion = MotionData(skeleton, rotations, translations, header.fps)
    for joint, axes in layout.sliding_axes.items():
        _make_local(motion, joint, axes)
    return motion


def write_bvh(motion: MotionData, path: Path, root_offset: Vector = _ZERO) -> None:
    """Write `motion` with each joint's own axis order, as continuous curves.

    Blender replaces a joint's OFFSET by its position channels, and three.js adds the two. So the
    root, and any joint that slides, has channels and a zero OFFSET; the others have only an OFFSET.
    """
    lowest, highest = motion.translations.aminmax(dim=0)
    longest = motion.translations[0, 1:].abs().numpy().max(initial=0)
    slides = ((highest - lowest).amax(dim=1) > _ROUNDING * longest).tolist()
    offsets = motion.translations[0].tolist()
    joints = [
        replace(joint, slides=sliding, offset=_ZERO if sliding else tuple(offset))
        for joint, sliding, offset in zip(motion.skeleton.joints, slides, offsets, strict=True)
    ]
    joints[0] = replace(joints[0], slides=True, offset=root_offset)
    skeleton = replace(motion.skeleton, joints=tuple(joints))
    curves, angles = [], _angle_curves(motion)
    for index in skeleton.subtree(0):
        if joints[index].slides:
            curves.append(_one_if_still(motion.translations[:, index].numpy()))
        curves.append(angles[index])
    cells = (_TRIPLE % tuple(curve[0]) if len(curve) == 1 else _TRIPLE for curve in curves)
    template = " ".join(cells) + "\n"
    varying = [np.empty((len(motion), 0)), *(curve for curve in curves if len(curve) > 1)]
    encoding = skeleton.notes.get(ENCODING, "utf_8")
    with path.open("w", encoding=encoding, errors="surrogateescape", newline="\n") as file:
        file.write(format_header(skeleton, len(motion), motion.fps))
        for first in range(0, len(motion), _ROWS):
            rows = np.hstack([curve[first : first + _ROWS] for curve in varying])
            file.writelines(template % tuple(row.tolist()) for row in rows)


def _angle_curves(motion: MotionData) -> dict[int, np.ndarray]:
    """Each joint's Euler angles. Joints of one axis order are converted some at a time."""
    alike = defaultdict(list)
    for index, joint in enumerate(motion.skeleton.joints):
        alike[joint.order, len(_one_if_still(motion.rotations[:, index].numpy()))].append(index)
    curves: dict[int, np.ndarray] = {}
    for (order, frames), members in alike.items():
        for joints in torch.tensor(members).split(1 + _ROTATIONS // frames):
            angles = euler_curves(order, motion.rotations[:frames, joints]).swapaxes(0, 1)
            curves.update(zip(joints.tolist(), angles, strict=True))
    return curves


def _one_if_still(frames: np.ndarray) -> np.ndarray:
    """Many joints never move, and those are converted and formatted once."""
    return frames[:1] if (frames == frames[0]).all() else frames


class _Layout:
    """Which column of a frame holds which angle or position."""

    def __init__(self, header: Header) -> None:
        joints = header.skeleton.joints
        column = {channel: place for place, channel in enumerate(header.channels)}
        # A channel that the file lacks reads from a column of zeros, appended at the end.
        self.angles = torch.tensor(
            [
                [column.get((index, f"{axis}ROTATION"), len(column)) for axis in joint.order]
                for index, joint in enumerate(joints)
            ]
        )
        self.orders = {
            order: torch.tensor([joint.order == order for joint in joints]).nonzero()[:, 0]
            for order in {joint.order for joint in joints}
        }
        self.slides = {
            3 * index + "XYZ".index(name[0]): place
            for (index, name), place in column.items()
            if name.endswith("POSITION")
        }
        self.sliding_axes = defaultdict(list)  # of the joints below the root
        for joint, axis in (divmod(place, 3) for place in self.slides if place >= 3):
            self.sliding_axes[joint].append(axis)
        self.offsets = header.skeleton.offsets

    def poses(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Rotations (frames, joints, 4) and translations (frames, joints, 3) of some rows."""
        columns = torch.cat([values.T, torch.zeros(1, len(values))])
        rotations = torch.empty(len(self.offsets), len(values), 4)
        for order, joints in self.orders.items():
            rotations[joints] = from_euler(order, columns[self.angles[joints].T].movedim(0, -1))
        translations = self.offsets.flatten().repeat(len(values), 1)
        translations[:, list(self.slides)] = values[:, list(self.slides.values())]
        return rotations.transpose(0, 1), translations.unflatten(1, (-1, 3))


def _make_local(motion: MotionData, joint: int, axes: list[int]) -> None:
    """Mend, in place, position channels that do not give the joint's place on its parent.

    Some exporters write a shift from the offset, which is mostly zero, and some a place in the
    world. Either would give the bone a length quite unlike that of its offset.
    """
    offset = torch.tensor(motion.skeleton.joints[joint].offset)
    length, sample = float(offset.norm()), slice(None, None, 1 + len(motion) // _SAMPLED_FRAMES)
    places = motion.translations[:, joint]

    def misfit(bones: Tensor) -> float:
        return float((bones.norm(dim=1) - length).abs().mean())

    if places[sample, axes].norm(dim=1).mean() < _SHIFT * offset[axes].norm():
        places[:, axes] += offset[axes]
    elif misfit(places[sample]) > length > 2 * misfit(_seen_from_parent(motion, joint, sample)):
        places[:] = _seen_from_parent(motion, joint, slice(None))


def _seen_from_parent(motion: MotionData, joint: int, frames: slice) -> Tensor:
    """The translations (frames, 3) of `joint`, taken as places in the world, from its parent."""
    line = motion.skeleton.lineage(joint)[:-1]
    places, orientations = forward_kinematics(
        range(-1, len(line) - 1),
        roma.unitquat_to_rotmat(motion.rotations[frames, line]),
        motion.translations[frames, line],
    )
    bones = motion.translations[frames, joint] - places[:, -1]
    return (bones[:, None] @ orientations[:, -1])[:, 0]


def _frame_blocks(file: TextIO, header: Header) -> Iterator[Tensor]:
    """The frames' numbers (frames, channels), a block at a time."""
    width = len(header.channels)
    line, frames, ended = header.lines, 0, True
    while text := file.read(_BLOCK) + file.readline(MAX_LINE):
        block = text.removesuffix("\n").split("\n")
        if rows := [row for row in block if row.strip()]:
            frames += len(rows)
            check_size(frames, len(header.skeleton), header.fps)
            values = _numbers(rows, width)
            if values is None:
                raise _first_fault(block, header, line + 1)
            yield torch.from_numpy(values)
        line, ended = line + len(block), text[-1].isspace()
    if frames < header.frames and not ended:
        raise InputError(f"line {line}: cut short, after {frames} of {header.frames} frames.")


def _numbers(rows: list[str], width: int) -> np.ndarray | None:
    """`rows` as an array, if each is `width` finite numbers."""
    try:
        values = np.loadtxt(rows, dtype=np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape[1] == width and np.isfinite(values).all() else None


def _first_fault(block: list[str], header: Header, first_line: int) -> InputError:
    width = len(header.channels)
    line, cells = next(
        (line, text.split())
        for line, text in enumerate(block, start=first_line)
        if text.strip() and _numbers([text], width) is None
    )
    if len(cells) != width:
        return InputError(
            f"line {line}: {len(cells)} values where the joints have {width} channels: "
            "the file is cut short or damaged."
        )
    cell, (joint, channel) = next(
        pair for pair in zip(cells, header.channels, strict=True) if _numbers([pair[0]], 1) is None
    )
    return InputError(
        f"line {line}: {channel.capitalize()} of {header.skeleton.names[joint]!r} is "
        f"{cell[:20]!r}, not a finite number: mend or trim that frame."
    )
