"""A tuner that needs tens of answers, because it learns what the judge likes about the output."""

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn
from torch.special import entr

from kinesica.base.arguments import one_of
from kinesica.base.errors import InputError
from kinesica.preference.duel import ANSWERS, Answer, Duel, candidate_of, seeded_rng
from kinesica.preference.posterior import Posterior, Tastes

Describe = Callable[[Tensor, int], Tensor]
"""The qualities (n, qualities) that candidates (n, parameters) show on a trial."""

MOST_PARAMETERS = 256
PROBED_TRIALS = 8  # on which the controls' effect is measured
TASTES = 256  # drawn from the posterior for each decision
# A duel is chosen by evolution: in each round the best of the pairs have mutated children.
PAIRS, PARENTS, ROUNDS = 128, 8, 3
FIRST_MUTATION, LATER_MUTATION = 0.4, 0.15  # the share of the controls that are redrawn
DUEL_RADIUS = 1.5  # the furthest that a side may be from the untuned controls
DUEL_PENALTY = 0.002  # nats of information that a duel must gain for each unit of control moved
L1_PENALTY, L2_PENALTY = 0.04, 0.1  # on the move to the best candidate
SCEPTICISM = 3.0  # the prior log odds that the answers are coin flips
# As the log evidence for a taste grows from weak to strong, the furthest that any quality may move
# grows from timid to bold, in standard units. Coin flips rarely gather even weak evidence.
WEAK_EVIDENCE, STRONG_EVIDENCE = 2.0, 6.0
TIMID_CHANGE, BOLD_CHANGE = 0.06, 1.5


