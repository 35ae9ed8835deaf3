"""Checks of arguments. Each returns the value, or refuses it under its Python name."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

from kinesica.base.errors import ArgumentError

Choice = TypeVar("Choice")

LARGEST_SEED = 2**32 - 1  # NumPy's global generator takes no more


def whole_number(value: object, name: str, least: int = 1, most: float = math.inf) -> int:
    """`value`, if it is a whole number from `least` to `most`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"from {least} up" if most == math.inf else f"from {least} to {most}"
        raise ArgumentError(name, f"must be a whole number {span}, not {value!r}.")
    return int(value)


def real_number(
    value: object,
    name: str,
    *,
    above: float = -math.inf,
    least: float = -math.inf,
    most: float = math.inf,
    below: float = math.inf,
) -> float:
    """`value`, if it is finite and within the bounds. `least` and `most` are inclusive."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (above < number < below and least <= number <= most):
        bounds = {"above": above, "of at least": least, "up to": most, "below": below}
        span = " and".join(f" {word} {b:g}" for word, b in bounds.items() if math.isfinite(b))
        raise ArgumentError(name, f"must be a number{span}, not {value!r}.")
    return number


def random_seed(value: object, name: str = "seed") -> int:
    """`value`, if it can seed every random number generator that kinesica uses."""
    return whole_number(value, name, least=0, most=LARGEST_SEED)


def flag(value: object, name: str) -> bool:
    """`value`, if it is true or false. Text such as "no" would otherwise count as true."""
    if value not in (True, False):
        raise ArgumentError(name, f"must be true or false, not {value!r}.")
    return bool(value)


def one_of(value: Choice, name: str, choices: Collection[Choice]) -> Choice:
    """`value`, if it is among `choices`."""
    if value not in list(choices):
        raise ArgumentError(name, f"must be one of {', '.join(map(str, choices))}, not {value!r}.")
    return value
