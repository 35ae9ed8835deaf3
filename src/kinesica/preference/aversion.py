"""Which of an output's recurring items, such as gestures, a judge dislikes.

A hypothesis is an item with some of those that look most like it. There are few enough to weigh
them all. Two things speak for one: that the side which showed it lost where the judge's taste did
not foresee that, and that marks fell just after it more often than its time on screen explains.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad

from kinesica.preference.duel import ANSWERS, Answer, Duel, Mark

SIZES = torch.tensor([0.5, 1, 2, 3])  # of the sets of like items that may be disliked, in families
SIZE_CHANCES = torch.tensor([0.08, 0.52, 0.25, 0.15])
PRIOR, MOST_DISLIKES = 0.3, 4  # the chance of a dislike, and of each further one
CERTAIN = 0.9  # the chance from which a dislike is settled, and is no longer put to the judge
GLIMPSE = 0.3  # seconds for which an item must be seen to count
DECISIVE = 0.9  # the share of duels with a disliked item on one side only that it decides
DECIDED = torch.tensor([[0.88, 0.1, 0.02], [0.1, 0.88, 0.02]])  # the answers then, for either side
AIMED = torch.tensor([0.25, 0.6, 0.85])  # shares of the marks that one dislike may account for
REACTION, REACTION_STD = 0.35, 0.3  # seconds by which a mark is late


class Items(Protocol):
    """What a model chooses among. Their weights are the last of a candidate's parameters.

    Attributes:
        qualities: Of an example of each, (items, qualities).
        alike: For each, itself and then the items that are most like it, (items, about 12).
        family: How many items are usually variants of one another.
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
    """Chances for the takes of one trial."""

    second_only: Tensor  # (takes, takes): that the dislike in doubt is in the second take alone
    either: Tensor  # (takes, takes): that it is in either
    settled: Tensor  # (takes,): that a take shows a dislike that is known already


class _Vote(NamedTuple):
    seconds: Tensor  # for which each side showed each item, (2, items)
    answer: int
    foreseen: Tensor  # the chance of that answer without any dislike
    blame: Tensor  # for each mark, the chance that each item was on screen, (marks, items)
    duration: float  # of both sides together


class Aversion:
    """The posterior over dislikes among `items`."""

    def __init__(self, items: Items) -> None:
        self.items, count = items, len(items.alike)
        self._sizes = (items.family * SIZES).ceil().long().clamp(max=items.alike.shape[1])
        self._prior = (PRIOR * SIZE_CHANCES / count).repeat(count)
        self._votes: list[_Vote] = []
        self._settled = torch.zeros(count)
        self._open = self._prior  # over the hypotheses, for the dislike that is still in doubt

    @property
    def marks(self) -> int:
        """How many moments have been marked."""
        return sum(len(vote.blame) for vote in self._votes)

    def disliked(self) -> Tensor:
        """The chance of each item."""
        return 1 - (1 - self._settled) * (1 - self._members(self._open))

    def update(self, duel: Duel, answer: Answer, foreseen: Tensor, marks: Sequence[Mark]) -> None:
        """Learn from an answer, given the chances of `ANSWERS` that were `foreseen` without it."""
        shown, index = [self.items.shown(duel.trial, t) for t in duel.takes], ANSWERS.index(answer)
        times, blame = torch.arange(len(shown[0])) / self.items.fps, []
        for side, second in marks:
            lateness = -0.5 * ((second - times - REACTION) / REACTION_STD) ** 2
            blame.append(self._total(shown[side], lateness.softmax(0)))
        seconds = torch.stack(list(map(self._seconds, shown)))
        blamed = torch.stack(blame) if blame else seconds[:0]
        duration = 2 * len(times) / self.items.fps
        self._votes.append(_Vote(seconds, index, foreseen[index], blamed, duration))
        self._weigh()

    def stakes(self, trial: int) -> Stakes:
        """What a duel between any two takes of `trial` would put to the test."""
        shown = [self.items.shown(trial, take) for take in range(self.items.takes)]
        seconds = torch.stack(list(map(self._seconds, shown)))
        seen = (self._in_sets(seconds * (1 - self._settled)) / GLIMPSE).clamp(max=1)
        second_only = ((1 - seen) * self._open) @ seen.T
        settled = (seconds @ self._settled / GLIMPSE).clamp(max=1)
        return Stakes(second_only, second_only + (seen @ self._open)[:, None], settled)

    def _weigh(self) -> None:
        """Find one dislike after another, each in what those before it leave unexplained."""
        seconds, answers, foreseen, blames, durations = zip(*self._votes, strict=True)
        blame = torch.cat(blames)
        # The likelihood of each vote and mark so far. A mark's is relative to one made at random.
        votes, marks = torch.stack(foreseen)[:, None], torch.ones(len(blame), 1)
        self._settled = torch.zeros_like(self._settled)
        for _ in range(MOST_DISLIKES):
            left = 1 - self._settled
            exposure = self._in_sets(left * torch.stack(seconds))  # (votes, 2, hypotheses)
            excess = (exposure.diff(dim=1)[:, 0] / GLIMPSE).clamp(-1, 1)
            decided = DECIDED[(excess < 0).long(), torch.tensor(answers)[:, None]]
            with_votes = votes.lerp(decided, DECISIVE * excess.abs())
            share = exposure.sum((0, 1)).clamp(min=GLIMPSE) / sum(durations)
            with_marks = marks.lerp(self._in_sets(left * blame) / share, AIMED[:, None, None])
            fits = (with_marks / marks).log().sum(1) + (with_votes / votes).log().sum(0)
            fits += (self._prior / len(AIMED) / (1 - PRIOR)).log()
            chances = pad(fits.flatten(), (0, 1)).softmax(0)  # the last is for no dislike
            joint, none = chances[:-1].view_as(fits), chances[-1]
            self._open = joint.sum(0)
            if self._members(self._open).max() < CERTAIN:
                return
            self._settled = self.disliked()
            votes = none * votes + with_votes @ self._open[:, None]
            marks = none * marks + (with_marks * joint[:, None]).sum((0, 2))[:, None]
        self._open = torch.zeros_like(self._open)

    def _seconds(self, shown: Tensor) -> Tensor:
        return self._total(shown, torch.full(shown.shape, 1 / self.items.fps))

    def _total(self, shown: Tensor, values: Tensor) -> Tensor:
        """The sum of the frames' `values` for each item."""
        return torch.zeros(len(self.items.alike) + 1).index_add(0, shown + 1, values)[1:]

    def _in_sets(self, values: Tensor) -> Tensor:
        """The sums (..., hypotheses) of `values` (..., items) over each hypothesis's items."""
        return values[..., self.items.alike].cumsum(-1)[..., self._sizes - 1].flatten(-2)

    def _members(self, chances: Tensor) -> Tensor:
        """For each item, the sum of `chances` (hypotheses,) over the hypotheses that hold it."""
        alike = self.items.alike
        holds = (torch.arange(alike.shape[1]) < self._sizes[:, None]).float()
        shares = chances.view(len(alike), -1) @ holds
        return torch.zeros(len(alike)).index_add(0, alike.flatten(), shares.flatten()).clamp(max=1)
