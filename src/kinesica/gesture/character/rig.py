"""A humanoid skeleton seen as a figure in a T-pose, which is what any two rigs have in common.

The figure faces +z with y up. Its arms lie along x with the palms down, its legs hang straight and
its feet are flat. A bone's *turn* is its world rotation from there, so bones of two rigs with the
same turn point the same way.
"""

import math
from functools import cached_property

import roma
import torch
from torch import Tensor
from torch.linalg import cross
from torch.nn.functional import normalize

from kinesica.gesture.character.bones import (
    ARM,
    FINGERS,
    LEG,
    SIDES,
    TRUNK,
    Humanoid,
    both,
    finger_bones,
    parent_among,
    sided,
)
from kinesica.gesture.character.humanoid import anatomy_of
from kinesica.gesture.data.anatomy import body_axes
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.rotations import swing
from kinesica.gesture.data.skeleton import Skeleton, SkeletonJoint

X, Y, Z = torch.eye(3)
# Between these bends, an elbow or a knee goes from saying nothing of its hinge to settling it.
BENDS = (math.radians(12), math.radians(30))
BALL = (0.0, -0.08, 0.15)  # of a foot without toes, from its ankle, in leg lengths
LAST_PHALANX = 0.8  # its length as a share of the one before, where the rig does not say


class Rig:
    """The figure of a skeleton that stands in `pose`, with its trunk at ease and its feet flat.

    The figure has a row for each of `bones`: the humanoid ones, and any more along the spine.

    Args:
        pose: One frame. The limbs may point anywhere.
        humanoid: The skeleton's bones.
        leans: Whether the trunk may be leaning as a whole, as in the mean of a clip.
    """

    def __init__(self, pose: Motion, humanoid: Humanoid, leans: bool = False) -> None:
        self.pose, self.skeleton, self.humanoid, self.leans = pose, pose.skeleton, humanoid, leans
        self.has_legs = "leftFoot" in humanoid
        self._places, self._orientations = (values[0] for values in pose.pose())
        self.axes = torch.from_numpy(body_axes(anatomy_of(humanoid), self._places.numpy())).float()
        self._places = self._places @ self.axes.T
        self.bones, self.joints, self.parents = _tree(self.skeleton, humanoid)
        self.rows = {bone: row for row, bone in enumerate(self.bones)}
        self.top = next(self.rows[bone] for bone in reversed(TRUNK) if bone in humanoid)

        trunk = self._middle("UpperArm") - self._place("hips")
        lean = swing(Y, normalize(trunk, dim=0)) if leans and trunk.any() else torch.eye(3)
        self.turns = lean.repeat(len(self.bones), 1, 1)  # of each bone, in `pose`
        self._tips: dict[int, Tensor] = {}
        for side, sign in SIDES.items():
            self._limb(sided(side, ARM), sign * X, -sign * Y)
            self._hand(side, sign)
            if self.has_legs:
                self._limb(sided(side, LEG), -Y, X)
                self._foot(side)
        # The T-pose's axes as each joint sees them, and the bones in those axes.
        self.frames = (self.axes @ self._orientations[self.joints]).mT @ self.turns
        self.places = self._places[self.joints]
        steps = self.places - self.places[self.parents]
        self.offsets = (steps[:, None] @ self.turns[self.parents])[:, 0]
        self.offsets[0] = self.places[0]

    @cached_property
    def figure(self) -> Skeleton:
        """The figure as a skeleton of its own, whose zero pose is the T-pose."""
        tips = {row: tuple(tip.tolist()) for row, tip in self._tips.items()}
        rows = enumerate(zip(self.bones, self.parents, self.offsets.tolist(), strict=True))
        return Skeleton(
            tuple(
                SkeletonJoint(bone, parent, tuple(offset), slides=not row, tip=tips.get(row))
                for row, (bone, parent, offset) in rows
            )
        )

    def pair(self, part: str) -> list[int]:
        """The rows of the left and the right `part`."""
        return [self.rows[bone] for bone in both(part)]

    def length(self, limb: tuple[str, ...]) -> float:
        """Of an `ARM` or a `LEG`."""
        return float(self.offsets[self.pair(limb[1]) + self.pair(limb[2])].norm(dim=1).sum() / 2)

    @cached_property
    def balls(self) -> Tensor:
        """The ball (2, 3) of each foot in the T-pose, from its ankle."""
        balls = torch.stack([self._ball(side) for side in SIDES])
        return (balls[:, None] @ self.turns[self.pair("Foot")])[:, 0]

    def footprints(self, places: Tensor, turns: Tensor) -> Tensor:
        """Where the balls of the feet (..., 2, 3) are, for these places and turns of the bones."""
        feet = self.pair("Foot")
        return places[..., feet, :] + (turns[..., feet, :, :] @ self.balls[..., None])[..., 0]

    def read(self, motion: Motion, axes: Tensor) -> tuple[Tensor, Tensor]:
        """The places (frames, bones, 3) and turns (frames, bones, 3, 3) in `motion`.

        The rows of `axes` point left, up and forward in the motion's world.
        """
        places, orientations = (values[:, self.joints] for values in motion.pose())
        # As einsum, these are a few large products instead of one for each joint and frame.
        turns = torch.einsum("fjab,jbc->fjac", orientations, self.frames)
        return places @ axes.T, torch.einsum("ab,fjbc->fjac", axes, turns)

    def _limb(self, bones: list[str], along: Tensor, hinge: Tensor) -> None:
        """Set the turns of a limb that lies `along` an axis in the T-pose and bends on `hinge`."""
        rows = [self.rows[bone] for bone in bones]
        upper, lower = normalize(self._places[[self.joints[row] for row in rows]].diff(dim=0))
        turn = _aimed(self.turns[rows[0]], along, upper)
        bend = math.acos(float((upper @ lower).clamp(-1, 1)))
        trust = min(max((bend - BENDS[0]) / (BENDS[1] - BENDS[0]), 0), 1)
        turn = _rolled(turn, along, hinge, cross(upper, lower), trust)
        self.turns[rows[0]], self.turns[rows[1:]] = turn, _aimed(turn, along, lower)

    def _hand(self, side: str, sign: int) -> None:
        row, wrist = self.rows[f"{side}Hand"], self._place(f"{side}Hand")
        chains = {
            finger: chain
            for finger in FINGERS
            if (chain := [bone for bone in finger_bones(side, finger) if bone in self.rows])
        }
        knuckles = [self._place(chains[finger][0]) for finger in FINGERS[1:] if finger in chains]
        along = torch.stack(knuckles[:3]).mean(0) - wrist if knuckles else self._onward(row)
        turn = _aimed(self.turns[row], sign * X, along)
        if len(knuckles) > 1:
            turn = _rolled(turn, sign * X, Z, knuckles[0] - knuckles[-1])
        self.turns[row] = turn
        for finger, chain in chains.items():
            straight = normalize(sign * X + (Z if finger == "Thumb" else 0), dim=0)
            rows, turn = [self.rows[bone] for bone in chain], self.turns[row]
            steps = list(self._places[[self.joints[each] for each in rows]].diff(dim=0))
            last = self._onward(rows[-1])
            for each, step in zip(rows, [*steps, last], strict=True):
                self.turns[each] = turn = _aimed(turn, straight, step)
            before = steps[-1] if steps else self._place(chain[0]) - wrist
            self._tips[rows[-1]] = straight * (last.norm() or LAST_PHALANX * before.norm())

    def _foot(self, side: str) -> None:
        """A foot is flat, and heads for its ball."""
        ball = self._ball(side)
        heading = roma.rotvec_to_rotmat(Y * ball[0].atan2(ball[2]))
        self.turns[[self.rows[b] for b in sided(side, ("Foot", "Toes")) if b in self.rows]] = (
            heading
        )

    def _ball(self, side: str) -> Tensor:
        foot, length = f"{side}Foot", self._distance(f"{side}UpperLeg", f"{side}Foot")
        if f"{side}Toes" in self.rows:
            ball = self._place(f"{side}Toes") - self._place(foot)
        else:
            ball = self._onward(self.rows[foot])
        # A rig may end at the ankle, or in a point straight below it.
        return ball if ball[::2].norm() > 0.03 * length else length * torch.tensor(BALL)

    def _onward(self, row: int) -> Tensor:
        """From a bone to where the skeleton says that it ends, or zero."""
        joint = self.joints[row]
        tip = torch.tensor(self.skeleton.joints[joint].tip or (0, 0, 0), dtype=torch.float32)
        ends = self._places[self.skeleton.children[joint]] - self._places[joint]
        ends = torch.cat([ends, (self.axes @ self._orientations[joint] @ tip)[None]])
        return ends[ends.norm(dim=1).argmax()]

    def _place(self, bone: str) -> Tensor:
        return self._places[self.humanoid[bone]]

    def _middle(self, part: str) -> Tensor:
        return torch.stack([self._place(bone) for bone in both(part)]).mean(0)

    def _distance(self, first: str, second: str) -> float:
        return float((self._place(first) - self._place(second)).norm())


