"""The upper body: the joints that gestures move, in axes and units that all skeletons share."""

from collections.abc import Sequence
from dataclasses import asdict
from fnmatch import fnmatchcase
from typing import Any, Self

import roma
import torch
from torch import Tensor

from kinesica.base.errors import ArgumentError, unknown
from kinesica.gesture.data.anatomy import Anatomy, body_axes, find_anatomy
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import mean_rotation, rotvecs_between, turned
from kinesica.gesture.data.skeleton import Skeleton, forward_kinematics

ARM_LENGTH = 0.54  # metres from shoulder to wrist in the standard adult
_MEAN_POSE_FRAMES = 5000  # the most that the mean pose is taken over
_BLOCK = 8192  # frames posed at a time


class Body:
    """A skeleton's upper body, standing in a mean pose.

    `joints` are the skeleton's indices of the pelvis, which is held still, and of the spine, head
    and arms. Every tensor here has one row for each, and `wrists`, `elbows`, `shoulders` (left,
    right), `chest` and `head` index those rows. Only the joints in `moving` leave the mean pose,
    in which their rotations are `rest` (joints, 4).
    """

    def __init__(self, mean_pose: Motion, anatomy: Anatomy, moving: Sequence[int]) -> None:
        self.mean_pose, self.anatomy, self.moving = mean_pose, anatomy, sorted(moving)
        self.skeleton = mean_pose.skeleton
        self.joints = _spanned(self.skeleton, anatomy, moving)
        self.rest = mean_pose.rotations[0, self.joints]

        row = self.joints.index
        self.chest, self.head = row(anatomy.chest), row(anatomy.head)
        self.shoulders, self.elbows, self.wrists = (
            (row(left), row(right))
            for left, right in (anatomy.shoulders, anatomy.elbows, anatomy.wrists)
        )
        self.parents = [-1, *(row(self.skeleton.parents[joint]) for joint in self.joints[1:])]

        positions, orientations = (values[0, self.joints] for values in mean_pose.pose())
        arms = positions[torch.tensor([self.shoulders, self.elbows, self.wrists])]
        self.scale = ARM_LENGTH / float(arms.diff(dim=0).norm(dim=-1).sum(dim=0).mean())
        self.axes = torch.from_numpy(body_axes(anatomy, mean_pose.positions()[0].numpy())).float()
        self._orientations = self.axes @ orientations
        self._bones = self.scale * mean_pose.translations[0, self.joints]
        self._bones[0] = 0

    @property
    def names(self) -> list[str]:
        return [self.skeleton.names[joint] for joint in self.joints]

    def rotations(self, motion: Motion) -> Tensor:
        """The upper body's rotations (frames, joints, 4) in `motion`."""
        rotations = motion.rotations[:, self.joints]
        moves = torch.tensor([joint in self.moving for joint in self.joints])
        return rotations.where(moves[:, None].to(rotations.device), self.rest.to(rotations))

    def motion(self, rotations: Tensor, others: Motion | None = None) -> Motion:
        """The whole skeleton, with the upper body posed by `rotations` (frames, joints, 4).

        The remaining joints move as in `others`, or else keep the mean pose.
        """
        others = self.mean_pose if others is None else others
        whole = others.rotations.expand(len(rotations), -1, -1).clone()
        rows = [self.joints.index(joint) for joint in self.moving]
        whole[:, self.moving] = rotations[:, rows].to(whole)
        return Motion(self.skeleton, whole, others.translations.expand(len(whole), -1, -1), FPS)

    def to_rotvecs(self, rotations: Tensor) -> Tensor:
        """The rotation vectors v (..., joints, 3) for which `rotations` = `rest` exp(v).

        Taken about the mean pose, they stay far from the singularity at half a revolution.
        """
        return rotvecs_between(self.rest.to(rotations).expand_as(rotations), rotations)

    def from_rotvecs(self, rotvecs: Tensor) -> Tensor:
        """The rotations (..., joints, 4) of `rotvecs`: the inverse of `to_rotvecs`."""
        return turned(self.rest.to(rotvecs).expand(*rotvecs.shape[:-1], 4), rotvecs)

    def positions(self, rotations: Tensor) -> Tensor:
        """Positions (..., joints, 3) for `rotations` (..., joints, 4). Differentiable.

        They are measured from the pelvis, left, up and forward, in metres of a standard adult.
        """
        return self._kinematics(rotations)[0]

    def pose(self, rotations: Tensor) -> tuple[Tensor, Tensor]:
        """`positions`, and how far (..., joints, 3, 3) each joint has turned from the mean pose."""
        positions, orientations = self._kinematics(rotations)
        return positions, orientations @ self._orientations.to(rotations).mT

    def track(self, motion: Motion) -> Tensor:
        """The upper body's `positions` (frames, joints, 3) in `motion`."""
        return torch.cat([self.positions(block) for block in self.rotations(motion).split(_BLOCK)])

    def to_dict(self) -> dict[str, Any]:
        """The body in JSON's types."""
        return {
            "skeleton": self.skeleton.to_dict(),
            "rotations": self.mean_pose.rotations.tolist(),
            "translations": self.mean_pose.translations.tolist(),
            "anatomy": asdict(self.anatomy),
            "moving": self.moving,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        pose = torch.tensor(stored["rotations"]), torch.tensor(stored["translations"])
        mean_pose = Motion(Skeleton.from_dict(stored["skeleton"]), *pose, FPS)
        return cls(mean_pose, Anatomy(**stored["anatomy"]), stored["moving"])

    def _kinematics(self, rotations: Tensor) -> tuple[Tensor, Tensor]:
        matrices = roma.unitquat_to_rotmat(rotations)
        pelvis = self._orientations[:1].to(matrices).expand_as(matrices[..., :1, :, :])
        matrices = torch.cat([pelvis, matrices[..., 1:, :, :]], dim=-3)
        return forward_kinematics(self.parents, matrices, self._bones.to(matrices))


def find_body(
    motions: Sequence[Motion],
    joints: Sequence[str] | None = None,
    wrists: Sequence[str] | None = None,
) -> Body:
    """The upper body of the skeleton that `motions` share, in their mean pose.

    `joints` names the joints to move instead, with * as a wildcard; `wrists` names the left and
    the right one where they cannot be found.
    """
    skeleton = motions[0].skeleton
    step = 1 + sum(map(len, motions)) // _MEAN_POSE_FRAMES
    rotations = mean_rotation(torch.cat([motion.rotations[::step] for motion in motions]).cpu())
    translations = torch.cat([motion.translations[::step] for motion in motions]).cpu().mean(dim=0)
    slides = torch.tensor([[joint.slides] for joint in skeleton.joints])
    mean_pose = Motion(
        skeleton, rotations[None], translations.where(slides, skeleton.offsets)[None], FPS
    )
    anatomy = find_anatomy(skeleton, mean_pose.positions()[0].numpy(), wrists)
    if joints is None:
        return Body(mean_pose, anatomy, _spanned(skeleton, anatomy, [])[1:])
    return Body(mean_pose, anatomy, _chosen(skeleton, anatomy, joints))


def check_body(body: Body | None, skeleton: Skeleton) -> None:
    """Refuse a `body`, if one is given, that is not on `skeleton`."""
    if not isinstance(body, Body | None):
        raise ArgumentError("body", f"must be a generator's `body`, not a {type(body).__name__}.")
    if body and body.skeleton.names != skeleton.names:
        raise ArgumentError("body", "has another skeleton than the motion.")


def _spanned(skeleton: Skeleton, anatomy: Anatomy, others: Sequence[int]) -> list[int]:
    """The joints on the way from the pelvis to the head, the wrists and `others`."""
    ends = [anatomy.head, *anatomy.wrists, *others]
    return sorted({joint for end in ends for joint in skeleton.path(anatomy.pelvis, end)})


def _chosen(skeleton: Skeleton, anatomy: Anatomy, patterns: Sequence[str]) -> list[int]:
    if not isinstance(patterns, list | tuple) or not patterns:
        raise ArgumentError("joints", f"must be a list of names, not {patterns!r}.")
    movable = {joint: skeleton.names[joint] for joint in skeleton.subtree(anatomy.pelvis)[1:]}
    chosen: set[int] = set()
    for pattern in map(str, patterns):
        found = {j for j, name in movable.items() if name == pattern or fnmatchcase(name, pattern)}
        if not found:
            raise unknown("joint", pattern, movable.values())
        chosen |= found
    return sorted(chosen)
