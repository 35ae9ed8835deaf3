"""SMPL-X, SMPL-H and SMPL pose files (.npz), as BEAT2 and AMASS have them.

All are read onto the joints of SMPL-X, and those that a file lacks are at rest.

They hold no bone lengths, and the body model that gives them is not free to share. The proportions
here are our own: an adult of about 1.7 m in a T-pose, in metres, with x left, y up and z forward.
"""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import roma
import torch

from kinesica.base.errors import InputError
from kinesica.base.file_kinds import file_kind
from kinesica.gesture.data.motion_data import MAX_POSES, MotionData, check_size
from kinesica.gesture.data.skeleton import Skeleton, SkeletonJoint, Vector

# name: (parent, offset), in the file's order. A * stands for left, then right, which is its mirror.
_BODY: dict[str, tuple[str, Vector]] = {
    "pelvis": ("", (0, -0.35, 0)),
    "*_hip": ("pelvis", (0.07, -0.09, -0.01)),
    "spine1": ("pelvis", (0, 0.11, -0.025)),
    "*_knee": ("*_hip", (0.04, -0.38, -0.01)),
    "spine2": ("spine1", (0, 0.135, 0)),
    "*_ankle": ("*_knee", (-0.03, -0.41, -0.03)),
    "spine3": ("spine2", (0, 0.055, 0.025)),
    "*_foot": ("*_ankle", (0.04, -0.06, 0.12)),
    "neck": ("spine3", (0, 0.17, -0.03)),
    "*_collar": ("spine3", (0.05, 0.085, -0.01)),
    "head": ("neck", (0, 0.14, 0.02)),
    "*_shoulder": ("*_collar", (0.115, 0.055, -0.015)),
    "*_elbow": ("*_shoulder", (0.26, -0.05, -0.035)),
    "*_wrist": ("*_elbow", (0.25, 0.01, -0.005)),
    "jaw": ("head", (0, -0.01, 0.01)),
    "*_eye": ("head", (0.03, 0.05, 0.07)),
}
# finger: (knuckle, each bone after it), for the left hand
_FINGERS: dict[str, tuple[Vector, Vector]] = {
    "index": ((0.1, -0.01, 0.02), (0.027, 0, 0.002)),
    "middle": ((0.105, -0.005, -0.003), (0.028, 0, -0.003)),
    "pinky": ((0.083, -0.015, -0.045), (0.016, 0, -0.011)),
    "ring": ((0.096, -0.008, -0.026), (0.026, 0, -0.006)),
    "thumb": ((0.04, -0.018, 0.026), (0.02, -0.003, 0.02)),
}
_SIDES = {"left": 1, "right": -1}
_SHAPE_KEYS = ("betas", "gender", "model")
_RATE_KEYS = ("mocap_frame_rate", "mocap_framerate", "frame_rate", "fps")
_JOINTS, _BODY_JOINTS = 55, 22
# The joints of SMPL-X that a file's poses begin with, by the number of joints that it has.
_KNOWN_JOINTS = {
    _JOINTS: range(_JOINTS),
    52: [*range(_BODY_JOINTS), *range(25, _JOINTS)],  # SMPL-H has no jaw and no eyes
    24: range(_BODY_JOINTS),  # SMPL ends in one joint for each palm
    _BODY_JOINTS: range(_BODY_JOINTS),
}
_MAX_BYTES = 24 * MAX_POSES  # three doubles a pose


def generic_skeleton() -> Skeleton:
    """The 55 joints of SMPL-X."""
    rows: list[tuple[str, str, str, Vector, Vector | None]] = [
        (side, name, parent, offset, None)
        for name, (parent, offset) in _BODY.items()
        for side in (_SIDES if "*" in name else ["left"])
    ]
    for side in _SIDES:
        for finger, (knuckle, bone) in _FINGERS.items():
            rows.append((side, f"*_{finger}1", "*_wrist", knuckle, None))
            rows.append((side, f"*_{finger}2", f"*_{finger}1", bone, None))
            rows.append((side, f"*_{finger}3", f"*_{finger}2", bone, bone))
    index = {name.replace("*", side): place for place, (side, name, *_) in enumerate(rows)}
    joints = (
        SkeletonJoint(
            name.replace("*", side),
            index.get(parent.replace("*", side), -1),
            _mirrored(offset, side),
            slides=not parent,
            tip=tip and _mirrored(tip, side),
        )
        for side, name, parent, offset, tip in rows
    )
    return Skeleton(tuple(joints))


def read_npz(path: Path) -> MotionData:
    """The motion in a file of the SMPL family, or one that `write_npz` wrote for any skeleton."""
    arrays = _load(path)
    if "poses" not in arrays:
        content = "holds only a body shape" if is_body_shape(path) else "is no SMPL pose file"
        raise InputError(f"no array 'poses': it {content}.")
    skeleton = _skeleton(arrays)
    poses = _frames(arrays, "poses", len(skeleton)) if "skeleton" in arrays else _poses(arrays)
    rates = [arrays[key] for key in _RATE_KEYS if key in arrays]
    if not rates or rates[0].size != 1 or rates[0].dtype.kind not in "iuf":
        raise InputError("no frame rate: add the number 'mocap_frame_rate'.")
    fps = float(rates[0].item())
    check_size(len(poses), len(skeleton), fps)
    translations = skeleton.offsets.repeat(len(poses), 1, 1)
    if "translations" in arrays:
        translations = _frames(arrays, "translations", len(skeleton), len(poses))
    elif "trans" in arrays:
        translations[:, :1] += _frames(arrays, "trans", 1, len(poses))
    return MotionData(skeleton, roma.rotvec_to_unitquat(poses), translations, fps)


