"""Which of an output's recurring items, such as gestures, a judge dislikes.

A hypothesis is a set of items that is disliked: one item, with some of those that look most like
it. There are few enough hypotheses to compute the posterior over all of them. A set is suspected
when the side that showed it lost unexpectedly, and when marks fell just after it more often than
its time on screen explains.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from scipy.special import softmax
from torch import Tensor

from kinesica.preference.duel import ANSWERS, Answer, Duel, Mark

SIZES = np.array([0.5, 1, 2, 3])  # of the sets of like items that may be disliked, in families
SIZE_CHANCES = np.array([0.08, 0.52, 0.25, 0.15])
PRIOR, MOST_DISLIKES = 0.3, 4  # the chance of a dislike, and of each further one
CERTAIN = 0.9  # the chance from which a dislike is settled, and is no longer put to the judge
GLIMPSE = 0.3  # seconds for which an item must be seen to count
DECISIVE = 0.9  # the share of duels with a disliked item on one side only that it decides
DECIDED = torch.tensor([[0.88, 0.1, 0.02], [0.1, 0.88, 0.02]])  # the answers then, for either side
AIMED = np.array([0.25, 0.6, 0.85])  # shares of the marks that one dislike may account for
REACTION, REACTION_STD = 0.35, 0.3  # seconds by which a mark is late


class Items(Protocol):
    """What a model chooses among. Their weights are the last of a candidate's parameters.

    Attributes:
        qualities: Of an example of each, (items, qualities).
        alike: For each, itself and then the items that are most like it, (items, about 12).
        family: How many items are usually variants of one another, such as left and right.
        fps: Frames a second.
        takes: How many of each trial a duel may choose from.
    """

    qualities: Tensor
    alike: Tensor
    family: int
    fps: int
    takes: int

    def shown(self, trial: int, take: int, /) -> Tensor:
        """The item in each frame (frames,), or -1."""


class Stakes(NamedTuple):
    """What the takes of one trial would show of the judge's dislikes, as probabilities."""

    second_only: Tensor  # (takes, takes): that the dislike in doubt is in the second take alone
    either: Tensor  # (takes, takes): that it is in either
    settled: Tensor  # (takes,): that a take shows a dislike that is known already


