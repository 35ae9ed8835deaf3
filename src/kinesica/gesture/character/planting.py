"""Standing a figure on the floor, with its feet as still as the source's."""

import roma
import torch
from torch import Tensor

from kinesica.gesture.character.bones import LEG
from kinesica.gesture.character.rig import Rig, X, Y, Z
from kinesica.gesture.character.source import Source
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import Leg
from kinesica.gesture.model.phrases.footing import LegSolver

HOVER = 0.04  # leg lengths: a source that is no higher above its floor is standing on it
GIVE = 0.0005  # metres; the source's knees already give, and a straight leg shows every millimetre


class Planting:
    """Bends the legs of `rig`, whose figure is `body`, so that its feet step as those of `source`.

    The source's steps are scaled by the length of the legs. Each foot keeps a fixed distance from
    its scaled place, which makes up for wider hips or longer feet.
    """

    def __init__(self, source: Source, rig: Rig, body: Body) -> None:
        self.source, self.rig, self.scale = source, rig, body.scale
        self.ratio, self.hover = rig.length(LEG) / source.rig.length(LEG), HOVER * rig.length(LEG)
        self.hips, self.knees, self.feet = (rig.pair(part) for part in LEG)
        legs = zip(self.hips, self.knees, self.feet, rig.soles[:, 1], strict=True)
        self.solver = LegSolver(body, [Leg(*leg) for leg in legs], GIVE)
        rest = rig.places[self.feet, None] + rig.soles @ rig.turns[self.feet].mT
        self.origin = rest[:, 0].mean(0)
        self.origin[1] = rest[..., 1].min()
        self.centre = rig.offsets[self.hips].mean(0)  # of the hip joints, from the pelvis
        self.shifts = (self._stance(rig) - self.ratio * self._stance(source.rig)) * (X + Z)

    def __call__(self, rotations: Tensor, places: Tensor, turns: Tensor) -> Tensor:
        """Bend the legs of `rotations` in place, and return the pelvis's places (frames, 3).

        `places` and `turns` are the source's.
        """
        theirs = self.source.rig
        soles, feet = self.ratio * self.source.soles(places, turns), turns[:, theirs.pair("Foot")]
        lifts = soles[..., 1].amin(2)
        lowest = lifts.amin(1, keepdim=True)
        lifts = lifts - lowest + (lowest - self.hover).relu()
        heights = (self.rig.soles @ feet.mT)[..., 1]
        headings = roma.rotvec_to_rotmat(Y * torch.atan2(-feet[..., 2, :1], feet[..., 0, :1]))
        balls = soles[:, :, 1] + (headings @ self.shifts[..., None])[..., 0]
        balls[..., 1] = lifts + heights[..., 1] - heights.amin(2)
        pelvis = self.ratio * places[:, theirs.pair("UpperLeg")].mean(1)
        pelvis = pelvis - roma.unitquat_to_rotmat(rotations[:, 0]) @ self.centre
        rise = self.solver.reach(rotations, self.scale * (balls - pelvis[:, None]), feet)
        return self.origin + pelvis + rise[:, None] * Y / self.scale

    @staticmethod
    def _stance(rig: Rig) -> Tensor:
        """The balls of the feet (2, 3) in the T-pose, from between the hip joints."""
        hips = rig.offsets[rig.pair("UpperLeg")]
        return hips - hips.mean(0) + rig.soles[:, 1]
