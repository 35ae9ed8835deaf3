"""The parts that a `Body` leaves out: legs and fingers, and which way a hand points."""

from itertools import pairwise
from typing import NamedTuple

import roma
import torch
from torch import Tensor
from torch.nn.functional import normalize

from kinesica.gesture.data.anatomy import TWIST
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.skeleton import forward_kinematics


class Leg(NamedTuple):
    """A leg's joints in the skeleton, and the ball of its foot in the ankle's axes and units."""

    hip: int
    knee: int
    ankle: int
    ball: Tensor


def find_legs(body: Body) -> list[Leg]:
    """Both legs, or none. The thigh and the shin are a leg's two longest bones."""
    skeleton, legs = body.skeleton, []
    places, orientations = (values[0] for values in body.mean_pose.pose())
    for first in body.anatomy.legs:
        end = max(skeleton.subtree(first), key=lambda j: float((places[j] - places[first]).norm()))
        line = [j for j in skeleton.path(first, end) if not TWIST.search(skeleton.names[j])]
        bones = sorted(
            pairwise(line), key=lambda ends: float(places[list(ends)].diff(dim=0).norm())
        )
        if len(bones) < 2:
            return []
        (hip, knee), (_, ankle) = sorted(bones[-2:])
        if toes := line[line.index(ankle) + 1 :]:
            ball = (places[toes[0]] - places[ankle]) @ orientations[ankle]
        else:
            ball = torch.tensor(skeleton.joints[ankle].tip or (0, 0, 0), dtype=places.dtype)
        legs.append(Leg(hip, knee, ankle, ball))
    return legs


def find_fingers(body: Body) -> list[int]:
    """The skeleton's joints beyond the wrists."""
    return [joint for wrist in body.anatomy.wrists for joint in body.skeleton.subtree(wrist)[1:]]


class Fingertips:
    """Where the fingers of `body` end, seen from their wrists."""

    def __init__(self, body: Body) -> None:
        skeleton, wrists = body.skeleton, list(body.anatomy.wrists)
        ends = [[j for j in skeleton.subtree(w) if not skeleton.children[j]] for w in wrists]
        most = max(map(len, ends))
        fingers = [
            skeleton.path(wrist, end)[1:]
            for wrist, hand in zip(wrists, ends, strict=True)
            for end in (hand * most)[:most]
        ]
        # All fingers are posed at once, so the shorter ones go on with bones of no length.
        longest = max(map(len, fingers))
        self.joints = torch.zeros(len(fingers), longest + 1, dtype=torch.long)
        self.bones = torch.zeros(len(fingers), longest + 1, 3)
        for row, finger in enumerate(fingers):
            if count := len(finger):
                self.joints[row, :count] = torch.tensor(finger)
                self.bones[row, :count] = body.mean_pose.translations[0, finger]
                self.bones[row, count] = torch.tensor(skeleton.joints[finger[-1]].tip or (0, 0, 0))
        self.axes = body.scale * body.axes @ body.mean_pose.pose()[1][0, wrists]

    def __call__(self, rotations: Tensor) -> Tensor:
        """The places (..., 2, tips, 3) for the whole skeleton's `rotations` (..., joints, 4).

        They are in the body's axes and standard metres, with each hand turned as in the mean pose.
        """
        matrices = roma.unitquat_to_rotmat(rotations[..., self.joints, :])
        chain = range(-1, self.joints.shape[1] - 1)
        tips = forward_kinematics(chain, matrices, self.bones.to(rotations))[0][..., -1, :]
        return tips.unflatten(-2, (2, -1)) @ self.axes.to(tips).mT


def hand_directions(body: Body) -> Tensor:
    """Unit vectors (2, 3) from the wrists to the knuckles in the mean pose, in the body's axes.

    A hand with neither fingers nor a tip carries on from its forearm.
    """
    skeleton, directions = body.skeleton, []
    places, orientations = (values[0] for values in body.mean_pose.pose())
    for elbow, wrist in zip(body.anatomy.elbows, body.anatomy.wrists, strict=True):
        tip = torch.tensor(skeleton.joints[wrist].tip or (0, 0, 0), dtype=places.dtype)
        knuckles = (places[skeleton.children[wrist]] - places[wrist]).sum(0)
        forearm = places[wrist] - places[elbow]
        directions.append(knuckles + orientations[wrist] @ tip + 1e-3 * forearm)
    return normalize(torch.stack(directions), dim=-1) @ body.axes.T


def trunk_axes(shoulders: Tensor) -> Tensor:
    """Columns (..., 3, 3) that point left, forward and up the spine.

    The spine runs from the pelvis, at the origin, to between the `shoulders` (..., 2, 3).
    """
    spine = shoulders.mean(dim=-2)
    forward = torch.linalg.cross(shoulders[..., 0, :] - shoulders[..., 1, :], spine)
    left = torch.linalg.cross(spine, forward)
    return normalize(torch.stack([left, forward, spine], dim=-1), dim=-2)
