"""Simulated judges. Each gives a loss (clips,) for a performance: the lower, the better liked.

To add one, write such a function and name it as `judge._target_`, or in conf/gesture/judge.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError
from kinesica.gesture.data.prosody import LOUDNESS, PITCH
from kinesica.gesture.data.rotations import rotvecs_between
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.statistics import FLOOR, correlation, rate

Judge = Callable[[Performance], Tensor]

PAPER_CLIP = 114  # frames: a tenth of the data in Chiu and Marsella's experiment


def paper(shown: Performance) -> Tensor:
    """Chiu and Marsella's metric, |cor(human) - cor(generated)|² / 2."""
    if shown.human is None:
        raise InputError(
            "The paper's metric compares with the speaker's motion, and there is none here."
        )
    human, generated = (
        prosody_correlations(rotations, shown.prosody)
        for rotations in (shown.human, shown.rotations)
    )
    return (human - generated).square().sum(-1) / 2


def prosody_correlations(rotations: Tensor, prosody: Tensor) -> Tensor:
    """cor = (corr(pitch, acceleration), corr(loudness, velocity)), as (..., 2).

    Velocity and acceleration are the norms, over all joints, of the angular ones of `rotations`
    (..., frames, joints, 4).
    """
    velocity = rotvecs_between(rotations[..., :-1, :, :], rotations[..., 1:, :, :]).flatten(-2)
    with_pitch = correlation(prosody[..., 1:-1, PITCH], velocity.diff(dim=-2).norm(dim=-1))
    with_loudness = correlation(prosody[..., 1:, LOUDNESS], velocity.norm(dim=-1))
    return torch.stack([with_pitch, with_loudness], -1)


def energetic(shown: Performance) -> Tensor:
    """Likes kinetic energy in the arms."""
    arms = shown.at(*shown.body.elbows, *shown.body.wrists)
    return -rate(arms).square().mean((1, 2))


def smooth(shown: Performance) -> Tensor:
    """Likes little acceleration for the distance that the hands cover."""
    return rate(shown.wrists, 2).mean((1, 2)) / (rate(shown.wrists).mean((1, 2)) + FLOOR)


def expansive(shown: Performance) -> Tensor:
    """Likes hands that are both high and far out to the sides."""
    return -(shown.wrists[..., 1] + shown.wrists[..., 0].abs()).mean((1, 2))


def right_handed(shown: Performance) -> Tensor:
    """Likes the right hand to cover most of the distance."""
    distance = rate(shown.wrists).sum(1) + FLOOR
    return distance[:, 0] / distance.sum(1)


def composed(shown: Performance) -> Tensor:
    """Likes a steady upper body that does not lean toward the listener."""
    top = shown.at(shown.body.chest, shown.body.head)
    return rate(top).mean((1, 2)) + top[..., 2].mean((1, 2))


def still_in_pauses(shown: Performance) -> Tensor:
    """Likes the hands to stop when the voice does, and to move when it is heard."""
    speed = rate(shown.wrists).mean(2) + FLOOR
    quiet = shown.loudness < 0.5  # half way from silence to usual speech
    return (speed * quiet).sum(1) / speed.sum(1)


def hands_at(shown: Performance, height: float = 0.25) -> Tensor:
    """Has an ideal: hands at `height` metres above the pelvis, and no higher."""
    return (shown.wrists[..., 1].mean((1, 2)) - real_number(height, "height")).abs()


def punctuated(shown: Performance) -> Tensor:
    """Likes strokes and holds: a hand speed that varies a lot about its mean."""
    speed = rate(shown.wrists).mean(2)
    return -speed.std(1) / (speed.mean(1) + FLOOR)


def confiding(shown: Performance) -> Tensor:
    """Likes the nearer hand close to the face, and cares less that the other one is quiet."""
    distance, nearer = (shown.wrists - shown.at(shown.body.head)).norm(dim=-1).min(2)
    other = rate(shown.wrists).gather(2, 1 - nearer[:, 1:, None])
    return distance.mean(1) + 0.3 * other.mean((1, 2))
