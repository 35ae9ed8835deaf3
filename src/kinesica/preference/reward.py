"""A tuner that needs tens of answers, because it learns what the judge likes about the output."""

from collections.abc import Sequence

import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.special import entr

from kinesica.base.arguments import one_of
from kinesica.base.errors import InputError
from kinesica.preference.aversion import DECIDED, DECISIVE, Aversion, Items, Stakes
from kinesica.preference.duel import ANSWERS, Answer, Duel, Mark, candidate_of, seeded_rng
from kinesica.preference.pairs import Pairs, evolve
from kinesica.preference.posterior import Posterior, Tastes
from kinesica.preference.response import Describe, Response, effect

MOST_CONTROLS = 256
TASTES = 256  # drawn from the posterior for each decision
NO_STAKES = Stakes(torch.zeros(1, 1), torch.zeros(1, 1), torch.zeros(1))

# Choosing a duel. Its worth is the information in its answer, in nats, with these adjustments.
MOVE_PENALTY = 0.002  # for each unit of control that it moves
KNOWN_PENALTY = 0.1  # for showing a known dislike, which would decide it and teach nothing
MARK_WORTH = 0.5  # the share of the doubt about a dislike on screen that a mark would remove
# Until the log evidence for a taste nears TRUSTED_EVIDENCE, duels are planned as if the judge
# probably had none. That favours clear contrasts, which tell a taste from coin flips, over close
# calls, which refine a taste but add no evidence that there is one.
LEAST_TRUST, TRUSTED_EVIDENCE = 0.2, 5.5
FINE_EVERY = 3  # one duel in so many may be a close call as soon as the evidence is above 0

# Choosing the best candidate.
FURTHEST = 2.0  # that a control is taken from 0, however often a tuned module is tuned again
SCEPTICISM = 1.0  # the prior log odds that the answers are coin flips
# Controls compound, so together they may move a quality only as far as the strongest can alone, or
# by LEAST_REACH if that is more. The share TIMIDITY of this is allowed at first, and all of it once
# the log evidence for a taste reaches STRONG_EVIDENCE. Coin flips drive the evidence below 0.
LEAST_REACH, TIMIDITY, STRONG_EVIDENCE = 0.8, 0.04, 2.0
# Utility is counted in spreads: its standard deviation over the untuned trials, plus LEAST_SPREAD
# so that a gain is large enough to see.
LEAST_SPREAD = 0.15
SHARPNESS = 1.2  # the log odds of a win, for each spread that is gained
L1_PENALTY, L2_PENALTY = 0.01, 0.15  # on the move of the controls
FAVOUR, MOST_FAVOUR = 1.2, 2.0  # an item's weight for each spread, and the limit of that weight
AVOIDANCE, SUSPICION = 10.0, 0.15  # an item loses AVOIDANCE * (P(disliked) - SUSPICION) of weight


