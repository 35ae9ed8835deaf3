"""The skeleton that motion is taken from, and the floor that it stands on."""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kinesica.base.errors import InputError
from kinesica.gesture.character.bones import ARM, LEG, Humanoid, both
from kinesica.gesture.character.humanoid import anatomy_of, find_humanoid
from kinesica.gesture.character.rig import Rig
from kinesica.gesture.data.anatomy import body_axes
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.rotations import mean_rotation
from kinesica.gesture.data.skeleton import Skeleton

SQUARE = math.radians(15)  # a body this near to facing along an axis of its file is not turned
# In a standing pose: how far the trunk and the legs may lean, and a foot's least slope.
LEAN, INSTEP = math.radians(14), math.radians(8)
WRIST = math.radians(70)  # a larger mean rotation is one between the axes of two joints
FLOOR_SHARE = 0.25  # of a clip's frames, in which a foot is taken to be on the floor at least


class Source:
    """Reads motions of one skeleton as the places and turns of its figure.

    Args:
        sample: Some of the motion, which shows how the skeleton stands if there is no `body`.
        body: The speaker whose motion it is.
    """

    def __init__(self, sample: Motion, body: Body | None = None) -> None:
        mean = body.mean_pose if body else _mean_pose(sample)
        wrists = [mean.skeleton.names[joint] for joint in body.anatomy.wrists] if body else []
        try:
            humanoid = find_humanoid(mean)
        except InputError:
            if not body:
                raise InputError(
                    "The motion's skeleton is no humanoid: no arms were found."
                ) from None
            humanoid = find_humanoid(
                mean, dict(zip(("leftHand", "rightHand"), wrists, strict=True))
            )
        zero = zero_pose(mean.skeleton)
        unplaced = ~zero.translations.any(-1)  # a BVH may place a joint by its channels alone
        zero.translations[unplaced] = mean.translations[unplaced]
        self.rig = Rig(zero, humanoid)
        stands = is_standing(self.rig)
        facing = body_axes(anatomy_of(humanoid), mean.positions()[0].numpy())
        self.axes = torch.from_numpy(facing).float()
        in_place = stands and not body and bool(self.axes[1] @ self.rig.axes[1] > 0.5)
        if in_place:  # the clip keeps its own heading and place, as other clips of the rig do
            self.axes = self.rig.axes
        elif self.axes[2].abs().max() > math.cos(SQUARE):
            self.axes = self.axes.round()
        if not stands:
            self.rig = Rig(_with_straight_wrists(mean, humanoid), humanoid, leans=True)
        self.origin = torch.zeros(3)
        if self.rig.has_legs:
            places, turns = self.read(mean if body else sample)
            balls = self.rig.footprints(places, turns)
            if not in_place:
                self.origin = places[:, self.rig.pair("Foot")].mean((0, 1))
            self.origin[1] = balls[..., 1].amin(1).quantile(FLOOR_SHARE)

    def read(self, motion: Motion) -> tuple[Tensor, Tensor]:
        """The places (frames, bones, 3), from the floor between the feet, and the turns."""
        places, turns = self.rig.read(motion, self.axes)
        return places - self.origin, turns


def zero_pose(skeleton: Skeleton) -> Motion:
    """One frame in which no joint is turned."""
    rotations = torch.tensor([0.0, 0, 0, 1]).repeat(1, len(skeleton), 1)
    return Motion(skeleton, rotations, skeleton.offsets[None], 30)


def is_standing(rig: Rig) -> bool:
    """Whether the pose that `rig` was made from is a T-pose, an A-pose or the like.

    In many BVH files the zero pose is none of them: every bone may lie along one axis.
    """

    def directions(start: str, end: str) -> Tensor:
        return normalize(rig.places[rig.pair(end)] - rig.places[rig.pair(start)])

    shoulders = rig.places[rig.pair("UpperArm")]
    trunk = normalize(shoulders.mean(0) - rig.places[0], dim=0)
    across, arms = normalize(shoulders[0] - shoulders[1], dim=0), directions(ARM[0], ARM[2])
    mirrored = (arms[0] * torch.tensor([-1, 1, 1])) @ arms[1]
    upright = min(trunk[1], across[0], mirrored) > math.cos(LEAN) and arms[:, 1].max() < 0.5
    if not (upright and rig.has_legs):
        return bool(upright)
    balls = normalize(rig.balls)
    ahead = rig.turns[rig.pair("Foot"), 2, 2].min() > 0.5
    falls = balls[:, 1].max() < -math.sin(INSTEP)
    return bool(ahead and falls and directions(LEG[0], LEG[2])[:, 1].max() < -math.cos(LEAN))


def _with_straight_wrists(mean: Motion, humanoid: Humanoid) -> Motion:
    """Without fingers, only a wrist's zero rotation tells where the palm faces."""
    rotations = mean.rotations.clone()
    for wrist in (humanoid[bone] for bone in both("Hand")):
        if rotations[0, wrist, 3].abs() > math.cos(WRIST / 2):
            rotations[0, wrist] = torch.tensor([0, 0, 0, 1])
    return replace(mean, rotations=rotations)


def _mean_pose(motion: Motion) -> Motion:
    rotations = mean_rotation(motion.rotations)[None]
    return Motion(motion.skeleton, rotations, motion.translations.mean(0, keepdim=True), motion.fps)
