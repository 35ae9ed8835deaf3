"""Choosing a simulator's free parameters by a cheap metric."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError, unknown

Settings = TypeVar("Settings", bound=Any)
Search = Callable[[Callable[[Tensor], float], Tensor, int], Tensor]
"""Takes a loss of a vector, a vector to start from and a seed, and gives the best that it finds."""


def tune(
    settings: Settings,
    ranges: Mapping[str, Sequence[float]],
    loss: Callable[[Settings], float],
    search: Search,
    seed: int = 0,
) -> Settings:
    """The dataclass `settings`, with fields moved within their `ranges` to lower `loss`.

    The search sees logarithms, so a step is the same factor whatever a parameter's unit.
    """
    check_ranges(settings, ranges)
    low, high = torch.tensor(list(ranges.values()), dtype=torch.float64).T.log()

    def at(point: Tensor) -> Settings:
        # Folding the line at the bounds, unlike clipping it, leaves no plateau to get lost on.
        width = (high - low).clamp(min=1e-12)
        values = (high - ((point - low) % (2 * width) - width).abs()).exp()
        return replace(settings, **dict(zip(ranges, values.tolist(), strict=True)))

    start = torch.tensor([getattr(settings, name) for name in ranges], dtype=torch.float64).log()
    return at(search(lambda point: loss(at(point)), start, seed))


def check_ranges(settings: Any, ranges: Mapping[str, Sequence[float]]) -> None:
    """Refuse `ranges` unless each names a field of `settings` and holds its present value."""
    names = [field.name for field in fields(settings) if field.type in (float, "float")]
    if not ranges:
        raise ArgumentError("ranges", f"must name at least one of {', '.join(names)}.")
    for name, span in ranges.items():
        if name not in names:
            raise unknown("parameter", name, names)
        if np.shape(span) != (2,):
            raise ArgumentError("ranges", f"must give {name} as [low, high], not {span!r}.")
        real_number(span[0], f"The low end of {name}", above=0, most=getattr(settings, name))
        real_number(span[1], f"The high end of {name}", least=getattr(settings, name))