class RewardTuner:
    """Learn a taste over measured qualities, and move a few parameters toward it.

    The module's parameters must be controls for which ±1 is a strong but acceptable change, and
    then the weights of any `items`. Duels are planned and the best candidate is found with the
    controls' probed `Response`, and answers are explained by what the two sides really showed.

    Args:
        module: Holds the parameters, at their untuned values. It is never changed.
        describe: Measures the qualities of the output.
        trials: How many there are to ask about.
        items: What the output is chosen from, if anything. Without them every take is 0.
        seed: Fixes the duels, given the answers.
    """

    def __init__(
        self,
        module: nn.Module,
        describe: Describe,
        trials: int,
        *,
        items: Items | None = None,
        seed: int = 0,
    ) -> None:
        self._start = candidate_of(module)
        self._controls = len(self._start) - (len(items.alike) if items else 0)
        if self._controls > MOST_CONTROLS:
            raise InputError(
                f"The reward tuner moves at most {MOST_CONTROLS} controls, and this module has "
                f"{self._controls} parameters: use DBGD."
            )
        self._untuned = self._start[: self._controls]
        self._response = Response(describe, self._untuned, trials)
        self._posterior = Posterior(self._response.levels.shape[1], seed)
        self._aversion = Aversion(items) if items else None
        self._takes = items.takes if items else 1
        self._seed = seed
        self._answers: list[Answer] = []
        self._best: Tensor | None = self._start

    @property
    def confidence(self) -> float:
        """The probability that the answers follow some taste, and are not coin flips."""
        return float(expit(self._posterior.log_evidence - SCEPTICISM))

    @property
    def has_dislikes(self) -> bool:
        """Whether some item is more likely disliked than not."""
        return self._aversion is not None and bool(self._aversion.disliked().max() > 0.5)

    def prepare(self, trial: int) -> None:
        """Do the part of `ask(trial)` that no answer changes, which is most of its time."""
        self._untuned_levels(trial)

    def ask(self, trial: int = 0) -> Duel:
        """The pair whose answer would say most."""
        tastes, levels = self._posterior.sample(TASTES), self._untuned_levels(trial)
        slopes = self._response.slopes(levels)
        stakes = self._aversion.stakes(trial) if self._aversion else NO_STAKES
        marking = self._aversion is not None and self._aversion.marks > 0

        fine = len(self._answers) % FINE_EVERY == 0
        trust = max(self._trust, fine * self._boldness)

        def worth(pairs: Pairs) -> Tensor:
            shown = levels[pairs.takes] + effect(pairs.moves, slopes[pairs.takes])
            first, second = pairs.takes.T
            chances = tastes.chances(shown, first != second)
            decisive = DECISIVE * stakes.second_only[pairs.takes.T, pairs.takes.T.flip(0)]
            seen = stakes.either[first, second]
            return (
                self._information(chances, decisive, trust)
                + marking * MARK_WORTH * (entr(seen) + entr((1 - seen).relu()))
                - KNOWN_PENALTY * stakes.settled[pairs.takes].sum(1)
                - MOVE_PENALTY * pairs.moves.abs().sum((1, 2))
            )

        rng = seeded_rng(self._seed, len(self._answers), trial)
        moves, takes = evolve(worth, self._controls, self._takes, rng)
        first, second = self._moved(moves)
        duel = Duel(first, second, trial, tuple(takes.tolist()))
        self._shown(duel)  # is cheapest now, while the output is at hand, and is kept for `tell`
        return duel

    def tell(self, duel: Duel, answer: Answer, marks: Sequence[Mark] = ()) -> None:
        """Learn from the `answer` to `duel`, and the `marks` on moments that the judge disliked."""
        one_of(answer, "answer", ANSWERS)
        coin, trust = self._coin, self._trust
        foreseen = self._posterior.update(self._shown(duel), answer, duel.takes[0] != duel.takes[1])
        if self._aversion:
            self._aversion.update(duel, answer, coin.lerp(foreseen, trust), marks)
        self._answers.append(answer)
        self._best = None

    def best(self) -> Tensor:
        """The most promising candidate, as far from the untuned one as the evidence warrants."""
        if self._best is None:
            self._best = self._decide()
        return self._best

    def _untuned_levels(self, trial: int) -> Tensor:
        return self._response.measure(self._untuned, trial, range(self._takes))

    def _shown(self, duel: Duel) -> Tensor:
        """The qualities (2, qualities) of the duel's sides."""
        controls = duel.first[: self._controls], duel.second[: self._controls]
        sides = zip(controls, duel.takes, strict=True)
        return torch.cat([self._response.measure(side, duel.trial, [take]) for side, take in sides])

    def _decide(self) -> Tensor:
        tastes = self._posterior.sample(2 * TASTES)
        slopes = self._response.slopes(self._response.levels)
        move = torch.zeros(self._controls)
        if set(self._answers) != {"tie"}:
            move = self._most_promising(tastes, slopes)
            reach = slopes.mean(0).abs().amax(0).clamp(min=LEAST_REACH)
            allowed = (TIMIDITY + (1 - TIMIDITY) * self._boldness) * reach
            move *= (allowed / effect(move, slopes).mean(0).abs()).min().clamp(max=1)
        down, up = -FURTHEST - self._untuned, FURTHEST - self._untuned
        move = move.clamp(down.clamp(max=0), up.clamp(min=0))
        best = self._moved(move)
        if self._aversion:
            favour = self._favour(self._aversion.items, tastes, effect(move, slopes).mean(0))
            suspicion = (self._aversion.disliked() - SUSPICION).relu()
            best[self._controls :] += self._boldness * favour - AVOIDANCE * suspicion
        return best

    def _favour(self, items: Items, tastes: Tastes, level: Tensor) -> Tensor:
        """A weight for how well each item suits the `tastes`, once the mean is moved to `level`."""
        offsets = self._response.in_units(items.qualities - items.qualities.mean(0))
        liked = tastes.utility(level + offsets)
        liked = liked - liked.mean(1, keepdim=True)
        liked /= _spread(tastes.utility(self._response.levels))
        return (FAVOUR * liked.mean(0)).clamp(-MOST_FAVOUR, MOST_FAVOUR)

    def _moved(self, moves: Tensor) -> Tensor:
        return self._start + pad(moves, (0, len(self._start) - self._controls))

    @property
    def _boldness(self) -> float:
        """From 0, without evidence of a taste, to 1 for strong evidence."""
        return min(max(self._posterior.log_evidence / STRONG_EVIDENCE, 0), 1)

    @property
    def _trust(self) -> float:
        """The chance that the judge has a taste, as duels are planned."""
        odds = self._posterior.log_evidence - TRUSTED_EVIDENCE
        return LEAST_TRUST + (1 - LEAST_TRUST) * float(expit(odds))

    @property
    def _coin(self) -> Tensor:
        """The chances of `ANSWERS` from a judge without a taste, who ties as often as this one."""
        tie = (self._answers.count("tie") + 0.2) / (len(self._answers) + 2)
        return torch.tensor([(1 - tie) / 2, (1 - tie) / 2, tie])

    def _information(self, chances: Tensor, decisive: Tensor, trust: float) -> Tensor:
        """The information in each pair's answer: I = H(E p) - E H(p).

        Args:
            chances: Of the answers under each taste, (3, tastes, pairs).
            decisive: The chance that a dislike decides for either side instead, (2, pairs).
            trust: The chance that the judge has a taste at all.
        """
        coin, rest = self._coin[:, None], 1 - decisive.sum(0)
        expected = rest * coin.lerp(chances.mean(1), trust) + DECIDED.T @ decisive
        noise = rest * entr(coin).lerp(entr(chances).mean(1), trust) + entr(DECIDED.T) @ decisive
        return (entr(expected) - noise).sum(0)

    def _most_promising(self, tastes: Tastes, slopes: Tensor) -> Tensor:
        """Maximise the log chance of beating an untuned take, by proximal gradient ascent.

        The log makes overshooting an ideal costly. The L1 penalty leaves every control that the
        answers do not ask for exactly where it was.
        """
        levels = self._response.levels
        before = tastes.utility(levels)
        usual, spread = before.mean(1, keepdim=True), _spread(before)
        move = torch.zeros(self._controls)
        for step in torch.linspace(1.0, 0.1, 30).tolist():  # a falling step size
            with torch.enable_grad():
                move.requires_grad_()
                after = tastes.utility(levels + effect(move, slopes))
                (slope,) = torch.autograd.grad(
                    nn.functional.logsigmoid(SHARPNESS * (after - usual) / spread).mean(), move
                )
            move = move.detach() + step * (slope - L2_PENALTY * move.detach())
            move = nn.functional.softshrink(move, step * L1_PENALTY).clamp(-1, 1)
        return move


def _spread(utilities: Tensor) -> Tensor:
    return utilities.std(1, correction=0, keepdim=True) + LEAST_SPREAD
