"""How unlike the speaker a batch of rollouts moves: the loss of the rollout stage.

The same words can go with many gestures, so a frame-by-frame error would teach the model their
average, which is to stand still. Each term here compares distributions instead.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from kinesica.gesture.data.prosody import LOUDNESS
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.generator import Generator

WEIGHTS = {
    "speed": 2.0,
    "jerk": 1.0,
    "rhythm": 2.0,
    "shape": 4.0,
    "nearness": 1.0,
    "coupling": 5.0,
    "variety": 2.0,
}
LAGS = (1, 3, 9, 27)  # frames
WINDOW = (0, 4, 8, 12)  # frames
STRIDE = 4  # frames
COUPLING_GAIN, COUPLING_FLOOR = 1.2, 0.35


@dataclass(frozen=True)
class Movement:
    """Poses (B, T, D), and the positions (B, T, 5, 3) of the wrists, elbows and head."""

    poses: Tensor
    points: Tensor

    @classmethod
    def of(cls, generator: Generator, poses: Tensor) -> Self:
        body, space = generator.body, generator.space
        positions = body.positions(space.rotations(space.decode(poses)))
        return cls(poses, positions[..., [*body.wrists, *body.elbows, body.head], :])

    def wrists(self, order: int) -> Tensor:
        """Each wrist's speed (`order` 1) or jerk (3), as (B, T - order, 2)."""
        return _length(self.points[..., :2, :].diff(order, 1))

    def travel(self, lag: int) -> Tensor:
        """How far each joint turns and each point moves, on average, in `lag` frames."""
        parts = torch.cat([self.poses.unflatten(-1, (-1, 3)), self.points], -2)
        return _length(parts[:, lag::2] - parts[:, :-lag:2]).mean((0, 1))


def twice(context: Tensor) -> Tensor:
    """`context` with its second half replaced by its first, so that each row has a twin."""
    return context[: len(context) // 2].repeat(2, *[1] * (context.ndim - 1))


def unlikeness(made: Movement, human: Movement, context: Tensor) -> dict[str, Tensor]:
    """The weighted terms of the loss, for two performances of the same `context`."""
    made_windows, human_windows = _windows(made, human), _windows(human, human)
    across = torch.cdist(made_windows, human_windows)
    within = torch.cdist(made_windows, made_windows), torch.cdist(human_windows, human_windows)
    twins = _length(torch.sub(*made_windows.chunk(2)))
    loudness = context[:, 1:, REACH, LOUDNESS]
    followed = _correlation(human.wrists(1).mean(-1), loudness)
    wanted = (COUPLING_GAIN * followed).clamp(COUPLING_FLOOR, 0.9)
    terms = {
        "speed": _transport(made.wrists(1), human.wrists(1)),
        "jerk": _transport(made.wrists(3), human.wrists(3)),
        "rhythm": _rhythm(made, human),
        # The energy distance is zero only if the two sets of windows have one distribution.
        "shape": 2 * across.mean() - within[0].mean() - within[1].mean(),
        # Poses between the speaker's own are where arms pass through the body.
        "nearness": across.amin(1).square().mean(),
        "variety": (1 - twins.mean() / within[0].mean().detach()).clamp(min=0).square(),
        "coupling": (_correlation(made.wrists(1).mean(-1), twice(loudness)) - wanted).square(),
    }
    return {name: WEIGHTS[name] * term for name, term in terms.items()}


def _length(vectors: Tensor) -> Tensor:
    """The norm, with a gradient at zero."""
    return (vectors.square().sum(-1) + 1e-12).sqrt()


def _transport(made: Tensor, human: Tensor) -> Tensor:
    """The Wasserstein distance between each wrist's values (B, T, 2), over the human's mean."""
    ours, theirs = (values.flatten(0, 1).T.sort().values for values in (made, human))
    return (ours - theirs).abs().mean() / theirs.mean()


def _rhythm(made: Movement, human: Movement) -> Tensor:
    """The squared log ratio of travel, over all joints and from a frame to a second."""
    ours, theirs = (torch.stack([side.travel(lag) for lag in LAGS]) for side in (made, human))
    slack = 0.05 * theirs.mean(1, keepdim=True)
    return ((ours + slack) / (theirs + slack)).log().square().mean()


def _windows(movement: Movement, human: Movement) -> Tensor:
    """Short windows (n, features), in which the human's poses and points vary by 1 in all."""
    parts = []
    for values, reference in ((movement.poses, human.poses), (movement.points, human.points)):
        spread = reference.flatten(2).flatten(0, 1).var(0).sum().add(1e-8).sqrt()
        parts.append((values - reference.mean((0, 1))).flatten(2) / spread)
    frames = torch.cat(parts, -1)
    last = frames.shape[1] - WINDOW[-1]
    windows = torch.cat([frames[:, start : start + last : STRIDE] for start in WINDOW], -1)
    return windows.flatten(0, 1) / (2 * len(WINDOW)) ** 0.5


def _correlation(first: Tensor, second: Tensor) -> Tensor:
    first, second = first - first.mean(), second - second.mean()
    return torch.cosine_similarity(first.flatten(), second.flatten(), 0)