def is_body_shape(path: Path) -> bool:
    """Whether `path` is an actor's shape without any motion, as AMASS has one in each folder."""
    try:
        with ZipFile(path) as members:
            names = members.namelist()
    except (BadZipFile, OSError):
        return False
    return "betas.npy" in names and not any("pose" in name for name in names)


def write_npz(motion: MotionData, path: Path) -> None:
    """Write `motion` in BEAT2's layout. Any skeleton but SMPL-X's goes into the file with it."""
    skeleton, generic = motion.skeleton, generic_skeleton()
    is_smplx = sorted(skeleton.names) == sorted(generic.names)
    poses = roma.unitquat_to_rotvec(motion.rotations)
    root_offset = (generic if is_smplx else skeleton).offsets[0]
    arrays: dict[str, Any] = {
        "trans": (motion.translations[:, 0] - root_offset).numpy(),
        "mocap_frame_rate": int(motion.fps) if motion.fps % 1 == 0 else motion.fps,
    }
    if is_smplx:
        poses = poses[:, [skeleton.index(name) for name in generic.names]]  # BVH reorders joints
        # SMPL-X has 300 coefficients of body shape and 100 of facial expression.
        arrays |= {"betas": np.zeros(300), "gender": "neutral", "model": "smplx2020"}
        arrays |= {"expressions": np.zeros((len(motion), 100), np.float32), **skeleton.notes}
    else:
        arrays["skeleton"] = json.dumps(skeleton.to_dict())
        arrays["translations"] = motion.translations.numpy()
    with path.open("wb") as file:
        np.savez_compressed(file, poses=poses.flatten(1).numpy(), **arrays)


def _mirrored(offset: Vector, side: str) -> Vector:
    return (_SIDES[side] * offset[0], *offset[1:])


def _load(path: Path) -> dict[str, np.ndarray]:
    keys = ("poses", "trans", "translations", "skeleton", *_RATE_KEYS, *_SHAPE_KEYS)
    if (kind := file_kind(path)) not in (None, "an archive"):
        raise InputError(f"it is {kind}, not an .npz archive.")
    try:
        with ZipFile(path) as members:
            if sum(member.file_size for member in members.infolist()) > _MAX_BYTES:
                raise ValueError(f"it unpacks to over the limit of {_MAX_BYTES / 1e9:g} GB")
            if damaged := members.testzip():
                raise ValueError(f"{damaged!r} is damaged")
        with np.load(path, allow_pickle=False) as archive:
            return {key: np.asarray(archive[key]) for key in keys if key in archive}
    except Exception as error:  # zip, zlib and NumPy report damage in a dozen types
        raise InputError(f"not a readable .npz of plain arrays ({error}).") from None


def _skeleton(arrays: dict[str, np.ndarray]) -> Skeleton:
    if "skeleton" not in arrays:
        # The coefficients of another model's shape would mean another body in SMPL-X.
        keys = _SHAPE_KEYS if _joint_count(arrays) == _JOINTS else ["gender"]
        shape = {key: arrays[key] for key in keys if key in arrays}
        notes = {key: (a.astype(str) if a.dtype.kind == "S" else a) for key, a in shape.items()}
        return replace(generic_skeleton(), notes={key: a.tolist() for key, a in notes.items()})
    try:
        return Skeleton.from_dict(json.loads(str(arrays["skeleton"])))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"its 'skeleton' is damaged ({error}).") from None


def _joint_count(arrays: dict[str, np.ndarray]) -> int:
    return math.prod(arrays["poses"].shape[1:]) // 3


def _poses(arrays: dict[str, np.ndarray]) -> torch.Tensor:
    """Rotation vectors (frames, 55, 3), for poses of any model of the family."""
    if (count := _joint_count(arrays)) not in _KNOWN_JOINTS:
        raise InputError(
            f"'poses' is {arrays['poses'].shape}, where a frame has 165 numbers in SMPL-X, 156 in "
            "SMPL-H and 72 in SMPL."
        )
    given, joints = _frames(arrays, "poses", count), list(_KNOWN_JOINTS[count])
    poses = given.new_zeros(len(given), _JOINTS, 3)
    poses[:, joints] = given[:, : len(joints)]
    return poses


def _frames(
    arrays: dict[str, np.ndarray], key: str, joints: int, frames: int | None = None
) -> torch.Tensor:
    """The array `key` as (frames, joints, 3), once it is known to be whole."""
    values = arrays[key]
    fits = math.prod(values.shape[1:]) == 3 * joints and frames in (None, len(values))
    if not (fits and values.size and values.dtype.kind in "iuf"):
        raise InputError(
            f"'{key}' is {values.dtype} {values.shape}, where {joints} joints need "
            f"({frames or 'frames'}, {3 * joints}) numbers."
        )
    tensor = torch.from_numpy(values.astype(np.float32)).reshape(-1, joints, 3)
    if len(broken := (~tensor.isfinite()).nonzero()):
        raise InputError(f"'{key}' is not finite in frame {broken[0, 0]}: mend or trim that frame.")
    return tensor
