"""What a judge's answers say about its taste: a Bayesian Bradley-Terry model, held as particles.

A taste cares about a few of the measured qualities φ, and has an ideal level m for each:

    u(φ) = -Σ_k w_k |φ_k - m_k|          P(first wins) = σ((u(first) - u(second) - θ) / s)

An ideal out of reach means "more is better", or less. A margin within the indifference θ tends to
be called a tie (Rao and Kupper's model), and some answers are lapses that follow no taste. The
noise s stands for all that the qualities miss, so it grows with how much the sides differ.
Qualities are standardised: 0 is the untuned level and 1 is a clearly visible change.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.special import ndtri

from kinesica.preference.duel import ANSWERS, Answer

PARTICLES = 4096
SWEEPS = 8  # of Metropolis moves, after each resampling
REDRAWN_TERMS, REDRAWN_PARTS = 0.4, 0.6  # a move redraws these shares of terms, and of their parts
BLOCK = 1 << 16  # likelihoods of a particle and a vote that are computed at a time
LAPSES = torch.tensor([0.08, 0.08, 0.02])  # the chance of each answer being given at random
TERM_CHANCES = torch.tensor([1.0, 0.4, 0.2])  # that a taste has a first term, a second...
OPEN_ENDED = 0.6  # the share of terms without an ideal in reach
OUT_OF_REACH = 20.0  # the ideal level that stands for "more is better"
IDEAL_STD = 0.7  # of the ideals that are in reach
LOG_WEIGHT_STD = 0.5  # of a taste's terms, whose weights are then scaled to unit length
SHARPEST, BLURRIEST = 0.05, 0.6  # the noise for each unit of RMS difference between the sides
LEAST_DIFFERENCE = 0.3  # added to that in quadrature, since nobody sees the slightest ones
MOST_LUCK = 1.0  # the noise that is added if the sides show different takes


@dataclass(frozen=True)
class Tastes:
    """Some tastes, as tensors (tastes, terms). A term that is not in use has no weight."""

    quality: Tensor
    weight: Tensor
    ideal: Tensor
    indifference: Tensor  # θ, (tastes,)
    blur: Tensor  # the noise for each unit of difference between the sides, (tastes,)
    luck: Tensor  # the noise that different takes add, (tastes,)

    @classmethod
    def from_uniform(cls, draws: Tensor, qualities: int) -> "Tastes":
        """The prior, as a map from uniform `draws` (tastes, terms, 5)."""
        which, used, strength, level, tolerance = draws.clamp(1e-6, 1 - 1e-6).unbind(-1)
        weight = (used < TERM_CHANCES) * torch.exp(LOG_WEIGHT_STD * ndtri(strength))
        weight = weight / weight.norm(dim=1, keepdim=True)
        # A level near 0 or 1 falls outside `inner`, where ndtri is infinite: less, or more.
        inner = (level - OPEN_ENDED / 2) / (1 - OPEN_ENDED)
        ideal = (IDEAL_STD * ndtri(inner.clamp(0, 1))).clamp(-OUT_OF_REACH, OUT_OF_REACH)
        # Half of all judges never call a tie on purpose.
        indifference = (tolerance[:, 0] - 0.5).clamp(min=0) * 2
        blur = SHARPEST * (BLURRIEST / SHARPEST) ** tolerance[:, 1]
        return cls(
            (which * qualities).long(),
            weight,
            ideal,
            indifference,
            blur,
            MOST_LUCK * tolerance[:, 2] ** 2,
        )

    def utility(self, qualities: Tensor) -> Tensor:
        """How much each taste likes each row of `qualities` (n, qualities), as (tastes, n)."""
        chosen = nn.functional.embedding(self.quality, qualities.T.contiguous())
        return -(self.weight[:, None] @ (chosen - self.ideal[..., None]).abs())[:, 0]

    def chances(self, duels: Tensor, retaken: Tensor) -> Tensor:
        """P(each of `ANSWERS`), as (3, tastes, n).

        Args:
            duels: The qualities that the sides show, (n, 2, qualities).
            retaken: Whether they show different takes, (n,).
        """
        first, second = duels.unbind(1)
        margin = self.utility(first) - self.utility(second)
        difference = ((first - second).square().mean(1) + LEAST_DIFFERENCE**2).sqrt()
        noise = self.blur[:, None] * difference + self.luck[:, None] * retaken
        margins = torch.stack([margin, -margin]) - self.indifference[:, None]
        win, loss = torch.sigmoid(margins / noise)
        meant = torch.stack([win, loss, 1 - win - loss])
        return LAPSES[:, None, None] + (1 - LAPSES.sum()) * meant


class Posterior:
    """Sequential Monte Carlo over tastes. The same seed and answers give the same particles."""

    def __init__(self, qualities: int, seed: int = 0) -> None:
        self.qualities = qualities
        self.log_evidence = 0.0
        """log P(the winners | some taste) - log P(the winners | coin flips)."""
        self._rng = torch.Generator().manual_seed(seed)
        self._draws = self._uniform(PARTICLES, len(TERM_CHANCES), 5)
        self._weights = torch.full((PARTICLES,), 1 / PARTICLES)
        self._duels = torch.empty(0, 2, qualities)
        self._answers = torch.empty(0, dtype=torch.long)
        self._retaken = torch.empty(0)

    def update(self, qualities: Tensor, answer: Answer, retaken: bool = False) -> Tensor:
        """Learn from the answer to a duel whose sides showed `qualities` (2, qualities).

        Returns:
            The chances of `ANSWERS` as they were foreseen.
        """
        index = ANSWERS.index(answer)
        self._duels = torch.cat([self._duels, qualities[None]])
        self._answers = torch.cat([self._answers, torch.tensor([index])])
        self._retaken = torch.cat([self._retaken, torch.tensor([float(retaken)])])
        chances = self._tastes(self._draws).chances(self._duels[-1:], self._retaken[-1:])[..., 0]
        predicted = chances @ self._weights
        if answer != "tie":
            self.log_evidence += math.log(2 * predicted[index] / predicted[:2].sum())
        self._weights = self._weights * chances[index] / predicted[index]
        effective_particles = 1 / self._weights.square().sum()
        if effective_particles < PARTICLES / 4:
            self._rejuvenate()
        return predicted

    def sample(self, count: int) -> Tastes:
        """`count` equally likely tastes."""
        return self._tastes(self._draws[self._resample(count)])

    def _resample(self, count: int) -> Tensor:
        quantiles = (torch.arange(count) + 0.5) / count
        return torch.searchsorted(self._weights.cumsum(0), quantiles).clamp(max=PARTICLES - 1)

    def _rejuvenate(self) -> None:
        """Resample, then Metropolis sweeps that redraw parts of each taste from the prior."""
        draws = self._draws[self._resample(PARTICLES)]
        fit = self._log_likelihood(draws)
        for _ in range(SWEEPS):
            terms = self._uniform(*draws.shape[:2], 1) < REDRAWN_TERMS
            redrawn = terms & (self._uniform(*draws.shape) < REDRAWN_PARTS)
            proposal = torch.where(redrawn, self._uniform(*draws.shape), draws)
            proposed_fit = self._log_likelihood(proposal)
            accepted = self._uniform(PARTICLES).log() < proposed_fit - fit
            draws = torch.where(accepted[:, None, None], proposal, draws)
            fit = torch.where(accepted, proposed_fit, fit)
        self._draws = draws
        self._weights = torch.full_like(fit, 1 / PARTICLES)

    def _log_likelihood(self, draws: Tensor) -> Tensor:
        sums = []
        for block in draws.split(BLOCK // len(self._answers) + 1):
            chances = self._tastes(block).chances(self._duels, self._retaken)
            sums.append(chances.gather(0, self._answers.expand(1, len(block), -1))[0].log().sum(1))
        return torch.cat(sums)

    def _tastes(self, draws: Tensor) -> Tastes:
        return Tastes.from_uniform(draws, self.qualities)

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._rng)