def _tree(skeleton: Skeleton, humanoid: Humanoid) -> tuple[list[str], list[int], list[int]]:
    """The figure's bones, their joints and their parents' rows, however the rig is linked."""
    bones, joints, parents = ["hips"], [humanoid["hips"]], [-1]
    for bone, joint in list(humanoid.items())[1:]:
        above = parent_among(bone, humanoid)
        parent, line = bones.index(above), skeleton.lineage(joint)
        between = []
        if (bone in TRUNK or (bone, above) == ("head", "neck")) and humanoid[above] in line:
            between = skeleton.path(humanoid[above], joint)[1:-1]
        added = [(f"{above}+{n}", each) for n, each in enumerate(between, start=1)]
        for name, each in [*added, (bone, joint)]:
            bones.append(name)
            joints.append(each)
            parents.append(parent)
            parent = len(bones) - 1
    return bones, joints, parents


def _aimed(turn: Tensor, axis: Tensor, direction: Tensor) -> Tensor:
    """`turn`, swung until it takes `axis` onto `direction`. A zero direction leaves it alone."""
    if not direction.any():
        return turn
    start, end = turn @ axis, normalize(direction, dim=0)
    if start @ end < -0.99:  # the least rotation is ill defined, so it goes by way of the front
        front = normalize(cross(start, cross(turn @ (Z + 0.01 * Y), start)), dim=0)
        return swing(front, end) @ swing(start, front) @ turn
    return swing(start, end) @ turn


def _rolled(
    turn: Tensor, axis: Tensor, side: Tensor, direction: Tensor, share: float = 1
) -> Tensor:
    """`turn`, rolled about its `axis` by a `share` of what brings its `side` to `direction`."""
    seen = direction @ turn
    angle = torch.atan2(seen @ cross(axis, side), seen @ side)
    return turn @ roma.rotvec_to_rotmat(share * angle * axis)
