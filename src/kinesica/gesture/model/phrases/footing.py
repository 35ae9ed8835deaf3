"""Feet that stay where they were put, and legs that reach them."""

import numpy as np
import roma
import torch
from torch import Tensor
from torch.linalg import cross, vecdot
from torch.nn.functional import normalize

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import Leg
from kinesica.gesture.data.rotations import swing
from kinesica.gesture.data.skeleton import forward_kinematics

CORRECTION = 0.12  # the share of an error in the stance that a lifted foot makes up in a frame
HOMING, MOST_HOMING = 0.4, 0.08  # the share of the way home that a step adds, and its most metres
GIVE = 0.008  # metres over which the weight passes from leg to leg, or a straight knee would pop
LOCKED = 0.04  # radians backward at which a knee begins to lock; at three times that it has
KNEE_BIAS = 0.1  # how much a nearly straight knee is taken to bend about the body's left axis


class Footing:
    """Where two feet stand, as x, z and heading, from `places` (2, 3) on.

    A join between phrases moves no foot. Feet only take the recorded steps, and a foot that is
    stepping also makes for its recorded place beside the other one.
    """

    def __init__(self, places: np.ndarray) -> None:
        self.places = places.astype(float)

    def __call__(self, recorded: np.ndarray, steps: np.ndarray, swings: np.ndarray) -> np.ndarray:
        """The places (frames, 2, 3) in the next frames.

        Args:
            recorded: Where the feet were in the recording, (frames, 2, 3).
            steps: How they moved there in each frame.
            swings: How free of the floor they were, from 0 to 1, (frames, 2).
        """
        moves, gains = steps.astype(float), CORRECTION * swings.clip(0, 1)[..., None]
        places = np.empty_like(moves)
        for frame, stepping in enumerate(gains.any((1, 2))):
            self.places = self.places + moves[frame]
            if stepping:
                errors = self.places - recorded[frame]
                wanted = errors[::-1] - (HOMING * errors[::-1]).clip(-MOST_HOMING, MOST_HOMING)
                wanted[:, 2] = 0
                self.places = self.places + gains[frame] * (wanted - errors)
            places[frame] = self.places
        return places


class LegSolver:
    """Two-bone inverse kinematics for the `legs` of `body`, in its axes and standard metres.

    The weight passes from leg to leg over `give` metres, by which both knees bend a little.
    With `locks`, a knee that is bent backward stays so.
    """

    def __init__(
        self, body: Body, legs: list[Leg], give: float = GIVE, locks: bool = False
    ) -> None:
        skeleton, pelvis = body.skeleton, body.anatomy.pelvis
        self.joints = sorted({joint for leg in legs for joint in skeleton.lineage(leg.ankle)} | {0})
        row = self.joints.index
        self.parents = [-1, *(row(skeleton.parents[joint]) for joint in self.joints[1:])]
        self.body, self.legs, self.give = body, legs, give
        self.locks = locks
        self.bones = body.scale * body.mean_pose.translations[0, self.joints]
        if not legs:
            return
        self.pelvis = row(pelvis)
        self.hips = [row(leg.hip) for leg in legs]
        self.knees = [row(leg.knee) for leg in legs]
        self.ankles = [row(leg.ankle) for leg in legs]
        places, orientations = (values[0] for values in self._pose(body.mean_pose.rotations))
        self.soles = orientations[self.ankles]
        self.balls = body.scale * torch.stack([leg.ball for leg in legs])
        self.floor = float((places[self.ankles] + _apply(self.soles, self.balls))[:, 1].min())
        thighs, shins = (
            places[self.knees] - places[self.hips],
            places[self.ankles] - places[self.knees],
        )
        hinges = cross(normalize(thighs), normalize(shins))
        hinges = hinges * hinges[:, :1].sign() + torch.tensor([KNEE_BIAS, 0, 0])
        self.hinges = _apply(orientations[self.knees].mT, normalize(hinges))

    def reach(self, rotations: Tensor, balls: Tensor, turns: Tensor) -> Tensor:
        """Bend the legs of `rotations` in place, and return how far (frames,) the pelvis must rise.

        The pelvis takes the height at which neither knee is straighter than it was.

        Args:
            rotations: The whole skeleton's, (frames, joints, 4).
            balls: Where the balls of the feet (frames, 2, 3) should be, from the pelvis.
            turns: How the feet (frames, 2, 3, 3) should be turned from the mean pose.
        """
        places, orientations = self._pose(rotations)
        hips, knees, ankles = (places[:, rows] for rows in (self.hips, self.knees, self.ankles))
        soles = turns @ self.soles
        goals = balls - _apply(soles, self.balls) - hips
        room = (ankles - hips).square().sum(-1) - goals[..., ::2].square().sum(-1)
        rise = -self.give * (-(goals[..., 1] + room.clamp(min=0).sqrt()) / self.give).logsumexp(1)
        goals[..., 1] -= rise[:, None]

        # thigh · R(θ) shin = along + a cos θ + b sin θ, for a bend by θ about the knee's hinge.
        thighs, shins, hinges = (
            knees - hips,
            ankles - knees,
            _apply(orientations[:, self.knees], self.hinges),
        )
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
        turned = [
            swings @ orientations[:, self.hips],
            bends @ orientations[:, self.knees],
            (swings @ bends).mT @ soles,
        ]
        rows = [*self.hips, *self.knees, *self.ankles]
        local = orientations[:, [self.parents[row] for row in rows]].mT @ torch.cat(turned, 1)
        rotations[:, [self.joints[row] for row in rows]] = roma.rotmat_to_unitquat(local)
        return rise

    def _pose(self, rotations: Tensor) -> tuple[Tensor, Tensor]:
        """The places, from the pelvis, and the orientations of `joints`."""
        matrices = roma.unitquat_to_rotmat(rotations[:, self.joints])
        places, orientations = forward_kinematics(self.parents, matrices, self.bones)
        return (places - places[:, [self.pelvis]]) @ self.body.axes.T, self.body.axes @ orientations


def _apply(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices @ vectors[..., None])[..., 0]
