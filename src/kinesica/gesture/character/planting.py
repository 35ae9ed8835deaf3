"""Standing a figure on the floor, with its feet as still as the source's."""

import math

import roma
import torch
from torch import Tensor
from torch.linalg import vecdot

from kinesica.gesture.character.bones import LEG
from kinesica.gesture.character.rig import Rig, X, Y, Z
from kinesica.gesture.character.source import Source
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import Leg
from kinesica.gesture.model.legs import LegSolver

HOVER = 0.04  # leg lengths: a source that is no higher above its floor is standing on it
MOST_ROLL = math.radians(8)  # that is added to the pelvis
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
        legs = zip(self.hips, self.knees, self.feet, rig.balls, strict=True)
        self.solver = LegSolver(body, [Leg(*leg) for leg in legs], GIVE, locks=True)
        rest = rig.footprints(rig.places, rig.turns)
        self.origin = rig.places[self.feet].mean(0)
        self.origin[1] = rest[:, 1].min()
        self.centre = rig.offsets[self.hips].mean(0)  # of the hip joints, from the pelvis
        self.width = float(rig.offsets[self.hips].diff(dim=0).norm()) + 1e-9
        self.shifts = (self._stance(rig) - self.ratio * self._stance(source.rig)) * (X + Z)

    def place(self, turns: Tensor, places: Tensor, theirs: Tensor) -> tuple[Tensor, Tensor]:
        """Where the pelvis (frames, 3) and the balls of the feet (frames, 2, 3) should be.

        Under hips of another width, one leg would be left short of its foot, and the other knee
        would have to bend. So the pelvis in `turns` is rolled a little, in place.

        Args:
            turns: The figure's.
            places: The source's.
            theirs: The source's turns.
        """
        rig, feet = self.rig, turns[:, self.feet]
        balls = self.ratio * self.source.rig.footprints(places, theirs)
        balls[..., 1] -= balls[..., 1].amin(1, keepdim=True).clamp(max=self.hover)
        headings = roma.rotvec_to_rotmat(Y * torch.atan2(-feet[..., 2, :1], feet[..., 0, :1]))
        balls += (headings @ self.shifts[..., None])[..., 0]

        middle = self.ratio * places[:, self.source.rig.pair("UpperLeg")].mean(1)
        hips = (rig.offsets[self.hips] - self.centre) @ turns[:, 0].mT
        bones = turns[:, self.hips + self.knees] @ rig.offsets[self.knees + self.feet, :, None]
        legs = bones.view(-1, 2, 2, 3).sum(1)
        goals = balls - (feet @ rig.balls[..., None])[..., 0] - middle[:, None] - hips
        room = vecdot(legs, legs) - vecdot(goals[..., ::2], goals[..., ::2])
        rises = goals[..., 1] + room.relu().sqrt()  # of the pelvis, that each leg asks for

        # A foot that is lifted well above the other goes where its leg points.
        free = ((balls - balls.flip(1))[..., 1] / self.hover - 1).div(2).clamp(0, 1)
        balls += free[..., None] * (legs - goals + rises.flip(1)[..., None] * Y)
        rises = rises.lerp(rises.flip(1), free)
        rolls = MOST_ROLL * ((rises[:, :1] - rises[:, 1:]) / self.width / MOST_ROLL).tanh()
        turns[:, 0] = turns[:, 0] @ roma.rotvec_to_rotmat(rolls * Z)
        return middle - turns[:, 0] @ self.centre, balls

    def reach(self, rotations: Tensor, turns: Tensor, pelvis: Tensor, balls: Tensor) -> Tensor:
        """Bend the legs of `rotations` in place, and return the pelvis's true places."""
        goals = self.scale * (balls - pelvis[:, None])
        rise = self.solver.reach(rotations, goals, turns[:, self.feet])
        return self.origin + pelvis + rise[:, None] * Y / self.scale

    @staticmethod
    def _stance(rig: Rig) -> Tensor:
        """The balls of the feet (2, 3) in the T-pose, from between the hip joints."""
        hips = rig.offsets[rig.pair("UpperLeg")]
        return hips - hips.mean(0) + rig.balls
