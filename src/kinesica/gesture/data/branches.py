"""Forward kinematics for a few joints, without the cost of the rest of the skeleton."""

from collections.abc import Sequence

import roma
import torch
from torch import Tensor

from kinesica.gesture.data.skeleton import Skeleton, forward_kinematics


class Branches:
    """The branches of `skeleton` that lead from its root to `joints`."""

    def __init__(self, skeleton: Skeleton, joints: Sequence[int]) -> None:
        needed = sorted({above for joint in joints for above in skeleton.lineage(joint)})
        self._parents = [-1, *(needed.index(skeleton.parents[joint]) for joint in needed[1:])]
        self._needed, self._rows = map(torch.tensor, (needed, list(map(needed.index, joints))))

    def pose(self, rotations: Tensor, translations: Tensor) -> tuple[Tensor, Tensor]:
        """What `Motion.pose` gives for `joints`, from the whole skeleton's (frames, joints, n)."""
        matrices = roma.unitquat_to_rotmat(rotations[:, self._needed])
        places, turns = forward_kinematics(self._parents, matrices, translations[:, self._needed])
        return places[:, self._rows], turns[:, self._rows]
