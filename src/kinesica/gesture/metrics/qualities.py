"""The visible qualities of a performance, in which tastes are learned and explained."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.statistics import FLOOR, correlation, rate, spread

X, Y, Z = range(3)
LEAD = 6  # frames by which a movement that anticipates the voice comes first
QUIET_FOCUS = 6  # a silent frame weighs e⁶ times as much as a spoken one, in measuring pauses


@dataclass(frozen=True)
class Unit:
    """The least change that people would notice, and how to write a change."""

    noticeable: float
    write: Callable[[float], str]


LOG_RATIO = Unit(0.08, lambda change: f"{math.expm1(change):+.0%}")
METRES = Unit(0.012, lambda change: f"{100 * abs(change):.0f} cm")
RADIANS = Unit(0.03, lambda change: f"{math.degrees(abs(change)):.0f}°")
CORRELATION = Unit(0.05, lambda change: f"correlation {change:+.2f}")
SHARE = Unit(0.03, lambda change: f"{100 * change:+.0f} points")


@dataclass(frozen=True)
class Quality:
    """A number for each clip, with the plain words for its rise and its fall."""

    more: str
    less: str
    unit: Unit
    measure: Callable[[Performance], Tensor]


QUALITIES: dict[str, Quality] = {}


def quality(more: str, less: str, unit: Unit) -> Callable[[Callable[[Performance], Tensor]], None]:
    """A decorator that adds a measure to `QUALITIES`, under the function's name."""

    def register(measure: Callable[[Performance], Tensor]) -> None:
        QUALITIES[measure.__name__] = Quality(more, less, unit, measure)

    return register


def measure_qualities(shown: Performance) -> Tensor:
    """Every quality, as (clips, qualities)."""
    return torch.stack([each.measure(shown) for each in QUALITIES.values()], 1)


def in_words(change: Tensor, most: int = 5) -> list[str]:
    """The most noticeable of the changes (qualities,), such as "Faster hands (+30%)"."""
    changes = [
        (abs(value) / each.unit.noticeable, each.more if value > 0 else each.less, each, value)
        for each, value in zip(QUALITIES.values(), change.tolist(), strict=True)
    ]
    return [
        f"{words} ({each.unit.write(value)})"
        for size, words, each, value in sorted(changes, key=lambda row: -row[0])[:most]
        if size >= 1
    ]


def _level(values: Tensor) -> Tensor:
    """The log of each clip's mean. Rates and sizes are seen in proportion, not in difference."""
    return (values.flatten(1).mean(1) + FLOOR).log()


def _place(points: Tensor, axis: int) -> Tensor:
    return points[..., axis].mean((1, 2))


def _left_less_right(points: Tensor, axis: int) -> Tensor:
    return -points[..., axis].diff(dim=2).mean((1, 2))


def _hand_speed(shown: Performance) -> Tensor:
    return rate(shown.wrists).mean(2)


@quality("Faster hands", "Slower hands", LOG_RATIO)
def speed(shown: Performance) -> Tensor:
    return _level(rate(shown.wrists))


@quality("Larger gestures", "Smaller gestures", LOG_RATIO)
def size(shown: Performance) -> Tensor:
    return _level(spread(shown.wrists))


@quality("More sudden changes of speed", "Fewer sudden changes of speed", LOG_RATIO)
def jerk(shown: Performance) -> Tensor:
    return _level(rate(shown.wrists, 3))


@quality("Crisper for its speed", "Smoother for its speed", LOG_RATIO)
def crispness(shown: Performance) -> Tensor:
    return _level(rate(shown.wrists, 3)) - _level(rate(shown.wrists))


@quality("Higher hands", "Lower hands", METRES)
def hand_height(shown: Performance) -> Tensor:
    return _place(shown.wrists, Y)


@quality("Hands wider apart", "Hands closer together", METRES)
def hand_width(shown: Performance) -> Tensor:
    return shown.wrists.diff(dim=2).norm(dim=-1).mean((1, 2))


@quality("Hands further forward", "Hands nearer the body", METRES)
def hand_reach(shown: Performance) -> Tensor:
    return _place(shown.wrists, Z)


