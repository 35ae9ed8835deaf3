"""Legs that reach their feet, and the way that a foot or a pelvis is heading."""

import math

import numpy as np
import roma
import torch
from torch import Tensor
from torch.linalg import cross, vecdot
from torch.nn.functional import normalize

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.branches import Branches
from kinesica.gesture.data.limbs import Leg
from kinesica.gesture.data.rotations import swing

UP = torch.tensor([0.0, 1, 0])
GIVE = 0.008  # metres over which the weight passes from leg to leg, or a straight knee would pop
LOCKED = 0.04  # radians backward at which a knee begins to lock; at three times that it has
KNEE_BIAS = 0.1  # how much a nearly straight knee is taken to bend about the body's left axis


class LegSolver:
    """Two-bone inverse kinematics for the `legs` of `body`, in its axes and standard metres.

    The weight passes from leg to leg over `give` metres, by which both knees bend a little.
    With `locks`, a knee that is bent backward stays so.
    """

    def __init__(
        self, body: Body, legs: list[Leg], give: float = GIVE, locks: bool = False
    ) -> None:
        self.body, self.give, self.locks = body, give, locks
        self.joints = [leg[:3][part] for part in range(3) for leg in legs]  # hips, knees and ankles
        parents = [body.skeleton.parents[joint] for joint in self.joints]
        self.branches = Branches(body.skeleton, [*self.joints, *parents, body.anatomy.pelvis])
        self.bones = body.scale * body.mean_pose.translations
        places, orientations, _ = (values[0] for values in self._pose(body.mean_pose.rotations))
        (hips, knees, ankles), (_, shin_axes, self.soles) = places.chunk(3), orientations.chunk(3)
        self.balls = body.scale * torch.stack([leg.ball for leg in legs])
        self.floor = float((ankles + _apply(self.soles, self.balls))[:, 1].min())
        hinges = cross(normalize(knees - hips), normalize(ankles - knees))
        hinges = hinges * hinges[:, :1].sign() + torch.tensor([KNEE_BIAS, 0, 0])
        self.hinges = _apply(shin_axes.mT, normalize(hinges))

    def reach(self, rotations: Tensor, balls: Tensor, turns: Tensor) -> Tensor:
        """Bend the legs of `rotations` in place, and return how far (frames,) the pelvis must rise.

        The pelvis takes the height at which neither knee is straighter than it was.

        Args:
            rotations: The whole skeleton's, (frames, joints, 4).
            balls: Where the balls of the feet (frames, 2, 3) should be, from the pelvis.
            turns: How the feet (frames, 2, 3, 3) should be turned from the mean pose.
        """
        places, orientations, parent_axes = self._pose(rotations)
        hips, knees, ankles = places.chunk(3, 1)
        thigh_axes, shin_axes, _ = orientations.chunk(3, 1)
        soles = turns @ self.soles
        goals = balls - _apply(soles, self.balls) - hips
        room = (ankles - hips).square().sum(-1) - goals[..., ::2].square().sum(-1)
        rise = -self.give * (-(goals[..., 1] + room.clamp(min=0).sqrt()) / self.give).logsumexp(1)
        goals[..., 1] -= rise[:, None]

        # thigh · R(θ) shin = along + a cos θ + b sin θ, for a bend by θ about the knee's hinge.
        thighs, shins, hinges = knees - hips, ankles - knees, _apply(shin_axes, self.hinges)
        along = vecdot(thighs, hinges) * vecdot(shins, hinges)
        a, b = vecdot(thighs, shins) - along, vecdot(thighs, cross(hinges, shins))
        wanted = (vecdot(goals, goals) - vecdot(thighs, thighs) - vecdot(shins, shins)) / 2
        straight, bend = b.atan2(a), ((wanted - along) / a.hypot(b)).clamp(-1, 1).acos()
        if self.locks:
            bend = bend * (2 - straight / LOCKED).clamp(-1, 1)
        angles = straight + bend
        bends = roma.rotvec_to_rotmat(angles[..., None] * hinges)
        bent = normalize(thighs + _apply(bends, shins), dim=-1)
        swings = swing(bent, normalize(goals, dim=-1))

        # Each hip, knee and ankle turns in the world by what its parent has not already.
        turned = torch.cat([swings @ thigh_axes, bends @ shin_axes, (swings @ bends).mT @ soles], 1)
        rotations[:, self.joints] = roma.rotmat_to_unitquat(parent_axes.mT @ turned)
        return rise

    def _pose(self, rotations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The places of `joints` from the pelvis, their orientations, and their parents'."""
        places, orientations = self.branches.pose(rotations, self.bones)
        own, parents, _ = (self.body.axes @ orientations).split(len(self.joints), 1)
        return (places[:, : len(self.joints)] - places[:, -1:]) @ self.body.axes.T, own, parents


def about_up(angles: Tensor) -> Tensor:
    """The rotation matrices (..., 3, 3) that turn by `angles` about the vertical."""
    return roma.rotvec_to_rotmat(angles[..., None] * UP)


def heading_of(turns: Tensor) -> Tensor:
    """How far the quaternions `turns` (..., 4) twist about the vertical, from -π to π."""
    return (2 * torch.atan2(turns[..., 1], turns[..., 3]) + math.pi) % math.tau - math.pi


def headings_of(turns: Tensor) -> Tensor:
    """The headings of the matrices `turns` (frames, 3, 3), without jumps of a whole turn."""
    return torch.from_numpy(np.unwrap(heading_of(roma.rotmat_to_unitquat(turns)).numpy())).float()


def _apply(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices @ vectors[..., None])[..., 0]
