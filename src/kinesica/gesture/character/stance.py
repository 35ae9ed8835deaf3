"""Choosing the pose that a character is measured in, and refusing one that is no humanoid."""

import math

import numpy as np
import roma
import torch
from torch.nn.functional import normalize

from kinesica.gesture.character.bones import ARM, Humanoid
from kinesica.gesture.character.humanoid import anatomy_of, no_humanoid, other_side
from kinesica.gesture.character.rig import Rig
from kinesica.gesture.character.skin import bind_pose
from kinesica.gesture.character.source import is_standing, zero_pose
from kinesica.gesture.data.gltf import Gltf
from kinesica.gesture.data.gltf_armature import Armature, vrm_bones

STOOP = math.radians(55)  # the most by which a humanoid's trunk and legs are out of line
LOPSIDED = 0.02  # arm lengths by which the two sides of a pose at ease differ, on average
GLANCE = math.radians(5)  # by which a head at ease may be turned from how it was modelled


def rig_at_ease(gltf: Gltf, armature: Armature, humanoid: Humanoid) -> Rig:
    """The figure of the rest pose or, if that is some frame of an animation, of the bind pose."""
    rest = zero_pose(armature.skeleton)
    mirrored = np.linalg.det(armature.world[armature.bones[humanoid["hips"]]]) < 0
    if mirrored and "leftToes" not in humanoid:  # toes would have shown it already
        humanoid = {b: humanoid.get(other_side(b), joint) for b, joint in humanoid.items()}
    rig = Rig(rest, humanoid)
    if vrm_bones(gltf) or not (bound := bind_pose(gltf, armature, humanoid)):
        return rig
    hips, head = bound.pose()[1][0, [humanoid["hips"], anatomy_of(humanoid).head]]
    looks_ahead = roma.rotmat_to_rotvec(hips.T @ head).norm() < GLANCE
    if looks_ahead and is_standing(rig) and _lopsidedness(rig) < LOPSIDED:
        return rig
    other = Rig(bound, humanoid)
    is_even = _lopsidedness(other) <= max(_lopsidedness(rig), LOPSIDED)
    return other if is_standing(other) and is_even else rig


def require_upright(rig: Rig) -> None:
    """Refuse an animal or a thing that has two pairs of limbs, or one, but not a human's shape."""
    shoulders = rig.places[rig.pair("UpperArm")].mean(0)
    if rig.has_legs:
        hips, feet = (rig.places[rig.pair(part)].mean(0) for part in ("UpperLeg", "Foot"))
        if normalize(shoulders - hips, dim=0) @ normalize(hips - feet, dim=0) < math.cos(STOOP):
            raise no_humanoid("it does not stand upright on two legs")
    elif not 0 < (rig.places[rig.rows.get("head", 0)] - shoulders)[1] < 0.8 * rig.length(ARM):
        raise no_humanoid("it has no legs, and no head above its arms")


def _lopsidedness(rig: Rig) -> float:
    """How far the bones are from their mirror images, in arm lengths."""
    pairs = [(row, rig.rows.get(other_side(bone), row)) for bone, row in rig.rows.items()]
    rows, others = (list(each) for each in zip(*pairs, strict=True))
    places = rig.places - rig.places[0]
    gaps = (places[rows] - places[others] * torch.tensor([-1, 1, 1])).norm(dim=1)
    paired = [
        row != other or not rig.bones[row].startswith(("left", "right")) for row, other in pairs
    ]
    return float(gaps[paired].mean()) / rig.length(ARM)
