"""Moving one figure as another moves. Each frame is treated alone.

So a stream gives what a whole clip does, and one pose of the source is always one pose here.
"""

import math
from dataclasses import replace

import numpy as np
import roma
import torch
from torch import Tensor
from torch.nn.functional import normalize

from kinesica.base.errors import InputError
from kinesica.base.threads import single_threaded
from kinesica.gesture.character.bones import FINGERS, LEG, SIDES, finger_bones, parent_among
from kinesica.gesture.character.hands import Hands
from kinesica.gesture.character.joints import Joints, twists
from kinesica.gesture.character.planting import Planting
from kinesica.gesture.character.rig import Rig, X, Z
from kinesica.gesture.character.source import Source, zero_pose
from kinesica.gesture.data.body import Body, check_body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.motion_data import check_size
from kinesica.gesture.data.rotations import swing
from kinesica.gesture.data.skeleton import Skeleton

RELAXED = (15, 22, 12)  # degrees by which the joints of a finger curl, if the source has none
FOREARM_TWIST = 0.5  # the share of the hand's twist that a forearm without twist bones takes


class Retargeter:
    """Turns motion of `skeleton`, whole or in chunks, into motion of a character.

    Args:
        joints: The character's joints.
        hands: Keeps the hands of its figure out of its body.
        skeleton: The source's.
        body: The speaker whose skeleton it is. Without one, the first chunk shows how it stands.
    """

    def __init__(self, joints: Joints, hands: Hands, skeleton: Skeleton, body: Body | None) -> None:
        self.joints, self.hands, self.skeleton = joints, hands, skeleton
        check_body(body, skeleton)
        self._transfer = _Transfer(Source(body.mean_pose, body), joints, hands) if body else None

    @single_threaded()
    def __call__(self, motion: Motion) -> Motion:
        if motion.skeleton.names != self.skeleton.names:
            raise InputError("This motion has another skeleton than the retargeter was made for.")
        poses = (values.detach().cpu() for values in (motion.rotations, motion.translations))
        rotations, translations = (values.float() for values in poses)
        motion = Motion(motion.skeleton, rotations, translations, motion.fps)
        if not motion.is_finite:
            raise InputError("The motion is not finite, so it cannot be retargeted.")
        if not len(motion):
            return replace(zero_pose(self.joints.skeleton)[:0], fps=motion.fps)
        check_size(len(motion), len(self.joints.skeleton), motion.fps)
        self._transfer = self._transfer or _Transfer(Source(motion), self.joints, self.hands)
        return motion.converted(self.joints.skeleton, self._transfer)


def retarget(motion: Motion, onto: Body, body: Body | None = None) -> Motion:
    """`motion`, of a speaker with this `body` or of any humanoid, on the skeleton of `onto`."""
    target = Source(onto.mean_pose, onto)
    pose = replace(target.rig.pose, translations=onto.mean_pose.translations)
    facing = roma.rotmat_to_unitquat(target.axes.T @ target.rig.axes)
    pose = replace(pose, rotations=pose.rotations.clone())
    pose.rotations[0, 0] = roma.quat_product(facing, pose.rotations[0, 0])
    rig = Rig(pose, target.rig.humanoid, target.rig.leans)
    joints = Joints(rig, skinned=())
    moved = Retargeter(joints, Hands(joints, None), motion.skeleton, body)(motion)
    return replace(moved, skeleton=onto.skeleton)


