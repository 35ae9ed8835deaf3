"""A whole body's pose as a row of numbers that can be added, blended and retimed."""

import roma
import torch
from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.branches import Branches
from kinesica.gesture.data.limbs import find_legs
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import mean_rotation, rotvecs_between, turned
from kinesica.gesture.model.easing import moving_mean
from kinesica.gesture.model.legs import UP, LegSolver, about_up, heading_of, headings_of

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
        if self.legs:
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
        joints = [pelvis, *(leg.ankle for leg in self.legs)]
        positions, orientations = Branches(body.skeleton, joints).pose(motion.rotations, slides)
        turns = body.axes @ orientations @ self.orientations[joints].mT @ body.axes.T
        facing = mean_rotation(roma.rotmat_to_unitquat(turns[:, :1]))
        unturn = about_up(-heading_of(facing))[0]
        turns = unturn @ turns

        def standard(points: Tensor) -> Tensor:
            places = body.scale * (points - self.centre) @ body.axes.T
            middle = body.scale * (positions[:, 0].mean(0) - self.centre) @ body.axes.T
            return (places - middle * torch.tensor([1, 0, 1])) @ unturn.T

        frames = torch.zeros(len(motion), self.size)
        means = body.mean_pose.rotations.expand_as(motion.rotations)
        rotvecs, axes = rotvecs_between(means, motion.rotations), body.axes @ self.orientations
        rotvecs[:, pelvis] = roma.rotmat_to_rotvec(turns[:, 0]) @ axes[pelvis]
        self.rotvecs(frames)[:, self.moving] = rotvecs[:, self.moving]
        place, feet = frames[:, self.place], self.feet(frames)
        if self.carrier:
            place += standard(positions[:, 0])
        for ankle, leg in enumerate(self.legs, start=1):
            ball = standard(positions[:, ankle] + orientations[:, ankle] @ leg.ball)
            feet[:, ankle - 1] = _foot(ball, turns[:, ankle])
        if self.legs:
            place[:, ::2] -= feet[..., :2].mean(1)
            # Captured bodies float and sink. The lower foot belongs on the floor.
            lower = feet[..., HEIGHT].amin(1, keepdim=True)
            floor = moving_mean(lower, SMOOTHING)[:, 0] - self.solver.floor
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
            turns = roma.rotvec_to_rotmat(torch.stack([heading[..., None] * UP, feet[..., TILT]]))
            place[:, 1] += self.solver.reach(rotations, balls - place[:, None], turns[0] @ turns[1])
        translations = mean.translations.repeat(len(frames), 1, 1)
        for joint in self.carrier:
            parent = body.skeleton.parents[joint]
            axes = body.axes @ self.orientations[parent] if joint else body.axes
            translations[:, joint] += place @ axes / body.scale
        return Motion(body.skeleton, rotations, translations, FPS)


def _foot(ball: Tensor, turns: Tensor) -> Tensor:
    """A foot's channels, from its ball's path (frames, 3) and its turn from the mean pose."""
    heading = headings_of(turns)
    place = torch.stack([ball[:, 0], ball[:, 2], heading], 1)
    steps = torch.gradient(place, dim=0)[0]
    steady = FPS * moving_mean(steps, SMOOTHING)
    free = _ramp(steady[:, :2].norm(dim=1), *PLANTED_SPEEDS)
    pivots = free.maximum(_ramp(steady[:, 2].abs(), *PLANTED_TURNS))
    steps = moving_mean(steps * torch.stack([free, free, pivots], 1), SMOOTHING // 2)
    tilt = roma.rotmat_to_rotvec(about_up(-heading) @ turns)
    return torch.cat([place, steps, tilt, ball[:, 1:2], moving_mean(free[:, None], SMOOTHING)], 1)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)
