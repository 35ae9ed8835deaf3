"""Simulated tastes that were written after the reward tuner. Never develop it on them."""

import torch
from torch import Tensor

from kinesica.gesture.data.prosody import PITCH
from kinesica.gesture.data.rotations import rotvecs_between
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.statistics import FLOOR, correlation, rate


def hands_apart(shown: Performance) -> Tensor:
    """An ideal: the hands are 55 cm apart, at every moment."""
    return (shown.wrists.diff(dim=2).norm(dim=-1) - 0.55).abs().mean((1, 2))


def unhurried(shown: Performance) -> Tensor:
    """An ideal: the hands move at 25 cm a second on average."""
    return (rate(shown.wrists).mean((1, 2)) / 0.25 + FLOOR).log().abs()


def open_elbows(shown: Performance) -> Tensor:
    """An ideal: the elbows' mean angle is 105°."""
    elbows = shown.at(*shown.body.elbows)
    upper, lower = shown.at(*shown.body.shoulders) - elbows, shown.wrists - elbows
    return (torch.cosine_similarity(upper, lower, -1).acos().rad2deg().mean((1, 2)) - 105).abs()


def supple_wrists(shown: Performance) -> Tensor:
    """Likes the wrists to turn."""
    wrists = shown.rotations[:, :, list(shown.body.wrists)]
    return -rotvecs_between(wrists[:, :-1], wrists[:, 1:]).norm(dim=-1).mean((1, 2))


def left_at_rest(shown: Performance) -> Tensor:
    """Likes the left hand low and still, whatever the right one does."""
    return shown.wrists[:, :, 0, 1].mean(1) + 0.3 * rate(shown.wrists)[..., 0].mean(1)


def sweeping(shown: Performance) -> Tensor:
    """Likes the hands to range from side to side."""
    across = shown.wrists[..., 0]
    return (across.amin(1) - across.amax(1)).mean(1)


def calm_and_open(shown: Performance) -> Tensor:
    """Likes hands that accelerate little, and elbows that stand away from the body."""
    room = shown.at(*shown.body.elbows)[..., 0].abs().mean((1, 2))
    return (rate(shown.wrists, 2).mean((1, 2)) + FLOOR).log() - 12 * room


def melodic(shown: Performance) -> Tensor:
    """Likes the hands to move when the pitch is high."""
    return -correlation(shown.prosody[:, 1:, PITCH], rate(shown.wrists).mean(2))


HELD_OUT = [
    *(hands_apart, unhurried, open_elbows, supple_wrists),
    *(left_at_rest, sweeping, calm_and_open, melodic),
]