class Aversion:
    """The posterior over dislikes among `items`.

    A duel shows few of the items, so the votes are kept in sparse matrices.
    """

    def __init__(self, items: Items) -> None:
        self.items, (count, listed) = items, items.alike.shape
        sizes = np.ceil(items.family * SIZES)
        item, size, rank = np.nonzero(np.tile(np.arange(listed) < sizes[:, None], (count, 1, 1)))
        places = items.alike.numpy()[item, rank], item * len(sizes) + size
        self._members = csr_array((np.ones(len(item)), places))  # (items, hypotheses)
        self._prior = np.tile(PRIOR * SIZE_CHANCES / count, count)
        self._settled = np.zeros(count)  # for each item, the chance that a known dislike holds it
        self._open = self._prior  # over the hypotheses, for the dislike that is still in doubt

        self._first = self._second = csr_array((0, count))  # seconds on screen, (votes, items)
        self._blame = csr_array((0, count))  # the chance that a mark is for an item, (marks, items)
        self._answers: list[int] = []
        self._foreseen: list[float] = []  # the chance of each answer without any dislike
        self._duration = 0.0  # of all sides so far

    @property
    def marks(self) -> int:
        """How many moments have been marked."""
        return self._blame.shape[0]

    def disliked(self) -> Tensor:
        """The chance that each item is disliked."""
        return torch.from_numpy(self._disliked()).float()

    def update(self, duel: Duel, answer: Answer, foreseen: Tensor, marks: Sequence[Mark]) -> None:
        """Learn from an answer, given the chances of `ANSWERS` that were `foreseen` without it."""
        shown = [self.items.shown(duel.trial, take) for take in duel.takes]
        times = np.arange(len(shown[0])) / self.items.fps
        self._first = _with_row(self._first, self._seconds(shown[0]))
        self._second = _with_row(self._second, self._seconds(shown[1]))
        for side, second in marks:
            meant = softmax(-0.5 * ((second - times - REACTION) / REACTION_STD) ** 2)
            self._blame = _with_row(self._blame, self._total(shown[side], meant))
        self._answers.append(ANSWERS.index(answer))
        self._foreseen.append(float(foreseen[self._answers[-1]]))
        self._duration += 2 * len(times) / self.items.fps
        self._weigh()

    def stakes(self, trial: int) -> Stakes:
        """What a duel between any two takes of `trial` would put to the test."""
        takes = range(self.items.takes)
        seconds = np.stack([self._seconds(self.items.shown(trial, take)) for take in takes])
        seen = ((seconds * (1 - self._settled)) @ self._members / GLIMPSE).clip(max=1)
        second_only = ((1 - seen) * self._open) @ seen.T
        either = second_only + (seen @ self._open)[:, None]
        settled = (seconds @ self._settled / GLIMPSE).clip(max=1)
        return Stakes(*(torch.from_numpy(each).float() for each in (second_only, either, settled)))

    def _weigh(self) -> None:
        """Find one dislike after another, each in what those before it leave unexplained.

        If a hypothesis's items are on one side only, the vote has the likelihood
        (1 - DECISIVE) foreseen + DECISIVE DECIDED. If it accounts for a share a of the marks, each
        mark has the likelihood 1 - a + a blame / (its share of the time), relative to a random one.
        """
        answers, hypotheses = np.array(self._answers), len(self._prior)
        votes, marks = np.array(self._foreseen), np.ones(self.marks)  # their likelihoods so far
        gaps, seconds = self._second - self._first, (self._first + self._second).sum(0)
        log_prior_odds = np.log(self._prior / len(AIMED) / (1 - PRIOR))
        self._settled = np.zeros_like(self._settled)
        for _ in range(MOST_DISLIKES):
            members = csr_array(self._members * (1 - self._settled)[:, None])
            # Only the hypotheses whose items a duel showed have a say in its vote and its marks.
            excess, blame = (gaps @ members).tocoo(), (self._blame @ members).tocoo()
            decided = DECIDED.numpy()[(excess.data < 0).astype(int), answers[excess.row]]
            decides = DECISIVE * (np.abs(excess.data) / GLIMPSE).clip(max=1)
            vote_gains = decides * (decided / votes[excess.row] - 1)
            share = (seconds @ members).clip(min=GLIMPSE) / self._duration
            aim = blame.data / share[blame.col] / marks[blame.row]

            log_odds = log_prior_odds + self.marks * np.log1p(-AIMED)[:, None]
            log_odds += np.bincount(excess.col, np.log1p(vote_gains), hypotheses)
            for row, aimed in zip(log_odds, AIMED, strict=True):
                row += np.bincount(blame.col, np.log1p(aimed / (1 - aimed) * aim), hypotheses)
            # The odds are against there being no further dislike.
            joint = softmax(np.append(log_odds, 0))[:-1].reshape(log_odds.shape)
            self._open = joint.sum(0)
            if (self._members @ self._open).max() < CERTAIN:
                return

            # The next dislike is sought with this one averaged into the likelihoods.
            self._settled, aimed = self._disliked(), AIMED @ joint
            votes *= 1 + np.bincount(excess.row, self._open[excess.col] * vote_gains, len(votes))
            marks *= 1 - aimed.sum() + np.bincount(blame.row, aimed[blame.col] * aim, len(marks))
        self._open = np.zeros_like(self._open)

    def _disliked(self) -> np.ndarray:
        return 1 - (1 - self._settled) * (1 - (self._members @ self._open).clip(max=1))

    def _seconds(self, shown: Tensor) -> np.ndarray:
        return self._total(shown, np.full(len(shown), 1 / self.items.fps))

    def _total(self, shown: Tensor, values: np.ndarray) -> np.ndarray:
        """The sum of the frames' `values` for each item."""
        return np.bincount(shown.numpy() + 1, values, len(self._settled) + 1)[1:]


def _with_row(matrix: csr_array, row: np.ndarray) -> csr_array:
    return vstack([matrix, csr_array(row[None])])
