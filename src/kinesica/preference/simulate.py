"""A simulated judge that answers a tuner's duels from a loss, which the tuner never sees."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.preference.duel import Answer, Tuner, opposite

Loss = Callable[[Tensor, int], float]
"""How bad a candidate is on a trial."""


class Arena(Protocol):
    """Some trials, and a simulated judge's loss on each."""

    trials: int

    def loss(self, candidate: Tensor, trial: int) -> float: ...


def mean_loss(arena: Arena, candidate: Tensor) -> float:
    """The loss over all of an arena's trials."""
    return fmean(arena.loss(candidate, trial) for trial in range(arena.trials))


@dataclass(frozen=True)
class Outcome:
    """One judged duel: the two losses, and the answer that the tuner was given."""

    trial: int
    first: float
    second: float
    answer: Answer


def verdict(first: float, second: float, flip: float, chance: random.Random) -> Answer:
    """The side with the lower loss or, with probability `flip`, the other."""
    answer: Answer = "first" if first < second else "second" if second < first else "tie"
    return opposite(answer) if chance.random() < flip else answer


def simulate_duels(
    tuner: Tuner, loss: Loss, duels: int, trials: int = 1, flip: float = 0.0, seed: int = 0
) -> Iterator[Outcome]:
    """Judge `duels` duels, each on a random trial, and reverse a share `flip` of the answers.

    A candidate that stays on for the same trial is not measured again.
    """
    if not 0 <= flip <= 0.5:
        raise InputError(f"the share of flipped answers must be between 0 and 0.5, not {flip}")
    chance = random.Random(seed)
    known: dict[tuple[Tensor, int], float] = {}  # tensors hash by identity
    for _ in range(duels):
        duel = tuner.ask(chance.randrange(trials))
        sides = (duel.first, duel.trial), (duel.second, duel.trial)
        known = {side: known[side] if side in known else loss(*side) for side in sides}
        first, second = (known[side] for side in sides)
        answer = verdict(first, second, flip, chance)
        tuner.tell(duel, answer)
        yield Outcome(duel.trial, first, second, answer)
