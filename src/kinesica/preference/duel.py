"""The ask/tell interface that every tuner shares.

A candidate is a flat vector of a module's parameters. A tuner proposes two candidates and is told
only which of them won, so a person, a metric or a callback can drive it.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, get_args

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

Answer = Literal["first", "second", "tie"]
ANSWERS: tuple[Answer, ...] = get_args(Answer)
SCORES: dict[Answer, float] = {"first": 1.0, "tie": 0.5, "second": 0.0}
"""What the first side earns from each answer."""
Mark = tuple[int, float]
"""A moment that the judge disliked: the side, 0 or 1, and the seconds from its start."""


@dataclass(frozen=True, eq=False)
class Duel:
    """Two candidates (parameters,), to be compared on one trial, such as a clip of speech.

    Where the output is random, `takes` says which of its numbered draws each side shows.
    """

    first: Tensor
    second: Tensor
    trial: int = 0
    takes: tuple[int, ...] = (0, 0)


class Tuner(Protocol):
    """Proposes duels, and learns from their answers."""

    def ask(self, trial: int = 0) -> Duel:
        """Propose a comparison on `trial`. It depends only on the seed and the answers so far."""

    def tell(self, duel: Duel, answer: Answer, marks: Sequence[Mark] = ()) -> None:
        """Learn who won. A tuner that has no use for `marks` ignores them."""

    def best(self) -> Tensor:
        """The candidate that the answers so far favour. The module itself is never changed."""


def opposite(answer: Answer) -> Answer:
    """The same verdict with the sides exchanged."""
    if answer == "tie":
        return answer
    return "second" if answer == "first" else "first"


def seeded_rng(*numbers: int) -> torch.Generator:
    """A source of random numbers that depends on all of `numbers`, and on nothing else."""
    return torch.Generator().manual_seed(random.Random(repr(numbers)).getrandbits(63))


def candidate_of(module: nn.Module) -> Tensor:
    """A copy of the module's parameters as one vector."""
    return parameters_to_vector(module.parameters()).detach()


def adopt(module: nn.Module, candidate: Tensor) -> None:
    """Copy `candidate`, a vector such as a tuner's `best()`, into the parameters of `module`."""
    parameters = list(module.parameters())
    pieces = candidate.split([parameter.numel() for parameter in parameters])
    with torch.no_grad():
        for parameter, piece in zip(parameters, pieces, strict=True):
            parameter.copy_(piece.view_as(parameter))
