"""Keeping hands and forearms out of the trunk and the head. Each frame is treated alone."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import Fingertips, hand_directions, trunk_axes
from kinesica.gesture.data.rotations import turned

# In metres of a standard adult, with room for the hand's own thickness.
TRUNK = (0.165, 0.12)  # half its width and half its depth
THIGHS = 0.25  # how far below the pelvis the trunk's cylinder goes on
ROUNDING = 0.1  # the length over which it closes, there and above the shoulders
HEAD, HEAD_RISE = 0.11, 0.06  # the radius of a ball, and its centre's height above the joint
HAND = (0.0, 0.08, 0.16)  # from the wrist, the points of a hand that are kept out
# More room for the middle of the forearm, which may press into the side, and for each of those
# points: the knuckles spread about them. Fingertips need no more.
ROOM = (-0.03, 0.005, 0.045, 0.025)
ONSET = 0.01  # the depth over which the push sets in, so that a touch is no jolt
DAMPING = 0.15  # metres per radian: an arm is not swung far for a point that it hardly moves
# The deeper a point, the more it leaves toward its own side and the front (left, forward, up).
# By the nearest way alone, an arm would leap as it passed the middle of the trunk.
EXITS = ((2.0, 3.0, 0.0), (-2.0, 3.0, 0.0))
ROUNDS, TOLERANCE = 20, 0.002  # of pushes at most, and the depth that may be left


def depths(body: Body, rotvecs: Tensor) -> Tensor:
    """How far (frames, 2) the deepest point of each arm is inside, or outside if negative."""
    positions, turns = body.pose(body.from_rotvecs(rotvecs))
    return _contacts(body, positions, turns, _palms(body).to(rotvecs))[1].amax(2)


class Clearance:
    """Turns the shoulders and elbows of `body` by the least that brings its hands outside."""

    def __init__(self, body: Body) -> None:
        self.body, self.palms, self.fingertips = body, _palms(body), Fingertips(body)
        self.rows = [*body.shoulders, *body.elbows]
        self.free = torch.tensor([float(body.joints[row] in body.moving) for row in self.rows])
        self.orientations = body.axes @ body.mean_pose.pose()[1][0, body.joints][self.rows]

    def __call__(self, rotations: Tensor, whole: Tensor | None = None) -> Tensor:
        """The upper body's `rotations` (..., joints, 4), changed only in the frames that need it.

        `whole` holds the whole skeleton's, for the fingers. By default they keep the mean pose.
        """
        tips = self.fingertips(self.body.mean_pose.rotations[0] if whole is None else whole)
        parts = [each.expand(*rotations.shape[:-2], -1, -1, -1) for each in (self.palms, tips)]
        hands = torch.cat(parts, -2).flatten(0, -4).to(rotations)
        flat = rotations.flatten(0, -3).clone()
        frames = torch.arange(len(flat), device=flat.device)
        for _ in range(ROUNDS):
            positions, turns = self.body.pose(flat[frames])
            points, depth, outward = _contacts(self.body, positions, turns, hands[frames])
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
        """The turns (frames, 4, 3) of shoulders and elbows, in the body's axes.

        A point asks for Δ = depth g / (|g|² + λ²), with g the gradient of its way out. The points
        of one arm are averaged, the deepest counting most.
        """
        body = self.body
        shoulders, elbows, wrists = (
            positions[:, list(pair), None] for pair in (body.shoulders, body.elbows, body.wrists)
        )
        hinges = normalize(torch.linalg.cross(elbows - shoulders, wrists - elbows), dim=-1)
        swings = torch.linalg.cross(points - shoulders, outward)
        bends = hinges * (hinges * torch.linalg.cross(points - elbows, outward)).sum(-1, True)
        gradients = torch.stack([swings, bends], 1) * self.free.to(depth).view(2, 2, 1, 1)
        depth = depth.relu()
        push = depth * (depth / ONSET).tanh() / (gradients.square().sum((1, -1)) + DAMPING**2)
        shares = normalize(depth.square(), p=1, dim=-1)
        return ((shares * push)[:, None, ..., None] * gradients).sum(-2).flatten(1, 2)


def _palms(body: Body) -> Tensor:
    """The points (2, points, 3) of `HAND`, seen from the wrists in the mean pose."""
    return hand_directions(body)[:, None] * torch.tensor(HAND)[:, None]


def _contacts(
    body: Body, positions: Tensor, turns: Tensor, hands: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Points (frames, 2, points, 3) of each forearm and of `hands`, their depths and ways out."""
    elbows, wrists = (positions[:, list(pair), None] for pair in (body.elbows, body.wrists))
    points = torch.cat([(elbows + wrists) / 2, wrists + hands @ turns[:, list(body.wrists)].mT], 2)

    shoulders = positions[:, list(body.shoulders)]
    axes, length = trunk_axes(shoulders)[:, None], shoulders.mean(1).norm(dim=-1)[:, None, None]
    local = points @ axes
    height = local[..., 2]
    beyond = height - torch.minimum(height.clamp(min=ROUNDING - THIGHS), length - ROUNDING / 2)
    radii = local.new_tensor([*TRUNK, ROUNDING])
    scaled = torch.cat([local[..., :2], beyond[..., None]], -1) / radii
    slope = normalize(scaled, dim=-1) / radii
    depth = (1 - scaled.norm(dim=-1)) / slope.norm(dim=-1).clamp(min=1)
    depth = depth + pad(depth.new_tensor(ROOM), (0, depth.shape[-1] - len(ROOM)))
    deep = (1 - scaled.norm(dim=-1, keepdim=True)).relu()
    way = normalize(slope, dim=-1) + deep * local.new_tensor(EXITS)[:, None]
    outward = normalize(way, dim=-1) @ axes.mT
    if body.head != body.chest:
        centre = positions[:, body.head] + HEAD_RISE * turns[:, body.head, :, 1]
        away = points - centre[:, None, None]
        in_head = HEAD - away.norm(dim=-1)
        outward = outward.where((depth > in_head)[..., None], normalize(away, dim=-1))
        depth = depth.maximum(in_head)
    return points, depth, outward
