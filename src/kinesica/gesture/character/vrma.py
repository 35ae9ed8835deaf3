"""Motion as VRM has it: on the humanoid bones alone, from a T-pose that faces +z, in metres."""

from collections.abc import Mapping

import roma
import torch
from torch import Tensor

from kinesica.gesture.character.bones import ARM, LEG, PARENTS, SIDES, parent_among
from kinesica.gesture.character.rig import Rig
from kinesica.gesture.character.source import zero_pose
from kinesica.gesture.data.body import ARM_LENGTH
from kinesica.gesture.data.gltf import Gltf
from kinesica.gesture.data.gltf_animation import add_animation, skeleton_gltf
from kinesica.gesture.data.gltf_armature import Armature
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import Skeleton, SkeletonJoint

EXTENSION = "VRMC_vrm_animation"
METRES = (0.05, 3)  # a character with arms of another length is taken to be in other units
# The bones that VRM requires and a character may lack, with an adult's offsets in metres.
_STAND_INS = {"spine": (0.0, 0.0, 0.0), "head": (0.0, 0.25, 0.0)} | {
    side + part: offset
    for side, sign in SIDES.items()
    for part, offset in zip(
        LEG, [(0.09 * sign, -0.05, 0), (0, -0.42, 0), (0, -0.41, 0)], strict=True
    )
}
_STANDING_HIPS = 0.95  # metres, on those legs


class Normalizer:
    """Restates the motion of a character on its humanoid bones, with no rotation in the T-pose.

    Args:
        rig: The character's figure.
        is_vrm: Whether its rest pose is the T-pose by definition, even if a limb is slightly bent.
    """

    def __init__(self, rig: Rig, is_vrm: bool) -> None:
        self.rig = rig
        bones = [bone for bone in PARENTS if bone in rig.rows or bone in _STAND_INS]
        self.rows = [rig.rows.get(b, rig.rows.get(parent_among(b, rig.rows))) for b in bones]
        self.followed = list(self.rows)
        if "upperChest" in bones and not is_vrm:
            # Many avatars lack this bone, and their players drop its rotation from the arms too.
            self.followed[bones.index("chest" if "chest" in bones else "spine")] = rig.top
        self.parents = [-1, *(bones.index(parent_among(bone, bones)) for bone in bones[1:])]
        self.rests = rig.turns[self.rows] if is_vrm else torch.eye(3)
        arm = rig.length(ARM)
        self.scale = 1 if METRES[0] < arm < METRES[1] else ARM_LENGTH / arm
        places = self.scale * (rig.places if is_vrm else zero_pose(rig.figure).positions()[0])
        self.floor = torch.zeros(3)
        if rig.has_legs:
            ball = float((places[rig.pair("Foot")] + self.scale * rig.balls)[:, 1].min())
            self.floor[1] = ball if abs(ball) > 0.15 * self.scale * rig.length(LEG) else 0
        else:
            self.floor[1] = places[0, 1] - _STANDING_HIPS
        places = places[self.rows] - self.floor
        joints = []
        for row, (bone, parent) in enumerate(zip(bones, self.parents, strict=True)):
            if bone not in rig.rows:
                places[row] = places[parent] + torch.tensor(_STAND_INS[bone])
            offset = places[row] - places[parent] if row else places[0]
            joints.append(SkeletonJoint(bone, parent, tuple(offset.tolist()), slides=not row))
        self.skeleton = Skeleton(tuple(joints))

    def __call__(self, motion: Motion) -> Motion:
        return motion.converted(self.skeleton, self._poses)

    def _poses(self, motion: Motion) -> tuple[Tensor, Tensor]:
        places, turns = self.rig.read(motion, self.rig.axes)
        turns = turns[:, self.followed] @ self.rests.mT
        local = turns[:, self.parents].mT @ turns
        local[:, 0] = turns[:, 0]
        translations = self.skeleton.offsets.repeat(len(motion), 1, 1)
        translations[:, 0] = self.scale * places[:, 0] - self.floor
        return roma.rotmat_to_unitquat(local), translations


def vrma_gltf(skeleton: Skeleton, motions: Mapping[str, Motion]) -> Gltf:
    """A VRM animation file of `motions` that a `Normalizer` gave on its `skeleton`."""
    gltf = skeleton_gltf(skeleton)
    bones = {bone: {"node": node} for node, bone in enumerate(skeleton.names)}
    gltf.tree["extensionsUsed"] = [EXTENSION]
    gltf.tree["extensions"] = {EXTENSION: {"specVersion": "1.0", "humanoid": {"humanBones": bones}}}
    armature = Armature(gltf)
    for name, motion in motions.items():
        add_animation(gltf, armature, name, motion, keyed=tuple(range(len(skeleton))))
    return gltf
