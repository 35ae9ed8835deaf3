"""glTF animations: sampling one as a motion, and adding a motion as one."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import roma
import torch
from torch import Tensor
from torch.nn.functional import normalize

from kinesica.base.errors import InputError, unknown
from kinesica.gesture.data.gltf import Gltf, Json, refusing_damage
from kinesica.gesture.data.gltf_armature import Armature, Nodes
from kinesica.gesture.data.motion_data import MotionData, check_size, frame_blocks
from kinesica.gesture.data.rotations import slerp
from kinesica.gesture.data.skeleton import Skeleton

KEY_RATES, DEFAULT_RATE = (10, 500), 30  # evenly spaced keys within these are taken for frames
_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}
_ROUNDING = 1e-4  # radians, or the share of the longest bone, by which a still joint may move

log = logging.getLogger(__name__)


class _Curve(NamedTuple):
    times: np.ndarray
    keys: np.ndarray  # (times, width), or (times, 3, width) with a spline's tangents around each
    interpolation: str


def read_gltf(path: Path, animation: str | int | None = None) -> MotionData:
    """The animation of this name or index. By default it is the last, or a .vrma's first."""
    gltf = Gltf.read(path)
    with refusing_damage():
        curves, nodes = _curves(gltf, _choose(gltf, animation, path)), Nodes(gltf)
        for (node, kind), curve in curves.items():
            if kind == "scale":  # a motion has none, so it stays as it starts
                nodes.scales[node] = _sample(curve, np.zeros(1))[0].numpy()
        armature = Armature(gltf, nodes, animated={node for node, _ in curves})
    carriers = nodes.lineage(armature.bones[0])[:-1]
    moved = [*carriers, *armature.bones]
    curves = {key: curve for key, curve in curves.items() if key[0] in moved}
    if not curves:
        raise InputError("its animation moves no bone.")
    fps, frames = _clock(np.concatenate([curve.times for curve in curves.values()]))
    check_size(frames, len(moved), fps)
    poses = {
        kind: torch.from_numpy(rest[moved]).float().repeat(frames, 1, 1)
        for kind, rest in (("rotation", nodes.rotations), ("translation", nodes.translations))
    }
    for (node, kind), curve in curves.items():
        if kind in poses:
            poses[kind][:, moved.index(node)] = _sample(curve, np.arange(frames) / fps)
    rotations, translations = armature.from_nodes(moved, *poses.values())
    root = len(carriers)
    for carrier in reversed(range(root)):  # the nodes above the skeleton are folded into its root
        carried = roma.quat_action(rotations[:, carrier], translations[:, root])
        translations[:, root] = translations[:, carrier] + carried
        rotations[:, root] = roma.quat_product(rotations[:, carrier], rotations[:, root])
    rotations, translations = normalize(rotations[:, root:], dim=-1), translations[:, root:]
    slides = _sliding(armature.skeleton, translations)
    joints = (
        replace(j, slides=j.slides or s)
        for j, s in zip(armature.skeleton.joints, slides, strict=True)
    )
    return MotionData(
        replace(armature.skeleton, joints=tuple(joints)), rotations, translations, fps
    )


def write_gltf(motion: MotionData, path: Path, name: str = "motion") -> None:
    """Write `motion` on its bare skeleton, in its own units."""
    gltf = skeleton_gltf(motion.skeleton)
    gltf.add("skins", {"joints": list(range(len(motion.skeleton)))})  # importers make bones of it
    add_animation(gltf, Armature(gltf), name, motion)
    gltf.write(path)


def skeleton_gltf(skeleton: Skeleton) -> Gltf:
    """A file in which node j is joint j of `skeleton`, in its zero pose."""
    gltf = Gltf()
    for joint, children in zip(skeleton.joints, skeleton.children, strict=True):
        node = {"name": joint.name, "translation": [float(value) for value in joint.offset]}
        gltf.add("nodes", node | ({"children": list(children)} if children else {}))
    gltf.tree["scene"] = gltf.add("scenes", {"nodes": [0]})
    return gltf


