"""Posing all of a character's joints from its figure: helpers, twist bones and broken chains."""

import math
from collections.abc import Collection
from dataclasses import replace

import roma
import torch
from torch import Tensor
from torch.nn.functional import pad

from kinesica.gesture.character.bones import ARM, LEG
from kinesica.gesture.character.rig import Rig, X
from kinesica.gesture.data.anatomy import TWIST
from kinesica.gesture.data.rotations import mapped, sandwich
from kinesica.gesture.data.skeleton import HUMANOID, Skeleton, forward_kinematics

FULL_TWIST = math.radians(130)  # beyond it, less is passed on, so that half a turn is no jump
ON_BONE = 0.1  # the share of a forearm's length by which a twist bone may lie off it
WORN = 0.6  # arm lengths from the nearest bone, beyond which a joint is no part of the figure
SAME_PLACE = 0.005  # arm lengths between two joints that stand for one
_STILL = -1  # the leader of a joint that stays where it is


class Joints:
    """Each joint of a character's skeleton moves rigidly with one bone of the figure, its leader.

    Args:
        rig: The figure.
        skinned: The joints that move some of the mesh.
    """

    def __init__(self, rig: Rig, skinned: Collection[int]) -> None:
        self.rig, pose = rig, rig.pose
        places, orientations = (values[0] for values in pose.pose())
        self.places = places @ rig.axes.T
        self.leaders = self._find_leaders(skinned)
        turns = torch.cat([rig.turns, torch.eye(3)[None]])[self.leaders]
        anchors = torch.cat([rig.places, torch.zeros(1, 3)])[self.leaders]
        self.frames = turns.mT @ rig.axes @ orientations
        self.levers = ((self.places - anchors)[:, None] @ turns)[:, 0]  # from each one's leader
        self.twisting = self._find_twisting()
        # These do not inherit a twist bone's turn, as a bracelet does.
        self._own_twist = {
            above
            for joint in (*rig.joints, *self.twisting)
            for above in rig.skeleton.lineage(joint)
        }

        # A joint slides if its parent does not move with the bone that it should hang from.
        # Any other turns as that bone does from its parent or, if it is a helper, not at all.
        parents, self.sliding, self._sources = list(pose.skeleton.parents), [], []
        for joint, leader in enumerate(self.leaders):
            above = self.leaders[parents[joint]] if joint else _STILL
            is_bone = leader != _STILL and rig.joints[leader] == joint
            self._sources.append(leader if is_bone else _STILL)
            if (leader == 0 and is_bone) or above != (rig.parents[leader] if is_bone else leader):
                self.sliding.append(joint)
        # The last row stands for the scene, which is the root's parent.
        self._parent_frames = torch.cat([self.frames, rig.axes[None]])[parents]
        self._to_joints = sandwich(
            *map(roma.rotmat_to_unitquat, (self._parent_frames.mT, self.frames))
        )
        joints = enumerate(pose.skeleton.joints)
        marked = (replace(joint, slides=j == 0 or j in self.sliding) for j, joint in joints)
        pairs = [[bone, pose.skeleton.names[joint]] for bone, joint in rig.humanoid.items()]
        self.skeleton = Skeleton(tuple(marked), {HUMANOID: pairs})

    def pose(self, rotations: Tensor, hips: Tensor) -> tuple[Tensor, Tensor]:
        """The skeleton's rotations and translations, for the figure's and for its place."""
        local = pad(rotations, (0, 0, 0, 1))
        local[:, _STILL, 3] = 1
        local = local[:, self._sources]  # from each joint's parent, in the axes of the T-pose
        local[:, self.sliding], steps = self._slide(rotations, hips)
        for joint, (hand, share) in self.twisting.items():
            angles = share * twists(roma.unitquat_to_rotmat(rotations[:, hand]))
            twist = roma.rotvec_to_unitquat(angles[:, None] * X)
            local[:, joint] = roma.quat_product(local[:, joint], twist)
            for child in set(self.skeleton.children[joint]) & self._own_twist:
                undone = roma.quat_conjugation(twist)
                local[:, child] = roma.quat_product(undone, local[:, child])
                if child in self.sliding:
                    row = self.sliding.index(child)
                    steps[:, row] = roma.quat_action(undone, steps[:, row])
        translations = self.rig.pose.translations.repeat(len(rotations), 1, 1)
        translations[:, self.sliding] = mapped(self._parent_frames[self.sliding].mT, steps)
        return mapped(self._to_joints, local), translations

    def _slide(self, rotations: Tensor, hips: Tensor) -> tuple[Tensor, Tensor]:
        """The rotations and places of the sliding joints, as their parents' leaders see them."""
        rig = self.rig
        ends = [self.sliding, [self.skeleton.parents[joint] for joint in self.sliding]]
        leaders = torch.tensor([*self.leaders, _STILL])[torch.tensor(ends)]
        count = int(leaders.max()) + 1  # in most rigs only the hips slide
        offsets = rig.offsets[:count].repeat(len(rotations), 1, 1)
        offsets[:, 0] = hips
        matrices = roma.unitquat_to_rotmat(rotations[:, :count])
        places, turns = forward_kinematics(rig.parents[:count], matrices, offsets)
        turns = torch.cat([turns, torch.eye(3).expand(len(turns), 1, 3, 3)], 1)[:, leaders]
        levers = pad(self.levers, (0, 0, 0, 1))[torch.tensor(ends)]
        places = pad(places, (0, 0, 0, 1))[:, leaders] + (turns @ levers[..., None])[..., 0]
        (own, above), steps = turns.unbind(1), places[:, 0] - places[:, 1]
        return roma.rotmat_to_unitquat(above.mT @ own), (steps[..., None, :] @ above)[..., 0, :]

    def _find_leaders(self, skinned: Collection[int]) -> list[int]:
        """A joint follows its parent. One that hangs outside the body follows a bone near it."""
        rig, skeleton = self.rig, self.rig.skeleton
        rows = {joint: row for row, joint in enumerate(rig.joints)} | self._find_twins()
        settled = set(skeleton.lineage(rig.joints[0]))
        leaders: list[int] = []
        for joint, parent in enumerate(skeleton.parents):
            leader = rows.get(joint, leaders[parent] if joint else _STILL)
            if leader == _STILL and joint in skinned and joint not in settled:
                leader = self._nearest_bone(self.places[joint])
                settled.update(skeleton.subtree(joint))
            leaders.append(leader)
        return leaders

    def _find_twins(self) -> dict[int, int]:
        """The joints that double a limb's, with its row.

        Such are the targets of IK, and the second pair of legs that carries the skin in MMD.
        """
        rig, skeleton = self.rig, self.rig.skeleton
        limbs = [row for row, bone in enumerate(rig.bones) if bone.endswith((*ARM, *LEG))]
        gaps, nearest = (self.places[:, None] - rig.places[limbs]).norm(dim=-1).min(1)
        close = (gaps < SAME_PLACE * rig.length(ARM)).nonzero()[:, 0].tolist()
        bones = {above for joint in rig.joints for above in skeleton.lineage(joint)}
        doubles = {joint: limbs[nearest[joint]] for joint in close if joint not in bones}
        inside = set(skeleton.subtree(rig.joints[0])).union(
            *(skeleton.subtree(rig.joints[row]) for row in limbs)
        )
        twins = {joint: row for joint, row in doubles.items() if joint not in inside}
        for joint, row in doubles.items():  # within the body, one alone is a helper of its parent
            if doubles.get(parent := skeleton.parents[joint]) == rig.parents[row]:
                twins |= {parent: rig.parents[row], joint: row}
        return twins

    def _nearest_bone(self, place: Tensor) -> int:
        rig = self.rig
        starts, ends = rig.places[rig.parents[1:]], rig.places[1:]
        spans = ends - starts
        shares = ((place - starts) * spans).sum(1) / spans.square().sum(1).clamp(min=1e-12)
        gaps = (starts + shares.clamp(0, 1)[:, None] * spans - place).norm(dim=1)
        nearest = int(gaps.argmin())
        if gaps[nearest] > WORN * rig.length(ARM):
            return _STILL
        if "head" in rig.rows and rig.bones[nearest + 1] == "head" and shares[nearest] > 0.5:
            return nearest + 1  # the chin and the lips are level with the neck
        return nearest + 1 if shares[nearest] > 0.99 else rig.parents[nearest + 1]

    def _find_twisting(self) -> dict[int, tuple[int, float]]:
        """The joints along a forearm, with their hand's row and their share of its twist."""
        rig, twisting = self.rig, {}
        for forearm, hand in zip(rig.pair("LowerArm"), rig.pair("Hand"), strict=True):
            span, chain = rig.offsets[hand], rig.skeleton.lineage(rig.joints[hand])
            for joint, leader in enumerate(self.leaders):
                if leader != forearm or joint == rig.joints[forearm]:
                    continue
                share = float(self.levers[joint] @ span / (span @ span))
                on_bone = (self.levers[joint] - share * span).norm() < ON_BONE * span.norm()
                named = TWIST.search(rig.skeleton.names[joint])
                if on_bone and (named or (joint in chain and 0.1 < share < 0.9)):
                    twisting[joint] = hand, min(max(share, 0.25), 1)
        return twisting


def twists(rotations: Tensor) -> Tensor:
    """The angles by which `rotations` (..., 3, 3) twist about x, fading to 0 at half a turn."""
    sines = rotations[..., 2, 1] - rotations[..., 1, 2]
    angles = torch.atan2(sines, rotations[..., 1, 1] + rotations[..., 2, 2])
    faded = (math.pi - angles.abs()) * FULL_TWIST / (math.pi - FULL_TWIST)
    return angles.sign() * angles.abs().minimum(faded)
