"""Dueling Bandit Gradient Descent (Yue and Joachims, 2009)."""

import torch
from torch import Tensor, nn

from kinesica.base.errors import InputError
from kinesica.preference.duel import Answer, Duel, candidate_of, check_answer, seeded


class DBGD:
    """Step toward a random challenger whenever it beats the incumbent.

        u ~ uniform on the unit sphere;  if θ + δu beats θ:  θ ← θ + γu

    `explore` is δ and `exploit` is γ. The incumbent is always a duel's first candidate.
    """

    def __init__(self, module: nn.Module, explore: float, exploit: float, seed: int = 0) -> None:
        if not (explore > 0 and exploit > 0):
            raise InputError(f"DBGD's steps must be positive, not {explore} and {exploit}")
        self.explore = explore
        self.exploit = exploit
        self._incumbent = candidate_of(module)
        self._seed = seed
        self._answers = 0

    def ask(self, trial: int = 0) -> Duel:
        way = direction(self._incumbent, seeded(self._seed, self._answers, trial))
        return Duel(self._incumbent, self._incumbent.add(way, alpha=self.explore), trial)

    def tell(self, duel: Duel, answer: Answer) -> None:
        check_answer(answer)
        self._answers += 1
        if answer != "second":
            return
        if self.exploit == self.explore and duel.first is self._incumbent:
            # The winner itself, so that what is known about it need not be measured again.
            self._incumbent = duel.second
        else:
            step = (duel.second - duel.first) * (self.exploit / self.explore)
            self._incumbent = self._incumbent + step

    def best(self) -> Tensor:
        return self._incumbent


def direction(like: Tensor, random: torch.Generator) -> Tensor:
    """A uniformly random unit vector. It is drawn on the CPU, to be the same on every device."""
    draw = torch.randn(like.shape, dtype=like.dtype, generator=random).to(like.device)
    return draw.div_(draw.norm())
