"""The loss of the rollout phase: how differently from the speaker a batch of rollouts moves.

The same words can go with many gestures, so a frame-by-frame error would teach the model their
average, which is to stand still. Each term here compares statistics instead.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from kinesica.gesture.data.prosody import LOUDNESS, PITCH
from kinesica.gesture.metrics.statistics import correlation, rate, trunk_depth
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.hfcrbm import HFCRBM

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
REPEATS = 6  # rows that are rolled out a second time, with other noise
LAGS = (1, 3, 9, 27)  # frames over which travel is measured
HALF_STROKE, HOP = 6, 4  # frames: half a stroke's length, and from one stroke to the next
MOMENTS = 3.0  # the weight of second moments beside distances, in comparing strokes
# The share of the variance that each group of a stroke's features gets: the midpoint, the
# displacement and the bend of the joints' positions, then the same of the poses.
FEATURE_SHARES = (4 / 12, 2 / 12, 2 / 12, 2 / 12, 1 / 12, 1 / 12)
TRAVEL_FLOOR, RATE_FLOOR = 0.05, 0.02  # shares of the mean, below which a ratio stops mattering
ROOT_WEIGHT, MEAN_WEIGHT = 4, 2  # in `_quantile_distance`, beside 1 for the logarithms
NOISE_SHARE = 0.9  # of the difference that other speech makes, which other noise should make too
EPSILON = 1e-6


@dataclass(frozen=True)
class Movement:
    """Poses (B, T, D), and positions (B, T, 7, 3) of the wrists, elbows, shoulders and head."""

    poses: Tensor
    positions: Tensor

    @classmethod
    def of(cls, model: HFCRBM, poses: Tensor) -> Self:
        body, space = model.body, model.space
        positions = body.positions(body.from_rotvecs(space.decode(poses)))
        joints = [*body.wrists, *body.elbows, *body.shoulders, body.head]
        return cls(poses, positions[:, :, joints])

    @property
    def wrists(self) -> Tensor:
        return self.positions[:, :, :2]


def with_repeats(context: Tensor) -> Tensor:
    """`context` (B, ...), followed by its first rows again."""
    return torch.cat([context, context[:REPEATS]])


def rollout_loss(
    model: HFCRBM, poses: Tensor, recorded: Tensor, context: Tensor
) -> dict[str, Tensor]:
    """Each weighted term of the loss.

    Args:
        model: whose body the poses move.
        poses: generated for the speech `with_repeats(context)`.
        recorded: the speaker's own poses (B, T, D).
        context: the speech that they went with, (B, T, WIDTH, FEATURES).
    """
    rows = len(context)
    generated, human = Movement.of(model, poses[:rows]), Movement.of(model, recorded)
    errors = _cue_correlations(generated, context) - _cue_correlations(human, context)
    terms = {
        "speed": _quantile_distance(rate(generated.wrists), rate(human.wrists)),
        "jerk": _quantile_distance(rate(generated.wrists, 3), rate(human.wrists, 3)),
        "travel": _log_ratio(_travel(generated), _travel(human), TRAVEL_FLOOR),
        "strokes": discrepancy(*_strokes(generated, human)),
        "coupling": errors[0].square(),
        "timing": errors[1:].square().mean(),
        "variety": _lack_of_variety(poses[:rows], poses[rows:]),
        "trunk": _intrusion(generated),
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


def _log_ratio(ours: Tensor, theirs: Tensor, share: float) -> Tensor:
    """The mean squared log ratio, after adding `share` of the mean of their row to both sides."""
    floor = share * theirs.mean(-1, keepdim=True) + EPSILON
    return ((ours + floor) / (theirs + floor)).log().square().mean()


def _quantile_distance(generated: Tensor, human: Tensor) -> Tensor:
    """How far apart the quantiles of each wrist's rate (B, T, 2) are.

    Comparing logarithms stresses the holds, and square roots the strokes. The means count too.
    """
    ours, theirs = (rates.flatten(0, 1).T.sort().values + EPSILON for rates in (generated, human))
    roots = (ours.sqrt() - theirs.sqrt()).square().mean() / theirs.mean()
    means = (ours.mean() / theirs.mean()).log().square()
    return _log_ratio(ours, theirs, RATE_FLOOR) + ROOT_WEIGHT * roots + MEAN_WEIGHT * means


def _travel(movement: Movement) -> Tensor:
    """The mean change (lags, parts) of each rotation and each position, over `LAGS` frames."""
    parts = torch.cat([movement.poses.unflatten(-1, (-1, 3)), movement.positions], -2)
    steps = (parts[:, lag::2] - parts[:, :-lag:2] for lag in LAGS)
    return torch.stack([step.norm(dim=-1).mean((0, 1)) for step in steps])


def _strokes(generated: Movement, human: Movement) -> tuple[Tensor, Tensor]:
    """Where each short stroke is, where it goes and how it bends, as (B, n, features) a side.

    The features are scaled so that the human's have a total variance of 1.
    """

    def features(movement: Movement) -> list[Tensor]:
        found = []
        for series in (movement.positions.flatten(2), movement.poses):
            room = series.shape[1] - 2 * HALF_STROKE
            start, middle, end = (series[:, k * HALF_STROKE :][:, :room:HOP] for k in range(3))
            found += [middle, end - start, start - 2 * middle + end]
        return found

    ours, theirs = features(generated), features(human)
    units = [
        ((group.var((0, 1)).sum() + EPSILON) / share).sqrt().expand(group.shape[-1])
        for group, share in zip(theirs, FEATURE_SHARES, strict=True)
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


def _lack_of_variety(poses: Tensor, repeats: Tensor) -> Tensor:
    """Zero once other noise moves the pose nearly as far as other speech does."""
    by_noise = (repeats - poses[: len(repeats)]).norm(dim=-1).mean()
    by_both = (poses - poses.roll(1, 0)).norm(dim=-1).mean().detach()
    return (NOISE_SHARE - by_noise / (by_both + EPSILON)).relu().square()


def _intrusion(movement: Movement) -> Tensor:
    """How deep the wrists and the middle of the forearms are inside the trunk."""
    wrists, elbows, shoulders, _ = movement.positions[:, ::2].split(2, -2)
    return trunk_depth(torch.cat([wrists, (wrists + elbows) / 2], -2), shoulders.detach()).mean()
