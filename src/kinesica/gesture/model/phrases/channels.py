"""A whole body's pose as a row of numbers that can be added, blended and retimed."""

import math
from dataclasses import replace

import numpy as np
import roma
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, pad

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import find_legs
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import mean_rotation, rotvecs_between, turned
from kinesica.gesture.model.phrases.footing import LegSolver

# A foot's channels. Places are metres from the pelvis's mean place: x left, y up and z forward.
FOOT = 11
PLACE = slice(0, 3)  # of the ball on the floor, x and z, and the foot's heading
STEP = slice(3, 6)  # how those change in a frame; nothing while the foot is planted
TILT = slice(6, 9)  # the rotation vector that is left once the heading is taken off
HEIGHT = 9
SWING = 10  # from 0 while the foot is planted, to 1 in the middle of a step

# A foot is planted below the first speed and free above the second: in m/s, and in rad/s.
PLANTED_SPEEDS, PLANTED_TURNS = (0.07, 0.15), (0.25, 0.6)
LIFT = 0.03  # metres by which a stepping foot clears the floor
SMOOTHING = 7  # frames over which those speeds, and the floor's height, are averaged


class Channels:
    """Encodes motions of `body`'s skeleton as (frames, size), and decodes them.

    A frame holds every joint's rotation vector about its mean, the pelvis's place between the
    feet, and the feet. Whatever carries the pelvis, such as a root on the floor, is folded into it.

    Args:
        body: The upper body, with the mean pose.
        whole: Whether every joint moves, or only those that `body` does.
    """

    def __init__(self, body: Body, whole: bool) -> None:
        self.body, skeleton, self.pelvis = body, body.skeleton, body.anatomy.pelvis
        self.moving = skeleton.subtree(self.pelvis) if whole else body.moving
        sliding = [j for j in skeleton.lineage(self.pelvis) if skeleton.joints[j].slides]
        self.carrier = sliding[-1:] if whole else []  # the joint, if any, that moves the pelvis
        # Feet can stay planted only under a pelvis that is free to travel.
        self.legs = find_legs(body) if self.carrier else []
        self.solver = LegSolver(body, self.legs)
        places, self.orientations = (values[0] for values in body.mean_pose.pose())
        self.centre = places[self.pelvis]
        joints = 3 * len(skeleton)
        self.joints, self.place = slice(0, joints), slice(joints, joints + 3)
        self.size = joints + 3 + FOOT * len(self.legs)

    def rotvecs(self, frames: Tensor) -> Tensor:
        """A view (..., joints, 3) of the whole skeleton's rotation vectors."""
        return frames[..., self.joints].unflatten(-1, (-1, 3))

    def feet(self, frames: Tensor) -> Tensor:
        """A view (..., feet, FOOT) of the feet's channels."""
        return frames[..., self.place.stop :].unflatten(-1, (len(self.legs), FOOT))

    def encode(self, motion: Motion) -> Tensor:
        """The frames of `motion`, once it is moved and turned to stand as the mean pose does."""
        body, pelvis = self.body, self.pelvis
        slides = body.mean_pose.translations.repeat(len(motion), 1, 1)
        carried = body.skeleton.lineage(pelvis)
        slides[:, carried] = motion.translations[:, carried]
        positions, orientations = replace(motion, translations=slides).pose()
        turns = body.axes @ orientations @ self.orientations.mT @ body.axes.T
        facing = mean_rotation(roma.rotmat_to_unitquat(turns[:, [pelvis]]))
        unturn = about_up(-heading_of(facing))[0]
        turns = unturn @ turns

        def standard(points: Tensor) -> Tensor:
            places = body.scale * (points - self.centre) @ body.axes.T
            middle = body.scale * (positions[:, pelvis].mean(0) - self.centre) @ body.axes.T
            return (places - middle * torch.tensor([1, 0, 1])) @ unturn.T

        frames = torch.zeros(len(motion), self.size)
        means = body.mean_pose.rotations.expand_as(motion.rotations)
        rotvecs, axes = rotvecs_between(means, motion.rotations), body.axes @ self.orientations
        rotvecs[:, pelvis] = roma.rotmat_to_rotvec(turns[:, pelvis]) @ axes[pelvis]
        self.rotvecs(frames)[:, self.moving] = rotvecs[:, self.moving]
        place, feet = frames[:, self.place], self.feet(frames)
        if self.carrier:
            place += standard(positions[:, pelvis])
        for foot, leg in zip(feet.unbind(1), self.legs, strict=True):
            ball = standard(positions[:, leg.ankle] + orientations[:, leg.ankle] @ leg.ball)
            foot += _foot(ball, turns[:, leg.ankle])
        if self.legs:
            place[:, ::2] -= feet[..., :2].mean(1)
            # Captured bodies float and sink. The lower foot belongs on the floor.
            floor = moving_mean(feet[..., HEIGHT].amin(1, keepdim=True))[:, 0] - self.solver.floor
            place[:, 1] -= floor
            feet[..., HEIGHT] -= floor[:, None]
            # A foot that travels clears the floor, though a capture often shows it shuffling.
            lifted = self.solver.floor + LIFT * feet[..., SWING]
            feet[..., HEIGHT] = feet[..., HEIGHT].maximum(lifted)
        return frames

    def decode(self, frames: Tensor) -> Motion:
        """The motion of `frames`, with the legs bent to reach the feet."""
        body, mean = self.body, self.body.mean_pose
        feet, place = self.feet(frames), frames[:, self.place].clone()
        rotations = turned(mean.rotations.expand(len(frames), -1, -1), self.rotvecs(frames))
        if self.legs:
            x, z, heading = feet[..., PLACE].unbind(-1)
            balls = torch.stack([x, feet[..., HEIGHT], z], -1)
            place[:, ::2] += balls.mean(1)[:, ::2]
            turns = about_up(heading) @ roma.rotvec_to_rotmat(feet[..., TILT])
            place[:, 1] += self.solver.reach(rotations, balls - place[:, None], turns)
        translations = mean.translations.repeat(len(frames), 1, 1)
        for joint in self.carrier:
            parent = body.skeleton.parents[joint]
            axes = body.axes @ self.orientations[parent] if joint else body.axes
            translations[:, joint] += place @ axes / body.scale
        return Motion(body.skeleton, rotations, translations, FPS)


