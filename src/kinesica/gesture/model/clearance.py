"""Keeping hands and forearms out of the trunk and the head. Each frame is treated alone."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import Fingertips, hand_directions, trunk_axes
from kinesica.gesture.data.rotations import turned

# Lengths are in metres of a standard adult.
THIGHS = 0.25  # how far below the pelvis the trunk's cylinder goes on
ROUNDING = 0.1  # the length over which it closes, there and above the shoulders
ONSET = 0.01  # the depth over which the push sets in, so that a touch is no jolt
DAMPING = 0.15  # metres per radian: an arm is not swung far for a point that it hardly moves
# The deeper a point, the more it leaves toward its own side and the front (left, forward, up).
# By the nearest way alone, an arm would leap as it passed the middle of the trunk.
EXITS = ((2.0, 3.0, 0.0), (-2.0, 3.0, 0.0))
BALL_EXITS = ((3.0, 0.0, 1.0), (-3.0, 0.0, 1.0))  # left, up and forward: a thigh is near the side
ROUNDS = 20  # the most pushes that a frame gets
TOLERANCE = 0.002  # the depth that may be left


class Section(NamedTuple):
    """A cut through the trunk: two half ellipses, about a `centre` in front of the spine."""

    width: float  # from the middle to one side
    front: float
    back: float
    centre: float = 0


@dataclass(frozen=True)
class Build:
    """The bulk of a body. The default is an adult's, with room for the hand's own thickness."""

    sections: tuple[Section, ...] = (Section(0.165, 0.12, 0.12),)  # from thighs to shoulders
    head: float = 0.11  # the radius of a ball
    head_centre: tuple[float, ...] = (0, 0.06, 0)  # from the joint: left, up and forward
    hand: tuple[float, ...] = (0, 0.08, 0.16)  # from the wrist, the points that are kept out
    # The room to add: for the middle of the forearm, which may press into the side; for each
    # point of `hand`, about which the knuckles spread; and for the fingertips.
    room: tuple[float, ...] = (-0.03, 0.005, 0.045, 0.025, 0)


ADULT = Build()


def depths(body: Body, rotvecs: Tensor) -> Tensor:
    """How far (frames, 2) the deepest point of each arm is inside, or outside if negative."""
    positions, turns = body.pose(body.from_rotvecs(rotvecs))
    return _contacts(body, ADULT, positions, turns, _palms(body, ADULT).to(rotvecs))[1].amax(2)


class Clearance:
    """Turns the shoulders and elbows of `body` by the least that brings its hands outside.

    `weights` say how readily the shoulders, the elbows and, if there is a third, the wrists turn.
    """

    def __init__(
        self, body: Body, build: Build = ADULT, weights: tuple[float, ...] = (1, 1)
    ) -> None:
        self.body, self.build = body, build
        self.palms, self.fingertips = _palms(body, build), Fingertips(body)
        self.rows = [*body.shoulders, *body.elbows, *body.wrists][: 2 * len(weights)]
        moves = torch.tensor([body.joints[row] in body.moving for row in self.rows])
        self.free = moves * torch.tensor(weights, dtype=torch.float32).repeat_interleave(2)
        self.orientations = body.axes @ body.mean_pose.pose()[1][0, body.joints][self.rows]

    def __call__(self, rotations: Tensor, whole: Tensor | None = None) -> Tensor:
        """The upper body's `rotations` (..., joints, 4), changed only in the frames that need it.

        `whole` holds the whole skeleton's, for the fingers. By default they keep the mean pose.
        """
        return self.push(rotations, self.hands(rotations, whole))

    def hands(self, rotations: Tensor, whole: Tensor | None = None) -> Tensor:
        """The points (frames, 2, points, 3) of the palms and the fingertips, from their wrists."""
        tips = self.fingertips(self.body.mean_pose.rotations[0] if whole is None else whole)
        parts = [each.expand(*rotations.shape[:-2], -1, -1, -1) for each in (self.palms, tips)]
        return torch.cat(parts, -2).flatten(0, -4).to(rotations)

    def push(
        self, rotations: Tensor, hands: Tensor, balls: Tensor | None = None, rounds: int = ROUNDS
    ) -> Tensor:
        """`rotations` after so many `rounds` of pushing the points of `hands` out.

        `balls` (frames, n, 4) are the centres and radii of more to keep out of, such as thighs.
        """
        flat = rotations.flatten(0, -3).clone()
        frames = torch.arange(len(flat), device=flat.device)
        for _ in range(rounds):
            positions, turns = self.body.pose(flat[frames])
            points, depth, outward = _contacts(
                self.body, self.build, positions, turns, hands[frames]
            )
            if balls is not None:
                in_ball, away = _ball_contacts(balls[frames], points, self.build)
                outward = outward.where((depth > in_ball)[..., None], away)
                depth = depth.maximum(in_ball)
            inside = (depth > TOLERANCE).flatten(1).any(1)
            if not inside.any():
                break
            frames = frames[inside]
            steps = self._steps(*(x[inside] for x in (positions, points, depth, outward)))
            local = steps[..., None, :] @ turns[inside][:, self.rows] @ self.orientations.to(flat)
            arms = frames[:, None], torch.tensor(self.rows, device=flat.device)
            flat[arms] = turned(flat[arms], local[..., 0, :])
        return flat.view_as(rotations)

    def _steps(self, positions: Tensor, points: Tensor, depth: Tensor, outward: Tensor) -> Tensor:
        """The turns (frames, rows, 3) of the arms' joints, in the body's axes.

        A point asks for Δ = depth W g / (g'W g + λ²), with g the gradient of its way out and W the
        joints' weights. The points of one arm are averaged, the deepest counting most.
        """
        shoulders, elbows, wrists = _arms(self.body, positions)
        hinges = normalize(torch.linalg.cross(elbows - shoulders, wrists - elbows), dim=-1)
        swings = torch.linalg.cross(points - shoulders, outward)
        bends = hinges * (hinges * torch.linalg.cross(points - elbows, outward)).sum(-1, True)
        flexes = torch.linalg.cross(points - wrists, outward)
        flexes[:, :, 0] = 0  # that point is on the forearm
        weights = self.free.to(depth).view(-1, 2, 1, 1)
        slopes = torch.stack([swings, bends, flexes][: len(weights)], 1)
        gradients = slopes * weights
        depth = depth.relu()
        push = depth * (depth / ONSET).tanh() / ((gradients * slopes).sum((1, -1)) + DAMPING**2)
        shares = normalize(depth.square(), p=1, dim=-1)
        return ((shares * push)[:, None, ..., None] * gradients).sum(-2).flatten(1, 2)


def _palms(body: Body, build: Build) -> Tensor:
    """The points (2, points, 3) of a hand, seen from the wrists in the mean pose."""
    return hand_directions(body)[:, None] * torch.tensor(build.hand)[:, None]


def _arms(body: Body, positions: Tensor) -> tuple[Tensor, ...]:
    """The places (frames, 2, 1, 3) of the shoulders, of the elbows and of the wrists."""
    return positions[:, [*body.shoulders, *body.elbows, *body.wrists], None].chunk(3, 1)


def _contacts(
    body: Body, build: Build, positions: Tensor, turns: Tensor, hands: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Points (frames, 2, points, 3) of each forearm and of `hands`, their depths and ways out."""
    shoulders, elbows, wrists = _arms(body, positions)
    points = torch.cat([(elbows + wrists) / 2, wrists + hands @ turns[:, list(body.wrists)].mT], 2)

    shoulders = shoulders[:, :, 0]
    axes, length = trunk_axes(shoulders)[:, None], shoulders.mean(1).norm(dim=-1)[:, None, None]
    local = points @ axes
    height = local[..., 2]
    beyond = height - torch.minimum(height.clamp(min=ROUNDING - THIGHS), length - ROUNDING / 2)
    width, front, back, centre = _sections(build, (height + THIGHS) / (length + THIGHS))
    ahead = local[..., 1] - centre
    radii = torch.stack([width, front.where(ahead > 0, back), torch.full_like(width, ROUNDING)], -1)
    scaled = torch.stack([local[..., 0], ahead, beyond], -1) / radii
    slope = normalize(scaled, dim=-1) / radii
    inward = 1 - scaled.norm(dim=-1)
    depth = inward / slope.norm(dim=-1).clamp(min=1) + _room(build, inward)
    way = normalize(slope, dim=-1) + inward.relu()[..., None] * local.new_tensor(EXITS)[:, None]
    outward = normalize(way, dim=-1) @ axes.mT
    if body.head != body.chest:
        centre = positions[:, body.head] + turns[:, body.head] @ turns.new_tensor(build.head_centre)
        away = points - centre[:, None, None]
        in_head = build.head - away.norm(dim=-1)
        outward = outward.where((depth > in_head)[..., None], normalize(away, dim=-1))
        depth = depth.maximum(in_head)
    return points, depth, outward


def _ball_contacts(balls: Tensor, points: Tensor, build: Build) -> tuple[Tensor, Tensor]:
    """The depths of `points` in the ball that each is deepest in, and their ways out."""
    frames = torch.arange(len(balls))[:, None, None]
    gaps = torch.cdist(points.flatten(1, 2), balls[..., :3]).unflatten(1, (2, -1))
    depth, deepest = (balls[:, None, None, :, 3] - gaps).max(-1)
    centres, radii = balls[frames, deepest].split(3, -1)
    deep = depth.relu()[..., None] / radii
    way = normalize(points - centres, dim=-1) + deep * points.new_tensor(BALL_EXITS)[:, None]
    return depth + _room(build, depth), normalize(way, dim=-1)


def _room(build: Build, depth: Tensor) -> Tensor:
    """`build.room` for each point of `depth`. Its last value is for all the fingertips."""
    room = depth.new_tensor(build.room)
    return pad(room, (0, depth.shape[-1] - len(room)), value=build.room[-1])


def _sections(build: Build, levels: Tensor) -> tuple[Tensor, ...]:
    """The fields of `Section` at `levels`, which run from 0 at the thighs to 1 at the shoulders."""
    table = levels.new_tensor(build.sections)
    places = levels.nan_to_num().clamp(0, 1) * (len(table) - 1)
    below, above = table[places.floor().long()], table[places.ceil().long()]
    return below.lerp(above, places.frac()[..., None]).unbind(-1)