class _Transfer:
    """Gives each bone of the character the turn of the source's, and then mends the contacts."""

    def __init__(self, source: Source, joints: Joints, hands: Hands) -> None:
        self.source, self.joints, self.hands = source, joints, hands
        self.rig = rig = joints.rig
        self.rows, self.relaxed = _partners(rig, source.rig)
        self.blended, self.others, self.shares = _along_spine(rig, source.rig, self.rows)
        self.still, self.planting = [], None
        if rig.has_legs and source.rig.has_legs:
            self.planting = Planting(source, rig, hands.body)
        else:  # the character stands as it was made, and moves from the waist up
            legs = [row for row, bone in enumerate(rig.bones) if bone.endswith((*LEG, "Toes"))]
            self.still = [0, *legs] if rig.top else legs

    @torch.inference_mode()
    def __call__(self, motion: Motion) -> tuple[Tensor, Tensor]:
        rig = self.rig
        places, theirs = self.source.read(motion)
        turns = theirs[:, self.rows]
        if self.blended:
            start = turns[:, self.blended]
            gaps = roma.rotmat_to_rotvec(start.mT @ theirs[:, self.others])
            turns[:, self.blended] = start @ roma.rotvec_to_rotmat(self.shares[:, None] * gaps)
        turns[:, self.still] = rig.turns[self.still]
        self._share_twist(turns)
        goals = self.planting.place(turns, places, theirs) if self.planting else ()
        local = turns[:, rig.parents].mT @ turns
        local[:, 0] = turns[:, 0]
        for row, rotation in self.relaxed.items():
            local[:, row] = rotation
        rotations = roma.rotmat_to_unitquat(local)
        hips = rig.places[0].expand(len(motion), 3)
        if self.planting:
            hips = self.planting.reach(rotations, turns, *goals)
        self.hands.clear(rotations)
        return self.joints.pose(rotations, hips)

    def _share_twist(self, turns: Tensor) -> None:
        """Wherever the source has the hand's twist, put it where this rig skins it well."""
        upper, lower, wrists = (self.rig.pair(part) for part in ("UpperArm", "LowerArm", "Hand"))
        untwisted = swing(turns[:, upper, :, 0], turns[:, lower, :, 0]) @ turns[:, upper]
        share = 0 if self.joints.twisting else FOREARM_TWIST
        angles = share * twists(untwisted.mT @ turns[:, wrists])
        turns[:, lower] = untwisted @ roma.rotvec_to_rotmat(angles[..., None] * X)


def _partners(ours: Rig, theirs: Rig) -> tuple[list[int], dict[int, Tensor]]:
    """The source's row that each bone follows, and the rotations of fingers that follow none."""
    partners, relaxed = {}, {}
    for side, sign in SIDES.items():
        present = [f for f in FINGERS[1:] if finger_bones(side, f)[0] in theirs.rows]
        for finger in FINGERS:
            model = finger  # a finger that the source lacks moves with the nearest that it has
            if finger != "Thumb" and present:
                model = min(present, key=lambda f: abs(FINGERS.index(f) - FINGERS.index(finger)))
            pairs = zip(finger_bones(side, finger), finger_bones(side, model), RELAXED, strict=True)
            for bone, partner, curl in pairs:
                if partner in theirs.rows:
                    partners[bone] = partner
                elif row := ours.rows.get(bone):
                    curled = roma.rotvec_to_rotmat(-sign * math.radians(curl) * Z)
                    rest = ours.turns[ours.parents[row]].T @ ours.turns[row]
                    relaxed[row] = rest if finger == "Thumb" else curled
    rows = []
    for bone in ours.bones:
        bone = partners.get(bone, bone.partition("+")[0])
        rows.append(theirs.rows[bone if bone in theirs.rows else parent_among(bone, theirs.rows)])
    return rows, relaxed


def _along_spine(ours: Rig, theirs: Rig, rows: list[int]) -> tuple[list[int], list[int], Tensor]:
    """Set the `rows` of the back and the neck by how far along them each joint is.

    Returns the bones that fall between two of the source's, the second of those, and its share.
    """
    blended, others, shares = [], [], []
    for (mine, levels), (yours, marks) in zip(_spine(ours), _spine(theirs), strict=True):
        places = np.interp(levels, marks, range(len(yours))).round(3)
        for row, place in zip(mine[1:], places[1:], strict=True):
            rows[row] = yours[int(place)]
            if place % 1:
                blended.append(row)
                others.append(yours[int(place) + 1])
                shares.append(place % 1)
    if not ours.top:  # the hips carry the arms, so they must turn as the chest does
        rows[0] = theirs.top
    return blended, others, torch.tensor(shares, dtype=torch.float32)


def _spine(rig: Rig) -> list[tuple[list[int], np.ndarray]]:
    """The rows from the hips to the chest, and from there to the head, with levels from 0 to 1."""
    back = rig.figure.lineage(rig.top)
    neck = rig.figure.lineage(rig.rows.get("head", rig.rows.get("neck", rig.top)))[len(back) - 1 :]
    lengths = rig.offsets[back[1:]].norm(dim=1) + 1e-6
    levels = np.concatenate([[0.0], normalize(lengths, p=1, dim=0).cumsum(0).numpy()])
    return [(back, levels), (neck, np.linspace(0, 1, len(neck)))]