def about_up(angles: Tensor) -> Tensor:
    """The rotation matrices (..., 3, 3) that turn by `angles` about the vertical."""
    return roma.rotvec_to_rotmat(angles[..., None] * torch.tensor([0, 1, 0]))


def heading_of(turns: Tensor) -> Tensor:
    """How far the quaternions `turns` (..., 4) twist about the vertical, from -π to π."""
    return (2 * torch.atan2(turns[..., 1], turns[..., 3]) + math.pi) % math.tau - math.pi


def _foot(ball: Tensor, turns: Tensor) -> Tensor:
    """A foot's channels, from its ball's path (frames, 3) and its turn from the mean pose."""
    heading = torch.from_numpy(
        np.unwrap(heading_of(roma.rotmat_to_unitquat(turns)).numpy())
    ).float()
    place = torch.stack([ball[:, 0], ball[:, 2], heading], 1)
    steps = torch.gradient(place, dim=0)[0]
    steady = FPS * moving_mean(steps)
    free = _ramp(steady[:, :2].norm(dim=1), *PLANTED_SPEEDS)
    pivots = free.maximum(_ramp(steady[:, 2].abs(), *PLANTED_TURNS))
    steps = moving_mean(steps * torch.stack([free, free, pivots], 1), SMOOTHING // 2)
    tilt = roma.rotmat_to_rotvec(about_up(-heading) @ turns)
    return torch.cat([place, steps, tilt, ball[:, 1:2], moving_mean(free[:, None])], 1)


def moving_mean(series: Tensor, frames: int = SMOOTHING) -> Tensor:
    """The moving mean of `series` (frames, channels)."""
    return avg_pool1d(pad(series.T, (frames // 2,) * 2, "replicate"), frames, 1).T


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)