class RewardTuner:
    """Learn a taste over measured qualities, and move a few parameters toward it.

    The module's parameters must be controls for which ±1 is a strong but acceptable change. Their
    effect on the qualities is probed once; duels are planned and the best candidate is found with
    that linear response, and answers are explained by what the two sides really showed.

    Args:
        module: Holds the controls, at their untuned values. It is never changed.
        describe: Measures the qualities of the output.
        trials: How many there are to ask about.
        seed: Fixes the duels, given the answers.
    """

    def __init__(
        self, module: nn.Module, describe: Describe, trials: int, *, seed: int = 0
    ) -> None:
        self._start = candidate_of(module)
        if len(self._start) > MOST_PARAMETERS:
            raise InputError(
                f"The reward tuner moves at most {MOST_PARAMETERS} controls, and this module has "
                f"{len(self._start)} parameters: use DBGD."
            )
        self._describe = describe
        self._seed = seed
        self._untuned = cache(lambda trial: describe(self._start[None], trial)[0])
        probed = range(0, trials, math.ceil(trials / PROBED_TRIALS))
        response = torch.stack([self._response(trial) for trial in probed]).mean(0)
        untuned = torch.stack([self._untuned(trial) for trial in probed])
        scale = response.norm(dim=0)
        self._movable = scale > 1e-4  # the other qualities answer to no control, and are left out
        self._centre, self._scale = untuned.mean(0), scale
        self._slopes = (response / scale)[:, self._movable]  # (parameters, qualities)
        self._levels = self._standardise(untuned)
        self._posterior = Posterior(int(self._movable.sum()), seed)
        self._answers = 0
        self._decided = False

    @property
    def confidence(self) -> float:
        """The probability that the answers follow some taste, and are not coin flips."""
        return float(torch.tensor(self._posterior.log_evidence - SCEPTICISM).sigmoid())

    def ask(self, trial: int = 0) -> Duel:
        """The pair whose answer would say most, found by a few rounds of mutation."""
        tastes = self._posterior.sample(TASTES)
        level = self._standardise(self._untuned(trial))
        rng = seeded_rng(self._seed, self._answers, trial)
        pairs = self._mutate(torch.zeros(PAIRS, 2, len(self._start)), FIRST_MUTATION, rng)
        for _ in range(ROUNDS):
            parents = pairs[self._information(pairs, level, tastes).topk(PARENTS).indices]
            children = parents.repeat(PAIRS // PARENTS - 1, 1, 1)
            pairs = torch.cat([parents, self._mutate(children, LATER_MUTATION, rng)])
        first, second = self._start + pairs[self._information(pairs, level, tastes).argmax()]
        return Duel(first, second, trial)

    def tell(self, duel: Duel, answer: Answer) -> None:
        """Learn the `answer` to `duel` from the qualities that its sides showed."""
        one_of(answer, "answer", ANSWERS)
        shown = self._describe(torch.stack([duel.first, duel.second]), duel.trial)
        self._posterior.update(self._standardise(shown), answer)
        self._answers += 1
        self._decided |= answer != "tie"

    def best(self) -> Tensor:
        """The most promising move, shortened to what the evidence warrants."""
        if not self._decided:
            return self._start
        move = self._most_promising(self._posterior.sample(2 * TASTES))
        allowed = TIMID_CHANGE + (BOLD_CHANGE - TIMID_CHANGE) * self._boldness
        change = (move @ self._slopes).abs().max()
        return self._start + (move * (allowed / change).clamp(max=1))

    @property
    def _boldness(self) -> float:
        """From 0, for weak evidence of a taste, to 1 for strong evidence."""
        share = (self._posterior.log_evidence - WEAK_EVIDENCE) / (STRONG_EVIDENCE - WEAK_EVIDENCE)
        return min(max(share, 0), 1)

    def _response(self, trial: int) -> Tensor:
        """d qualities / d parameters by central differences, as (parameters, qualities)."""
        steps = 0.5 * torch.eye(len(self._start))
        up, down = self._describe(self._start + torch.cat([steps, -steps]), trial).chunk(2)
        return up - down

    def _standardise(self, qualities: Tensor) -> Tensor:
        return ((qualities - self._centre) / self._scale)[..., self._movable]

    def _mutate(self, pairs: Tensor, share: float, rng: torch.Generator) -> Tensor:
        """Redraw a share of the controls of `pairs` (n, 2, parameters), mostly as opposites."""
        count, _, parameters = pairs.shape
        chosen, active = torch.rand(2, count, 1, parameters, generator=rng)
        gap, middle = torch.randn(2, count, 1, parameters, generator=rng)
        # The sides lie either way of a shared middle, and three controls in ten return to zero.
        fresh = (0.25 * middle + 0.5 * torch.cat([gap, -gap], 1)).clamp(-1, 1) * (active < 0.7)
        mutated = torch.where(chosen < share, fresh, pairs)
        return mutated.flatten(0, 1).renorm(2, 0, DUEL_RADIUS).view_as(pairs)

    def _information(self, pairs: Tensor, level: Tensor, tastes: Tastes) -> Tensor:
        """The information in each pair's answer, less a penalty for leaving the untuned motion.

        I = H(E p) - E H(p), over the tastes and the chance that the judge has none.
        """
        chances = tastes.chances(*(level + pairs @ self._slopes).unbind(1))
        win, loss, tie = chances.mean(1)
        coin = torch.stack([(win + loss) / 2, (win + loss) / 2, tie])
        # The chance that the judge has a taste at all. It starts low, so that early duels test it.
        trust = 0.2 + 0.8 * self._boldness
        total = entr(coin.lerp(chances.mean(1), trust)).sum(0)
        noise = entr(coin).lerp(entr(chances).mean(1), trust).sum(0)
        return total - noise - DUEL_PENALTY * pairs.abs().sum((1, 2))

    def _most_promising(self, tastes: Tastes) -> Tensor:
        """Maximise a loss-averse expected gain by proximal gradient ascent.

        The L1 penalty leaves every control that the answers do not ask for exactly where it was.
        """
        before = tastes.utility(self._levels)
        strength = tastes.weight.sum(1, keepdim=True)
        move = torch.zeros(len(self._start))
        for step in torch.linspace(0.4, 0.05, 30).tolist():  # a falling step size
            with torch.enable_grad():
                move.requires_grad_()
                gain = (tastes.utility(self._levels + move @ self._slopes) - before) / strength
                (slope,) = torch.autograd.grad(-torch.exp(-gain).mean(), move)
            move = move.detach() + step * (slope - L2_PENALTY * move.detach())
            move = nn.functional.softshrink(move, step * L1_PENALTY).clamp(-1, 1)
        return move
