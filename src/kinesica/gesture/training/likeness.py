"""How unlike the speaker a batch of rollouts moves: the loss of the rollout stage.

The same words can go with many gestures, so a frame-by-frame error would teach the model their
average, which is to stand still. Each term here compares statistics instead.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from kinesica.gesture.data.prosody import LOUDNESS, PITCH
from kinesica.gesture.evaluation.metrics import trunk_depth
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.taste.performance import correlation, rate

WEIGHTS = {
    "speed": 1.0,
    "jerk": 0.3,
    "travel": 4.0,
    "strokes": 10.0,
    "coupling": 5.0,
    "timing": 10.0,
    "variety": 2.0,
    "trunk": 50.0,
}
TWINS = 6  # rows that are rolled out a second time, with other noise
LAGS = (1, 3, 9, 27)  # frames over which travel is measured
STROKE, STRIDE = 6, 4  # frames: half a stroke's length, and from one stroke to the next
# A generator hears less than its speaker knew, so it has to follow what it hears more closely.
COUPLING_GAIN, COUPLING_FLOOR, COUPLING_CEILING = 1.5, 0.2, 0.6
MOMENTS = 3.0  # the weight of second moments beside distances, in comparing strokes
TINY = 1e-6


@dataclass(frozen=True)
class Movement:
    """Poses (B, T, D), and places (B, T, 7, 3): the wrists, elbows, shoulders and head."""

    poses: Tensor
    places: Tensor

    @classmethod
    def of(cls, generator: Generator, poses: Tensor) -> Self:
        body, space = generator.body, generator.space
        positions = body.positions(space.rotations(space.decode(poses)))
        joints = [*body.wrists, *body.elbows, *body.shoulders, body.head]
        return cls(poses, positions[:, :, joints])

    @property
    def wrists(self) -> Tensor:
        return self.places[:, :, :2]


def with_twins(context: Tensor) -> Tensor:
    """`context` (B, ...), followed by its first rows again."""
    return torch.cat([context, context[:TWINS]])


def unlikeness(
    generator: Generator, poses: Tensor, recorded: Tensor, context: Tensor
) -> dict[str, Tensor]:
    """The weighted terms, for the `poses` made to `with_twins(context)` and the `recorded` ones."""
    rows = len(context)
    made, human = Movement.of(generator, poses[:rows]), Movement.of(generator, recorded)
    misses = _cue_correlations(made, context) - _aims(_cue_correlations(human, context))
    terms = {
        "speed": _transport(rate(made.wrists), rate(human.wrists)),
        "jerk": _transport(rate(made.wrists, 3), rate(human.wrists, 3)),
        "travel": _log_ratio(_travel(made), _travel(human), 0.05),
        "strokes": discrepancy(*_strokes(made, human)),
        "coupling": misses[0].square(),
        "timing": misses[1:].square().mean(),
        "variety": _sameness(poses[:rows], poses[rows:]),
        "trunk": _intrusion(made),
    }
    return {name: WEIGHTS[name] * term for name, term in terms.items()}


def discrepancy(first: Tensor, second: Tensor, moments: float = MOMENTS) -> Tensor:
    """The squared maximum mean discrepancy of two samples (rows, n, features).

        E k(x, x') + E k(y, y') - 2 E k(x, y)        k(x, y) = moments (x·y)² - |x - y|

    That is the energy distance, which is zero only for equal distributions, plus the squared
    difference of second moments. Pairs from one row are left out: they are not independent, and
    counting them would reward a model for shrinking.
    """
    rows, n, _ = first.shape
    row = torch.arange(rows, device=first.device).repeat_interleave(n)
    apart = row[:, None] != row
    x, y = first.flatten(0, 1), second.flatten(0, 1)

    def kernel(x: Tensor, y: Tensor) -> Tensor:
        return moments * (x @ y.T).square() - torch.cdist(x, y)

    return ((kernel(x, x) + kernel(y, y)) * apart).sum() / apart.sum() - 2 * kernel(x, y).mean()


def _log_ratio(ours: Tensor, theirs: Tensor, slack: float) -> Tensor:
    """The mean squared log ratio, blind to what is under `slack` of the mean of its row."""
    floor = slack * theirs.mean(-1, keepdim=True) + TINY
    return ((ours + floor) / (theirs + floor)).log().square().mean()


def _transport(made: Tensor, human: Tensor) -> Tensor:
    """How far apart the quantiles of each wrist's rate (B, T, 2) are.

    The logarithm sees the holds, the square root the strokes, and the mean what they add up to.
    """
    ours, theirs = (rates.flatten(0, 1).T.sort().values + TINY for rates in (made, human))
    strokes = (ours.sqrt() - theirs.sqrt()).square().mean() / theirs.mean()
    whole = (ours.mean() / theirs.mean()).log().square()
    return _log_ratio(ours, theirs, 0.02) + 4 * strokes + 2 * whole


def _travel(movement: Movement) -> Tensor:
    """How far (lags, parts) each joint turns and each place moves, on average, in `LAGS` frames."""
    parts = torch.cat([movement.poses.unflatten(-1, (-1, 3)), movement.places], -2)
    steps = (parts[:, lag::2] - parts[:, :-lag:2] for lag in LAGS)
    return torch.stack([step.norm(dim=-1).mean((0, 1)) for step in steps])


def _strokes(made: Movement, human: Movement) -> tuple[Tensor, Tensor]:
    """Where each short stroke is, where it goes and how it bends, as (B, n, features) a side.

    The features are scaled so that the human's have a total variance of 1.
    """

    def features(movement: Movement) -> list[Tensor]:
        found = []
        for series in (movement.places.flatten(2), movement.poses):
            room = series.shape[1] - 2 * STROKE
            start, middle, end = (series[:, k * STROKE :][:, :room:STRIDE] for k in range(3))
            found += [middle, end - start, start - 2 * middle + end]
        return found

    shares = (4 / 12, 2 / 12, 2 / 12, 2 / 12, 1 / 12, 1 / 12)
    ours, theirs = features(made), features(human)
    units = [
        ((group.var((0, 1)).sum() + TINY) / share).sqrt().expand(group.shape[-1])
        for group, share in zip(theirs, shares, strict=True)
    ]
    unit, first, second = torch.cat(units), torch.cat(ours, -1), torch.cat(theirs, -1)
    centre = second.mean((0, 1))
    return (first - centre) / unit, (second - centre) / unit


def _cue_correlations(movement: Movement, context: Tensor) -> Tensor:
    """The correlations of the wrists' speed and height with four cues, as 8 numbers.

    The first three are of speed with loudness: now, just before and just after. So few numbers
    carry over to new speech, where a richer target would be memorised.
    """
    loudness, pitch = context[:, 1:, :, LOUDNESS], context[:, 1:, :, PITCH]
    before, _, after = (third.mean(-1) for third in loudness.chunk(3, -1))
    cues = torch.stack([loudness[..., REACH], before, after, pitch.mean(-1)])
    effects = torch.stack([rate(movement.wrists), movement.wrists[:, 1:, :, 1]]).mean(-1)
    return correlation(effects.flatten(1)[:, None], cues.flatten(1)).flatten()


def _aims(human: Tensor) -> Tensor:
    """The `human` correlations, with those of speed and loudness all raised by the same step."""
    raised = (COUPLING_GAIN * human[0]).clamp(COUPLING_FLOOR, COUPLING_CEILING).maximum(human[0])
    return torch.cat([human[:3] + raised - human[0], human[3:]])


def _sameness(poses: Tensor, twins: Tensor) -> Tensor:
    """Zero once other noise moves the pose nearly as far as other speech does."""
    by_noise = (twins - poses[: len(twins)]).norm(dim=-1).mean()
    by_both = (poses - poses.roll(1, 0)).norm(dim=-1).mean().detach()
    return (0.9 - by_noise / (by_both + TINY)).relu().square()


def _intrusion(movement: Movement) -> Tensor:
    """How deep the wrists and the middle of the forearms are inside the trunk."""
    wrists, elbows, shoulders, _ = movement.places[:, ::2].split(2, -2)
    return trunk_depth(torch.cat([wrists, (wrists + elbows) / 2], -2), shoulders.detach()).mean()