def add_animation(
    gltf: Gltf, armature: Armature, name: str, motion: MotionData, keyed: tuple[int, ...] = ()
) -> str:
    """Add `motion` of `armature` as the last animation, with a float key on every frame.

    Args:
        gltf: The file to add it to.
        armature: The file's bones. Those of `motion` may be in another order.
        name: Of the animation. If it is taken it gains a number, and the name is returned.
        motion: The poses.
        keyed: The armature's joints whose rotation is keyed even if it never leaves the rest pose.
    """
    times = (np.arange(len(motion)) / motion.fps).astype(np.float32)
    clock = gltf.add_values(times[:, None], bounds=True)
    samplers: list[Json] = []
    channels = []
    for node, kind, keys in _tracks(armature, motion, keyed):
        _unpack_matrix(gltf, armature.nodes, node)
        channels.append({"sampler": len(samplers), "target": {"node": node, "path": kind}})
        output = gltf.add_values(keys)
        samplers.append({"input": clock, "output": output, "interpolation": "LINEAR"})
    taken = {animation.get("name") for animation in gltf.all("animations")}
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    free = next(option for option in names if option not in taken)
    gltf.add("animations", {"name": free, "samplers": samplers, "channels": channels})
    return free


def _tracks(
    armature: Armature, motion: MotionData, keyed: tuple[int, ...]
) -> Iterator[tuple[int, str, np.ndarray]]:
    """The node, the kind and the keys (frames, width) of each track that `motion` needs."""
    skeleton = armature.skeleton
    order = [_joint_of(armature, joint, motion.skeleton) for joint in range(len(skeleton))]
    turning = (
        _extremes(motion.rotations)[:, order, :3].abs().amax((0, 2)) > _ROUNDING / 2
    ).tolist()
    slides = _sliding(skeleton, _extremes(motion.translations)[:, order])
    turned = [joint for joint, turns in enumerate(turning) if turns or joint in (keyed or (0,))]
    moved = [joint for joint, does in enumerate(slides) if does or joint in keyed[:1]]
    rotations = torch.empty(len(motion), len(turned), 4)
    translations = torch.empty(len(motion), len(moved), 3)
    for frames in frame_blocks(len(motion)):
        poses = motion.rotations[frames, order].float(), motion.translations[frames, order].float()
        turns, steps = armature.to_nodes(*poses, turning)
        rotations[frames] = normalize(turns[:, turned], dim=-1)
        translations[frames] = steps[:, moved]
    for joint, keys in zip(turned, rotations.unbind(1), strict=True):
        yield armature.bones[joint], "rotation", _continuous(keys.numpy())
    for joint, keys in zip(moved, translations.unbind(1), strict=True):
        yield armature.bones[joint], "translation", keys.numpy()


def _extremes(values: Tensor) -> Tensor:
    """The least and the greatest (2, ...) of `values` (frames, ...)."""
    return torch.stack([values.amin(dim=0), values.amax(dim=0)])


def _joint_of(armature: Armature, joint: int, skeleton: Skeleton) -> int:
    """By name, or else by node: `skeleton_gltf` keeps the order, and repeated names are changed."""
    name = armature.skeleton.names[joint]
    return skeleton.names.index(name) if name in skeleton.names else armature.bones[joint]


def _unpack_matrix(gltf: Gltf, nodes: Nodes, node: int) -> None:
    """glTF forbids a matrix on a node that is animated."""
    item = gltf.tree["nodes"][node]
    if item.pop("matrix", None):
        item["translation"] = nodes.translations[node].tolist()
        item["rotation"] = nodes.rotations[node].tolist()
        item["scale"] = nodes.scales[node].tolist()


def _continuous(rotations: np.ndarray) -> np.ndarray:
    """The same quaternions (frames, 4), each with the sign nearer to the one before."""
    flips = np.vecdot(rotations[1:], rotations[:-1]) < 0
    return rotations * np.where(np.r_[0, flips.cumsum()] % 2, -1, 1).astype(np.float32)[:, None]


