"""Dueling Bandit Gradient Descent (Yue and Joachims, 2009)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from kinesica.base.arguments import flag, one_of, real_number, whole_number
from kinesica.preference.duel import ANSWERS, Answer, Duel, Mark, candidate_of, seeded_rng

# Rechenberg's success rule: a win lengthens the steps by `GROWTH`, and a loss shortens them by as
# much as keeps them level when challengers win `WIN_RATE` of the duels.
GROWTH, WIN_RATE = 1.15, 0.25
LEAST_SCALE = 0.1  # on a ridge few challengers win at any length, and the steps would vanish


class DBGD:
    """Step toward a random challenger whenever it beats the incumbent.

        u ~ uniform on the unit sphere;  if θ + δu beats θ:  θ ← θ + γu

    The incumbent is always a duel's first candidate.

    Args:
        module: Its parameters are the first incumbent, θ. It is never changed.
        explore: δ, the distance from the incumbent to each challenger.
        exploit: γ, the step that a win earns.
        adapt: Whether both steps shrink, up to tenfold, while challengers seldom win, and grow back
            while they often do. A fixed step stalls once it is too long for what is left to gain.
        seed: Fixes the challengers' directions.
    """

    def __init__(
        self,
        module: nn.Module,
        explore: float,
        exploit: float,
        *,
        adapt: bool = False,
        seed: int = 0,
    ) -> None:
        self.explore = real_number(explore, "explore", above=0)
        self.exploit = real_number(exploit, "exploit", above=0)
        self._adapt = flag(adapt, "adapt")
        self._scale = 1.0  # of both steps
        self._incumbent = candidate_of(module)
        self._seed = whole_number(seed, "seed", least=0)
        self._answers = 0

    def ask(self, trial: int = 0) -> Duel:
        """The incumbent against a new challenger, to be compared on `trial`."""
        incumbent, rng = self._incumbent, seeded_rng(self._seed, self._answers, trial)
        # Drawn on the CPU, to be the same on every device.
        u = torch.randn(incumbent.shape, dtype=incumbent.dtype, generator=rng).to(incumbent.device)
        challenger = incumbent.add(u.div_(u.norm()), alpha=self._scale * self.explore)
        return Duel(incumbent, challenger, trial)

    def tell(self, duel: Duel, answer: Answer, marks: Sequence[Mark] = ()) -> None:
        """Learn the `answer` to `duel`: "first", "second" or "tie". Marks teach it nothing."""
        one_of(answer, "answer", ANSWERS)
        self._answers += 1
        if self._adapt and answer != "tie":
            power = 1 if answer == "second" else -WIN_RATE / (1 - WIN_RATE)
            self._scale = min(max(self._scale * GROWTH**power, LEAST_SCALE), 1)
        if answer != "second":
            return
        if self.exploit == self.explore and duel.first is self._incumbent:
            # The very same tensor, so that a caller can reuse the loss that it measured for it.
            self._incumbent = duel.second
        else:
            step = (duel.second - duel.first) * (self.exploit / self.explore)
            self._incumbent = self._incumbent + step

    def best(self) -> Tensor:
        """The incumbent."""
        return self._incumbent
