"""A figure built of tapered capsules, fitted to any humanoid skeleton.

Sizes are metres of a standard adult, with x left, y up and z forward. The numbers in the
methods are the drawing itself: the radius and place of each ball.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from kinesica.gesture.data.anatomy import unit
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion

# Each colour in the three coats that it is painted in: outline, shade and light.
SHIRT = ("#17454f", "#257585", "#3596a6")
SLEEVE = ("#17454f", "#3596a6", "#5bb8c5")
TROUSERS = ("#1e2533", "#323d52", "#43516b")
SKIN = ("#80553a", "#d9a67c", "#f0c7a0")
HAIR = ("#261b17", "#3d2c25", "#523c32")
INK = ("#261b17",) * 3

LEFT, UP, FORWARD = np.eye(3)
_ARM_BIAS = 0.11  # so that the far shoulder does not flicker behind the trunk
_BLOCK = 2048  # frames posed at a time

Ball = tuple[int, float]  # a point's index, and a radius


@dataclass(frozen=True)
class Part:
    """Capsules that are painted as one shape. Parts are painted from the back to the front."""

    colours: tuple[str, ...]
    capsules: list[tuple[int, float, int, float]]  # point, radius, point, radius
    anchor: int  # the point whose depth is the part's
    bias: float  # added to that depth


class Mannequin:
    """`parts`, stretched between points that each ride on a joint of `body`'s skeleton."""

    def __init__(self, body: Body) -> None:
        self.body = body
        positions, orientations = body.mean_pose.pose()
        self._places = self._standard(positions, positions[:, body.anatomy.pelvis])[0].numpy()
        self._orientations = (body.axes @ orientations[0]).numpy()
        self._joints: list[int] = []
        self._offsets: list[np.ndarray] = []
        self.parts: list[Part] = []
        self._add_trunk()
        self._add_head()
        for side in range(2):
            self._add_arm(side)
            self._add_hand(side)

    def points(self, motion: Motion) -> Tensor:
        """Where the points (frames, points, 3) are in `motion`, measured from the pelvis."""
        offsets = torch.tensor(np.array(self._offsets) / self.body.scale).float()[..., None]
        blocks = []
        for first in range(0, len(motion), _BLOCK):
            positions, orientations = (
                x.detach().cpu() for x in motion[first : first + _BLOCK].pose()
            )
            points = positions[:, self._joints] + (orientations[:, self._joints] @ offsets)[..., 0]
            blocks.append(self._standard(points, positions[:, self.body.anatomy.pelvis]))
        return torch.cat(blocks)

    def _standard(self, points: Tensor, pelvis: Tensor) -> Tensor:
        return self.body.scale * (points - pelvis[:, None]) @ self.body.axes.T

    def _ball(self, joint: int, radius: float, place: np.ndarray | None = None) -> Ball:
        """A ball that rides on `joint`, at the joint or at `place` in the mean pose."""
        offset = np.zeros(3) if place is None else place - self._places[joint]
        self._joints.append(joint)
        self._offsets.append(offset @ self._orientations[joint])
        return len(self._joints) - 1, float(radius)

    def _part(
        self, colours: tuple[str, ...], anchor: Ball, *chains: list[Ball], bias: float = 0
    ) -> None:
        capsules = [(*a, *b) for chain in chains for a, b in pairwise(chain)]
        self.parts.append(Part(colours, capsules, anchor[0], bias))

    def _add_trunk(self) -> None:
        anatomy = self.body.anatomy
        left, right = self._places[list(anatomy.shoulders)]
        top, girth = (left + right) / 2, np.clip(np.linalg.norm(left - right) / 0.34, 0.85, 1.1)
        spine = [j for j in self.body.skeleton.lineage(anatomy.chest) if j >= anatomy.pelvis]

        def ring(height: float, half_width: float, radius: float) -> list[Ball]:
            centre = height * top
            joint = max((j for j in spine if self._places[j, 1] <= centre[1]), default=spine[0])
            places = (centre + side * girth * half_width * LEFT for side in (1, 0, -1))
            return [self._ball(joint, girth * radius, place) for place in places]

        rings = [ring(0.2, 0.055, 0.095), ring(0.45, 0.05, 0.09), ring(0.8, 0.068, 0.098)]
        nape = self._ball(anatomy.chest, 0.055, top + 0.035 * UP)
        yoke = [
            self._ball(anatomy.shoulders[0], 0.05),
            nape,
            self._ball(anatomy.shoulders[1], 0.05),
        ]
        columns = [[*column, end] for *column, end in zip(*rings, yoke, strict=True)]
        self._part(SHIRT, rings[1][1], yoke, *rings, *columns)
        seat = ring(0, 0.062, 0.095)
        self._part(TROUSERS, seat[1], seat, *map(self._leg, seat[::2]), bias=-0.08)

    def _leg(self, hip: Ball) -> list[Ball]:
        """From `hip` to a knee and an ankle: the ends of the nearer leg's two longest bones."""
        skeleton, pelvis = self.body.skeleton, self.body.anatomy.pelvis
        side = np.sign((self._orientations[pelvis] @ self._offsets[hip[0]])[0])
        legs = [skeleton.subtree(leg)[1:] for leg in self.body.anatomy.legs]
        if not legs:
            places = (0.1 * side * LEFT - drop * UP for drop in (0.47, 0.88))
            return [hip, *map(self._ball, [pelvis] * 2, (0.06, 0.04), places)]
        leg = max(legs, key=lambda joints: side * self._places[joints, 0].mean())
        ends = sorted(sorted(leg, key=self._bone_length)[-2:])
        return [hip, *map(self._ball, ends, (0.06, 0.04))]

    def _add_head(self) -> None:
        anatomy = self.body.anatomy
        head, collar = anatomy.head, self._places[list(anatomy.shoulders)].mean(axis=0)
        rise = 0.23 * UP if head == anatomy.chest else self._places[head] + 0.07 * UP - collar
        centre = collar + rise * np.clip(0.24 / np.linalg.norm(rise), 0, 1.15) + 0.015 * FORWARD

        def ball(radius: float, x: float, y: float, z: float) -> Ball:
            return self._ball(head, radius, centre + np.array([x, y, z]))

        skull = ball(0.084, 0, 0.012, 0)
        neck = [self._ball(anatomy.chest, 0.043, collar), ball(0.04, 0, -0.06, -0.015)]
        self._part(SKIN, neck[0], neck, bias=-0.12)
        self._part(SKIN, skull, [skull, ball(0.058, 0, -0.05, 0.018)])
        hair = ball(0.092, 0, 0.028, -0.018)
        self._part(HAIR, hair, [hair, ball(0.07, 0, -0.01, -0.03)], bias=-0.012)
        nose = ball(0.011, 0, -0.022, 0.088)
        self._part(SKIN, nose, [ball(0.006, 0, 0.002, 0.084), nose])
        mouth = [ball(0.0005, x, -0.058 + 14 * x * x, 0.075) for x in np.linspace(-0.02, 0.02, 5)]
        self._part((SKIN[0],) * 3, mouth[2], mouth, bias=-0.02)
        for side in (1, -1):
            eye = ball(0.004, side * 0.031, 0.012, 0.074)
            self._part(INK, eye, [eye, ball(0.004, side * 0.031, 0.019, 0.074)], bias=-0.02)

    def _add_arm(self, side: int) -> None:
        anatomy = self.body.anatomy
        shoulder, elbow, wrist = anatomy.shoulders[side], anatomy.elbows[side], anatomy.wrists[side]
        upper = [self._ball(shoulder, 0.05), self._ball(elbow, 0.04)]
        self._part(SLEEVE, upper[0], upper, bias=_ARM_BIAS)
        middle = self._ball(elbow, 0, self._places[[elbow, wrist]].mean(axis=0))
        self._part(SLEEVE, middle, [upper[1], self._ball(wrist, 0.029)], bias=_ARM_BIAS)

    def _add_hand(self, side: int) -> None:
        skeleton, wrist = self.body.skeleton, self.body.anatomy.wrists[side]
        ends = [joint for joint in skeleton.subtree(wrist) if not skeleton.children[joint]]
        lines = [line[line.index(wrist) + 1 :] for line in map(skeleton.lineage, ends)]
        lines = [
            line for line in lines if len(line) > 1 and max(map(self._bone_length, line)) < 0.15
        ]
        fingers = map(self._finger, lines) if len(lines) >= 4 else self._plain_fingers(side, ends)
        heel = self._ball(wrist, 0.024)
        chains = [[heel, *finger] for finger in fingers]
        self._part(SKIN, chains[len(chains) // 2][1], *chains, bias=_ARM_BIAS)

    def _finger(self, line: list[int]) -> list[Ball]:
        """The skeleton's own finger, without the joints inside the palm."""
        tip = self.body.skeleton.joints[line[-1]].tip
        knuckles = line[-3:] if tip and any(tip) else line[-4:]
        balls = list(map(self._ball, knuckles, (0.014, 0.01, 0.009, 0.008)))
        if tip and any(tip):
            reach = self.body.scale * self._orientations[line[-1]] @ tip
            reach *= min(1, 0.025 / np.linalg.norm(reach))
            balls.append(self._ball(line[-1], 0.008, self._places[line[-1]] + reach))
        return balls

    def _plain_fingers(self, side: int, ends: list[int]) -> list[list[Ball]]:
        """A relaxed hand, thumb up or forward in the mean pose, for a skeleton without fingers."""
        wrist, elbow = self.body.anatomy.wrists[side], self.body.anatomy.elbows[side]
        along = unit(self._places[wrist] - self._places[elbow])
        for end in ends[:1]:
            tip = self._orientations[end] @ (self.body.skeleton.joints[end].tip or np.zeros(3))
            pointing = unit(self._places[end] + self.body.scale * tip - self._places[wrist])
            along = pointing if pointing @ along > 0.5 else along
        palm = unit(np.cross(along, UP + FORWARD))
        axes = np.stack([along, np.cross(palm, along), palm if side == 0 else -palm])
        shapes = [[(0.045, 0.035, 0.012), (0.075, 0.055, 0.02), (0.1, 0.06, 0.025)]]
        for across, length in ((0.028, 0.165), (0.009, 0.172), (-0.01, 0.165), (-0.028, 0.147)):
            bend = (0.135, 1.15 * across, 0.01)
            shapes.append([(0.088, across, 0), bend, (length, 1.2 * across, 0.03)])
        places = self._places[wrist] + shapes @ axes
        return [list(map(self._ball, [wrist] * 3, (0.014, 0.01, 0.008), each)) for each in places]

    def _bone_length(self, joint: int) -> float:
        parent = self.body.skeleton.parents[joint]
        return float(np.linalg.norm(self._places[joint] - self._places[parent]))
