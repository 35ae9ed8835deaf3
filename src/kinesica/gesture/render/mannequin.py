"""Our own figure: one skinned mesh, fitted to any humanoid skeleton.

Places are in metres of a standard adult, with x left, y up and z forward.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import roma
import torch
from torch.nn.functional import pad

from kinesica.gesture.data.anatomy import unit
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import find_legs, hand_directions
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render import shapes
from kinesica.gesture.render.mesh import Knot, Mesh, Shape, join, tube

LEFT, UP, FORWARD = np.eye(3)
MIRROR = np.array([-1, 1, 1])
_SHOULDER_WIDTH = 0.36  # that the trunk was drawn for
_HIP = 0.072  # the furthest that the top of a thigh is from the middle, to stay within the seat
_LONGEST_PHALANX = 0.15  # a longer bone below the wrist holds a prop

# A finger's three joints and its tip, and the joint that carries each of its three bones.
Finger = tuple[np.ndarray, list[int]]


class Mannequin:
    """A `mesh` around `body` in its mean pose, whose joints are at `places` (joints, 3).

    Where the skeleton has no head, legs or fingers, it gets plain ones that do not move.
    """

    def __init__(self, body: Body) -> None:
        self.body = body
        positions, orientations = (values[0] for values in body.mean_pose.pose())
        positions = body.scale * (positions - positions[body.anatomy.pelvis]) @ body.axes.T
        self.places = positions.double().numpy()
        self._orientations = body.axes @ orientations
        self._legs = find_legs(body)
        self._collar = self.places[list(body.anatomy.shoulders)].mean(axis=0)
        parts = [*self._trunk(), *self._head(), *self._lower_body()]
        for side in range(2):
            parts += [*self._arm(side), *self._hand(side)]
        self.mesh = join(parts)

    def follow(self, motion: Motion) -> Motion:
        """`motion` in standard axes and metres, with every rotation zero in the mean pose."""
        body, rotations = self.body, motion.rotations.detach().cpu().float()
        above = torch.cat([body.axes[None], self._orientations[list(body.skeleton.parents[1:])]])
        before, after = (
            roma.rotmat_to_unitquat(matrices).expand_as(rotations)
            for matrices in (above, self._orientations.mT)
        )
        steps = torch.einsum("jab,fjb->fja", above, motion.translations.detach().cpu().float())
        rotations = roma.quat_product(before, roma.quat_product(rotations, after))
        return replace(motion, rotations=rotations, translations=body.scale * steps)

    def matrices(self, followed: Motion) -> np.ndarray:
        """What `Mesh.skin` takes (frames, joints, 3, 4), for a motion that `follow` gave."""
        positions, turns = followed.pose()
        shifts = positions - (turns @ torch.tensor(self.places).float()[..., None])[..., 0]
        return (pad(turns, (0, 1)) + pad(shifts[..., None], (3, 0))).numpy()

    def _knots(self, first: int, last: int, start: np.ndarray, end: np.ndarray) -> list[Knot]:
        """The joints from `first` to before `last`, each at the middle of its bone."""
        line = self.body.skeleton.path(first, last)
        middles = (self.places[line[:-1]] + self.places[line[1:]]) / 2
        ways = (middles - start) @ (end - start) / np.square(end - start).sum()
        return list(zip(np.maximum.accumulate(ways), line, strict=False)) or [(0, first)]

    def _limb(self, shape: Shape, first: int, last: int) -> Mesh:
        start, end = self.places[[first, last]]
        return _round(shape, start, end, self._knots(first, last, start, end))

    def _trunk(self) -> Iterator[Mesh]:
        anatomy, top = self.body.anatomy, self._collar
        hips = [self.places[leg.hip] for leg in self._legs]
        base = np.mean(hips, axis=0) if hips else -0.05 * UP
        across = np.subtract(*self.places[list(anatomy.shoulders)])
        girth = float(np.clip(np.linalg.norm(across) / _SHOULDER_WIDTH, 0.86, 1.05))
        spine = self._knots(anatomy.pelvis, anatomy.chest, base, top)
        knots = [*spine, (max(0.85, spine[-1][0]), anatomy.chest)]
        yield tube(shapes.TRUNK.scaled(girth, girth**0.5), base, top, LEFT, knots)
        yield tube(shapes.SEAT.scaled(girth, girth**0.5), base, top, LEFT, knots)

    def _head(self) -> Iterator[Mesh]:
        head, chest, collar = self.body.anatomy.head, self.body.anatomy.chest, self._collar
        rise = UP if head == chest else self.places[head] + 0.07 * UP - collar
        reach = np.clip(np.linalg.norm(rise), 0.2, 0.22)
        centre = collar + reach * unit(rise) + 0.012 * FORWARD
        nape = centre - 0.05 * UP - 0.018 * FORWARD
        line = self.body.skeleton.path(chest, head)
        knots = list(zip(np.linspace(0, 1, len(line)), line, strict=True))
        yield tube(shapes.NECK, collar, nape, LEFT, knots)
        for shape, start, end in shapes.HEAD:
            for flip in (1, MIRROR) if end[0] else (1,):
                ends = centre + flip * np.array([start, end])
                yield tube(shape, ends[0], ends[1], LEFT, [(0, head)])

    def _lower_body(self) -> Iterator[Mesh]:
        for hip, knee, ankle, ball in self._legs:
            start, end = self.places[[hip, knee]]
            top = start.clip((-_HIP, -np.inf, -np.inf), (_HIP, np.inf, np.inf))
            yield _round(shapes.THIGH, top, end, self._knots(hip, knee, start, end))
            yield from (self._limb(shape, knee, ankle) for shape in (shapes.SHIN, shapes.ANKLE))
            toes = self.body.skeleton.children[ankle][:1] or [ankle]
            reach = self.body.scale * (self._orientations[ankle] @ ball).numpy()
            yield from _shoe(self.places[ankle], reach, [(0.6, ankle), (0.9, toes[0])])
        for flip in () if self._legs else (1, MIRROR):
            top, middle, low = flip * np.array(
                [(_HIP, -0.05, 0), (0.095, -0.47, 0), (0.1, -0.87, 0)]
            )
            knots = [(0.0, self.body.anatomy.pelvis)]
            yield _round(shapes.THIGH, top, middle, knots)
            yield from (_round(shape, middle, low, knots) for shape in (shapes.SHIN, shapes.ANKLE))
            yield from _shoe(low, flip * np.array([0.02, -0.06, 0.14]), knots)

    def _arm(self, side: int) -> Iterator[Mesh]:
        anatomy = self.body.anatomy
        shoulder, elbow, wrist = anatomy.shoulders[side], anatomy.elbows[side], anatomy.wrists[side]
        knots = [(0.0, anatomy.chest), (1.0, self.body.skeleton.parents[shoulder])]
        yield _round(shapes.COLLAR, self._collar + 0.035 * UP, self.places[shoulder], knots)
        yield self._limb(shapes.UPPER_ARM, shoulder, elbow)
        yield from (self._limb(shape, elbow, wrist) for shape in (shapes.FOREARM, shapes.WRIST))

    def _hand(self, side: int) -> Iterator[Mesh]:
        wrist = self.body.anatomy.wrists[side]
        thumb, *fingers = self._own_fingers(wrist) or self._plain_fingers(side)
        knuckles = np.array([places[0] for places, _ in fingers])
        across = max((a - b for a in knuckles for b in knuckles), key=np.linalg.norm)
        width = float(np.clip(np.linalg.norm(across) / 0.06, 0.8, 1.2))
        palm = shapes.PALM.scaled(width, 1)
        yield tube(palm, self.places[wrist], knuckles.mean(axis=0), across, [(0, wrist)])
        for finger in (thumb, *fingers):
            radii = pairwise(shapes.THUMB if finger is thumb else shapes.FINGER)
            for ends, joint, radius in zip(pairwise(finger[0]), finger[1], radii, strict=True):
                yield _round(shapes.phalanx(*radius), *ends, [(0, joint)])

    def _own_fingers(self, wrist: int) -> list[Finger]:
        """The skeleton's fingers, thumb first, without the joints inside the palm; or none."""
        skeleton, fingers = self.body.skeleton, []
        for end in (joint for joint in skeleton.subtree(wrist) if not skeleton.children[joint]):
            line = skeleton.path(wrist, end)
            places = self.places[line]
            bones = np.linalg.norm(np.diff(places, axis=0), axis=1)
            if len(line) < 3 or bones.max() > _LONGEST_PHALANX:
                continue
            tip = self._orientations[end].numpy() @ (skeleton.joints[end].tip or np.zeros(3))
            if tip.any() or len(line) < 5:  # otherwise the last joint marks the tip
                length = min(self.body.scale * np.linalg.norm(tip) or bones[-1], 0.022)
                onward = unit(tip if tip.any() else places[-1] - places[-2])
                places, line = np.r_[places, [places[-1] + length * onward]], [*line, end]
            fingers.append((places[-4:], line[-4:-1]))
        fingers.sort(key=lambda finger: float(np.linalg.norm(finger[0][0] - self.places[wrist])))
        return fingers if len(fingers) >= 4 else []

    def _plain_fingers(self, side: int) -> list[Finger]:
        """A relaxed hand, thumb up or forward in the mean pose."""
        wrist, along = self.body.anatomy.wrists[side], hand_directions(self.body)[side].numpy()
        palm = unit(np.cross(along, UP + FORWARD))
        axes = np.stack([along, np.cross(palm, along), palm if side == 0 else -palm])
        hand = [
            [(0.022, 0.016, 0.006), (0.05, 0.04, 0.016), (0.078, 0.05, 0.024), (0.1, 0.052, 0.03)]
        ]
        curl = np.array([(0, 0, 0), (0.5, 0, 0.1), (0.78, 0, 0.26), (0.97, 0, 0.44)])
        for across, length in ((0.03, 0.078), (0.01, 0.085), (-0.01, 0.079), (-0.03, 0.064)):
            hand.append(
                length * curl + (0.088, across, 0) + np.outer(curl[:, 0], (0, across / 4, 0))
            )
        return [(self.places[wrist] + finger @ axes, [wrist] * 3) for finger in hand]


def _round(shape: Shape, start: np.ndarray, end: np.ndarray, knots: Sequence[Knot]) -> Mesh:
    """A tube that is as wide as it is deep, so that any direction across it will do."""
    return tube(shape, start, end, np.eye(3)[np.abs(end - start).argmin()], knots)


def _shoe(ankle: np.ndarray, ball: np.ndarray, knots: Sequence[Knot]) -> Iterator[Mesh]:
    """A shoe that is flat in the mean pose. `ball` leads from the ankle to the ball of the foot."""
    ahead = unit(ball * (1, 0, 1) + 1e-3 * FORWARD)
    below = ankle - np.clip(0.015 - ball[1], 0.07, 0.1) * UP
    for shape in (shapes.SHOE, shapes.SOLE):
        yield tube(shape, below - 0.03 * ahead, below + 0.16 * ahead, np.cross(ahead, UP), knots)
