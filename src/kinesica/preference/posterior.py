"""What a judge's answers say about its taste: a Bayesian Bradley-Terry model, held as particles.

A taste cares about a few of the measured qualities φ, and has an ideal level m for each:

    u(φ) = -Σ_k w_k |φ_k - m_k|          P(first wins) = ε + (1 - 2ε) σ(u(first) - u(second))

An ideal out of reach means "more is better", or less. ε is the share of answers given in error.
Qualities are standardised: 0 is the untuned level and 1 is a clearly visible change.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.special import ndtri

PARTICLES = 4096
SWEEPS = 12
ERROR_RATE = 0.1
TERM_CHANCES = torch.tensor([1.0, 0.4, 0.25, 0.15])  # that a taste has a first term, a second...
OPEN_ENDED = 0.7  # the share of terms without an ideal in reach
OUT_OF_REACH = 20.0


@dataclass(frozen=True)
class Tastes:
    """Some tastes, as tensors (tastes, terms). A term that is not in use has no weight."""

    quality: Tensor
    weight: Tensor
    ideal: Tensor

    @classmethod
    def from_uniform(cls, draws: Tensor, qualities: int) -> "Tastes":
        """The prior, as a map from uniform `draws` (tastes, terms, 4)."""
        which, used, strength, level = draws.clamp(1e-6, 1 - 1e-6).unbind(-1)
        weight = (used < TERM_CHANCES) * 6 * torch.exp(0.8 * ndtri(strength))
        inner = (level - OPEN_ENDED / 2) / (1 - OPEN_ENDED)
        ideal = (1.2 * ndtri(inner.clamp(0, 1))).clamp(-OUT_OF_REACH, OUT_OF_REACH)
        return cls((which * qualities).long(), weight, ideal)

    def utility(self, qualities: Tensor) -> Tensor:
        """How much each taste likes each row of `qualities` (n, qualities), as (tastes, n)."""
        distance = (qualities.T[self.quality] - self.ideal[..., None]).abs()
        return -(self.weight[..., None] * distance).sum(1)

    def win_chance(self, first: Tensor, second: Tensor) -> Tensor:
        """P(first wins) for pairs of rows (n, qualities), as (tastes, n)."""
        margin = self.utility(first) - self.utility(second)
        return ERROR_RATE + (1 - 2 * ERROR_RATE) * torch.sigmoid(margin)


class Posterior:
    """Sequential Monte Carlo over tastes. The same seed and answers give the same particles."""

    def __init__(self, qualities: int, seed: int = 0) -> None:
        self.qualities = qualities
        self.log_evidence = 0.0
        """log P(the answers | some taste) - log P(the answers | coin flips)."""
        self._random = torch.Generator().manual_seed(seed)
        self._draws = self._uniform(PARTICLES, len(TERM_CHANCES), 4)
        self._log_weights = torch.full((PARTICLES,), -math.log(PARTICLES))
        self._duels = torch.empty(0, 2, qualities)
        self._scores = torch.empty(0)

    def update(self, qualities: Tensor, score: float) -> None:
        """Learn from a duel's `qualities` (2, qualities). The first side scored 1, ½ or 0."""
        self._duels = torch.cat([self._duels, qualities[None]])
        self._scores = torch.cat([self._scores, torch.tensor([score])])
        joint = self._log_weights + self._log_likelihood(self._draws, slice(-1, None))
        predicted = joint.logsumexp(0)
        self.log_evidence += float(predicted) - math.log(0.5)
        self._log_weights = joint - predicted
        effective_particles = 1 / (2 * self._log_weights).exp().sum()
        if effective_particles < PARTICLES / 2:
            self._rejuvenate()

    def sample(self, count: int) -> Tastes:
        """`count` equally likely tastes."""
        return Tastes.from_uniform(self._draws[self._resample(count)], self.qualities)

    def _resample(self, count: int) -> Tensor:
        marks = (torch.arange(count) + 0.5) / count
        return torch.searchsorted(self._log_weights.exp().cumsum(0), marks)

    def _rejuvenate(self) -> None:
        """Resample, then Metropolis sweeps that redraw parts of each taste from the prior."""
        draws = self._draws[self._resample(PARTICLES)]
        fit = self._log_likelihood(draws, slice(None))
        for _ in range(SWEEPS):
            terms = self._uniform(*draws.shape[:2], 1) < 0.4
            redrawn = terms & (self._uniform(*draws.shape) < 0.6)
            proposal = torch.where(redrawn, self._uniform(*draws.shape), draws)
            proposed_fit = self._log_likelihood(proposal, slice(None))
            accepted = self._uniform(PARTICLES).log() < proposed_fit - fit
            draws = torch.where(accepted[:, None, None], proposal, draws)
            fit = torch.where(accepted, proposed_fit, fit)
        self._draws = draws
        self._log_weights = torch.full_like(fit, -math.log(PARTICLES))

    def _log_likelihood(self, draws: Tensor, duels: slice) -> Tensor:
        chance = Tastes.from_uniform(draws, self.qualities).win_chance(
            *self._duels[duels].unbind(1)
        )
        scores = self._scores[duels]
        return chance.log() @ scores + (1 - chance).log() @ (1 - scores)

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._random)