def _sliding(skeleton: Skeleton, translations: Tensor) -> list[bool]:
    """Whether each joint ever leaves its offset."""
    offsets = skeleton.offsets
    longest = float(offsets[1:].abs().numpy().max(initial=0))
    return ((translations - offsets).abs().amax((0, 2)) > _ROUNDING * longest).tolist()


def _choose(gltf: Gltf, wanted: str | int | None, path: Path) -> Json:
    animations = gltf.all("animations")
    names = [str(each.get("name", index)) for index, each in enumerate(animations)]
    if not animations:
        raise InputError("it holds no animation.")
    if wanted is None:
        wanted = 0 if "VRMC_vrm_animation" in gltf.tree.get("extensions", {}) else -1
        if len(names) > 1:
            log.warning("%s holds %d animations: reading %r.", path, len(names), names[wanted])
    if isinstance(wanted, int) and -len(names) <= wanted < len(names):
        return animations[wanted]
    if wanted not in names:
        raise unknown("animation", str(wanted), names)
    return animations[names.index(wanted)]


def _curves(gltf: Gltf, animation: Json) -> dict[tuple[int, str], _Curve]:
    """The keys of each node's translation, rotation and scale."""
    curves = {}
    for channel in animation["channels"]:
        node, kind = channel["target"].get("node"), channel["target"]["path"]
        if node is None or kind not in _WIDTHS:
            continue
        sampler = animation["samplers"][channel["sampler"]]
        times, keys = (gltf.values(sampler[part]).astype(float) for part in ("input", "output"))
        interpolation = sampler.get("interpolation", "LINEAR")
        tangents = [3] if interpolation == "CUBICSPLINE" else []
        times, keys = times[:, 0], keys.reshape(len(times), *tangents, _WIDTHS[kind])
        finite = np.isfinite(times).all() and np.isfinite(keys).all()
        if not (len(times) and finite and (np.diff(times) >= 0).all()):
            raise ValueError("an animation's keys are not finite, or are out of order")
        if kind == "rotation" and not keys.reshape(len(times), -1).any(axis=1).all():
            raise ValueError("an animation has a rotation of all zeros")
        curves[node, kind] = _Curve(times, keys, interpolation)
    return curves


def _clock(times: np.ndarray) -> tuple[float, int]:
    """The frame rate at which keys were set at `times`, and the frames up to the last of them."""
    gaps = np.diff(np.unique(times))
    gaps = gaps[gaps > 0.5 / KEY_RATES[1]]
    fps = float(DEFAULT_RATE)
    if len(gaps):
        steps = gaps / np.median(gaps[gaps < 1.5 * gaps.min()])
        rate = round(float(steps.round().sum() / gaps.sum()), 3)
        if np.abs(steps - steps.round()).max() < 0.2 and KEY_RATES[0] <= rate <= KEY_RATES[1]:
            fps = rate
    return fps, max(round(times.max() * fps), 0) + 1


def _sample(curve: _Curve, times: np.ndarray) -> Tensor:
    """The values (times, width) of `curve`, which holds its first and its last key."""
    # Key times are 32-bit floats, and one that falls on a frame must count as reached.
    reached = np.searchsorted(curve.times, times * (1 + 1e-6) + 1e-6, side="right")
    before, after = (reached - 1).clip(min=0), reached.clip(max=len(curve.times) - 1)
    span = (curve.times[after] - curve.times[before])[:, None]
    t = ((times - curve.times[before])[:, None] / np.where(span, span, np.inf)).clip(0, 1)
    start, end, share = map(torch.from_numpy, (curve.keys[before], curve.keys[after], t))
    turns = start.shape[-1] == 4
    if curve.interpolation == "CUBICSPLINE":
        slopes = torch.from_numpy(span * t * (1 - t)) * (
            (1 - share) * start[:, 2] - share * end[:, 0]
        )
        values = start[:, 1].lerp(end[:, 1], share**2 * (3 - 2 * share)) + slopes
    elif curve.interpolation == "STEP":
        values = start
    elif turns:
        values = slerp(normalize(start), normalize(end), share)
    else:
        values = start.lerp(end, share)
    return (normalize(values) if turns else values).float()
