"""The parts that a `Body` leaves out: legs and fingers, and which way a hand points."""

import re
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kinesica.gesture.data.body import Body

_TWIST = re.compile("roll|twist", re.IGNORECASE)  # such a joint lies part of the way along a bone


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
        line = skeleton.lineage(end)
        line = [j for j in line[line.index(first) :] if not _TWIST.search(skeleton.names[j])]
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
