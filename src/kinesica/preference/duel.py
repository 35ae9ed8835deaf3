"""The ask/tell interface that every tuner shares.

A candidate is a flat vector of a module's parameters. A tuner proposes two candidates and is told
only which of them won, so a person, a metric or a callback can drive it.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Protocol, get_args

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from kinesica.base.errors import InputError

Answer = Literal["first", "second", "tie"]
SCORES: dict[Answer, float] = {"first": 1.0, "tie": 0.5, "second": 0.0}
"""What the first side earns from each answer."""


@dataclass(frozen=True, eq=False)
class Duel:
    """Two candidates (parameters,), to be compared on one trial, such as a clip of speech."""

    first: Tensor
    second: Tensor
    trial: int = 0


class Tuner(Protocol):
    def ask(self, trial: int = 0) -> Duel:
        """Propose a comparison on `trial`. It depends only on the seed and the answers so far."""

    def tell(self, duel: Duel, answer: Answer) -> None:
        """Learn who won."""

    def best(self) -> Tensor:
        """The candidate that the answers so far favour. The module itself is never changed."""


def check_answer(answer: object) -> None:
    """Refuse anything but the three answers."""
    if answer not in get_args(Answer):
        raise InputError(f"an answer is 'first', 'second' or 'tie', not {answer!r}")


def opposite(answer: Answer) -> Answer:
    """The same verdict with the sides exchanged."""
    if answer == "tie":
        return answer
    return "second" if answer == "first" else "first"


def seeded(*numbers: int) -> torch.Generator:
    """A source of random numbers that depends on all of `numbers`, and on nothing else."""
    return torch.Generator().manual_seed(random.Random(repr(numbers)).getrandbits(63))


def candidate_of(module: nn.Module) -> Tensor:
    """A copy of the module's parameters as one vector."""
    return parameters_to_vector(module.parameters()).detach()


def adopt(module: nn.Module, candidate: Tensor) -> None:
    """Copy `candidate` into the module's parameters."""
    parameters = list(module.parameters())
    pieces = candidate.split([parameter.numel() for parameter in parameters])
    with torch.no_grad():
        for parameter, piece in zip(parameters, pieces, strict=True):
            parameter.copy_(piece.view_as(parameter))


@contextmanager
def trying(module: nn.Module, candidate: Tensor) -> Iterator[None]:
    """Let the module run with `candidate` inside the block. Nothing is copied."""
    own = [parameter.data for parameter in module.parameters()]
    vector_to_parameters(candidate, module.parameters())
    try:
        yield
    finally:
        for parameter, data in zip(module.parameters(), own, strict=True):
            parameter.data = data
