"""A tree of joints, and where its joints are for given rotations."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from kinesica.base.errors import InputError, unknown
from kinesica.gesture.data.tree import Tree

MAX_JOINTS = 2000
MAX_DEPTH = 200
ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")
HUMANOID = "humanoid"  # the note, if any, that pairs VRM's bone names with the joints' names
ENCODING = "encoding"  # the note, if any, that says how a BVH file spelt the names

Vector = tuple[float, ...]


@dataclass(frozen=True)
class SkeletonJoint:
    """One joint, as its file describes it."""

    name: str
    parent: int  # index in the skeleton; -1 for the root
    offset: Vector  # from the parent, in the parent's axes and the file's units
    order: str = "ZXY"  # of its Euler angles in a BVH file
    slides: bool = False  # whether a BVH file gives it position channels
    tip: Vector | None = None  # where its bone ends, if no joint follows


@dataclass(frozen=True)
class Skeleton(Tree):
    """Joints, each after its parent. `notes` is what a format needs back, such as a body shape."""

    joints: tuple[SkeletonJoint, ...]
    notes: dict[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        if not 0 < len(self.joints) <= MAX_JOINTS:
            raise InputError(f"A skeleton has 1 to {MAX_JOINTS} joints, not {len(self.joints)}.")
        for index, joint in enumerate(self.joints):
            placed = 0 <= joint.parent < index if index else joint.parent == -1
            sized = len(joint.offset) == 3 and (joint.tip is None or len(joint.tip) == 3)
            if not (placed and sized and joint.order in ORDERS):
                raise InputError(f"Joint {joint.name!r} has a bad parent, offset or axis order.")
            if len(self.lineage(index)) > MAX_DEPTH:
                raise InputError(f"Joint {joint.name!r} is nested over {MAX_DEPTH} joints deep.")

    def __len__(self) -> int:
        return len(self.joints)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def parents(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(joint.parent for joint in self.joints)

    @cached_property
    def children(self) -> list[list[int]]:  # type: ignore[override]
        children: list[list[int]] = [[] for _ in self.joints]
        for index, parent in enumerate(self.parents[1:], start=1):
            children[parent].append(index)
        return children

    @property
    def offsets(self) -> Tensor:
        """(joints, 3)"""
        return torch.tensor([joint.offset for joint in self.joints], dtype=torch.float32)

    def index(self, name: str) -> int:
        """The place of the joint called `name`."""
        if name not in self.names:
            raise unknown("joint", name, self.names)
        return self.names.index(name)

    def to_dict(self) -> dict[str, Any]:
        """The skeleton in JSON's types."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        joints = (
            {key: tuple(value) if isinstance(value, list) else value for key, value in row.items()}
            for row in stored["joints"]
        )
        return cls(tuple(SkeletonJoint(**joint) for joint in joints), dict(stored["notes"]))  # type: ignore[arg-type]


def forward_kinematics(
    parents: Sequence[int], rotations: Tensor, translations: Tensor
) -> tuple[Tensor, Tensor]:
    """World positions (..., joints, 3) and orientations (..., joints, 3, 3). Differentiable.

    `rotations` (..., joints, 3, 3) and `translations` (..., joints, 3) are relative to the parent:
    O[j] = O[parent] R[j] and p[j] = p[parent] + O[parent] t[j].
    """
    matrices, steps = rotations.unbind(-3), translations.unbind(-2)
    orientations, positions = [matrices[0]], [steps[0].expand(matrices[0].shape[:-1])]
    for parent, matrix, step in zip(parents[1:], matrices[1:], steps[1:], strict=True):
        positions.append(positions[parent] + (orientations[parent] @ step[..., None])[..., 0])
        orientations.append(orientations[parent] @ matrix)
    return torch.stack(positions, dim=-2), torch.stack(orientations, dim=-3)
