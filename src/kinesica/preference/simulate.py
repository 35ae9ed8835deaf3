"""A simulated judge that answers a tuner's duels from a loss, which the tuner never sees."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from torch import Tensor, nn

from kinesica.base.arguments import real_number
from kinesica.preference.duel import Answer, Tuner, opposite

Loss = Callable[[Tensor, int, int], float]
"""How bad a candidate is in one take of a trial."""


class Objective(Protocol):
    """A simulated judge's loss on each of some trials, for candidate parameters of `module`."""

    module: nn.Module
    trials: int

    def loss(self, candidate: Tensor, trial: int, take: int) -> float: ...


def mean_loss(objective: Objective, candidate: Tensor) -> float:
    """The loss over all of an objective's trials."""
    return fmean(objective.loss(candidate, trial, 0) for trial in range(objective.trials))


@dataclass(frozen=True)
class JudgedDuel:
    """The two sides' losses, and the answer that the tuner was given."""

    trial: int
    first: float
    second: float
    answer: Answer


def verdict(first: float, second: float, flip: float, rng: random.Random) -> Answer:
    """The side with the lower loss or, with probability `flip`, the other."""
    answer: Answer = "first" if first < second else "second" if second < first else "tie"
    return opposite(answer) if rng.random() < flip else answer


def simulate_duels(
    tuner: Tuner, loss: Loss, duels: int, trials: int = 1, flip: float = 0.0, seed: int = 0
) -> Iterator[JudgedDuel]:
    """Judge `duels` duels, each on a random trial, and reverse a share `flip` of the answers.

    A candidate that stays on for the same trial is not measured again.
    """
    real_number(flip, "flip", least=0, most=0.5)
    rng = random.Random(seed)
    known: dict[tuple[Tensor, int, int], float] = {}  # tensors hash by identity
    for _ in range(duels):
        duel = tuner.ask(rng.randrange(trials))
        sides = (duel.first, duel.trial, duel.takes[0]), (duel.second, duel.trial, duel.takes[1])
        known = {side: known[side] if side in known else loss(*side) for side in sides}
        first, second = (known[side] for side in sides)
        answer = verdict(first, second, flip, rng)
        tuner.tell(duel, answer)
        yield JudgedDuel(duel.trial, first, second, answer)