@quality("Arms more extended", "Arms more tucked in", METRES)
def extension(shown: Performance) -> Tensor:
    return (shown.wrists - shown.at(shown.body.chest)).norm(dim=-1).mean((1, 2))


@quality("Elbows further out", "Elbows further in", METRES)
def elbow_width(shown: Performance) -> Tensor:
    return _left_less_right(shown.at(*shown.body.elbows), X)


@quality("More of the left hand", "More of the right hand", LOG_RATIO)
def left_activity(shown: Performance) -> Tensor:
    left, right = rate(shown.wrists).unbind(2)
    return _level(left) - _level(right)


@quality("Left hand higher", "Right hand higher", METRES)
def left_height(shown: Performance) -> Tensor:
    return _left_less_right(shown.wrists, Y)


@quality("Leaning forward", "Leaning back", METRES)
def lean_forward(shown: Performance) -> Tensor:
    return _place(shown.at(*shown.body.shoulders, shown.body.head), Z)


@quality("Leaning to the left", "Leaning to the right", METRES)
def lean_left(shown: Performance) -> Tensor:
    return _place(shown.at(*shown.body.shoulders, shown.body.head), X)


@quality("More upright", "More stooped", METRES)
def uprightness(shown: Performance) -> Tensor:
    return _place(shown.at(*shown.body.shoulders, shown.body.head), Y)


@quality("A livelier torso", "A steadier torso", LOG_RATIO)
def sway(shown: Performance) -> Tensor:
    return _level(rate(shown.at(*shown.body.shoulders, shown.body.head)))


@quality("More nods and turns of the head", "Fewer nods and turns of the head", LOG_RATIO)
def head_movement(shown: Performance) -> Tensor:
    return _level(rate(shown.gaze))


@quality("Chin up", "Chin down", RADIANS)
def chin(shown: Performance) -> Tensor:
    return _place(shown.gaze, Y)


@quality("More movement in pauses", "Less movement in pauses", LOG_RATIO)
def pause_movement(shown: Performance) -> Tensor:
    """Speed in the clip's quietest moments, against its speed overall."""
    quiet, speeds = torch.softmax(-QUIET_FOCUS * shown.loudness, 1), _hand_speed(shown)
    return _level((quiet * speeds).sum(1, keepdim=True)) - _level(speeds)


@quality("More in time with the voice", "Less in time with the voice", CORRELATION)
def synchrony(shown: Performance) -> Tensor:
    return correlation(shown.loudness, _hand_speed(shown))


@quality("Gestures ahead of the voice", "Gestures behind the voice", CORRELATION)
def lead(shown: Performance) -> Tensor:
    loudness, speeds = shown.loudness, _hand_speed(shown)
    ahead = correlation(loudness[:, LEAD:], speeds[:, :-LEAD])
    return ahead - correlation(loudness[:, :-LEAD], speeds[:, LEAD:])


@quality("Clearer strokes and holds", "More continuous movement", SHARE)
def holding(shown: Performance) -> Tensor:
    """The share of the time in which the hands are well below their own mean speed."""
    speeds = _hand_speed(shown)
    return torch.exp(-2 * speeds / (speeds.mean(1, keepdim=True) + FLOOR)).mean(1)


@quality("More up and down", "More level movement", SHARE)
def verticality(shown: Performance) -> Tensor:
    travel = shown.wrists.diff(dim=1).abs().sum((1, 2))
    return travel[:, Y] / (travel.sum(1) + FLOOR)


@quality("Hands more in unison", "Hands more independent", CORRELATION)
def symmetry(shown: Performance) -> Tensor:
    left, right = shown.wrists.diff(dim=1).unbind(2)
    return correlation(left.flatten(1), (right * right.new_tensor([-1, 1, 1])).flatten(1))


@quality("Gestures that go higher", "Gestures that stay lower", replace(METRES, noticeable=0.025))
def peak_height(shown: Performance) -> Tensor:
    return shown.wrists[..., Y].amax(2).quantile(0.9, dim=1)
