"""How a training is told its optimizer."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.optim import Optimizer

from kinesica.base.errors import ArgumentError

OptimizerFactory = Callable[[Iterable[Any]], Optimizer]
"""Makes an optimizer for some parameters, as `partial(torch.optim.Adam, lr=0.01)` does."""


def make_optimizer(factory: OptimizerFactory, parameters: Iterable[Any]) -> Optimizer:
    """`factory(parameters)`, with a bad setting refused in one line."""
    try:
        return factory(parameters)
    except (TypeError, ValueError) as error:
        raise ArgumentError("optimizer", f"cannot be built: {error}") from error


def describe_optimizer(factory: OptimizerFactory) -> str:
    """The class and the settings of the optimizers that `factory` makes."""
    return repr(make_optimizer(factory, [torch.zeros(1, 1)]))
