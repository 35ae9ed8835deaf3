"""A study's records: the question that was put to a rater, and their answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from kinesica.base.arguments import one_of, real_number
from kinesica.base.errors import ArgumentError
from kinesica.preference.duel import SCORES, Answer, opposite

Kind = Literal["vote", "check", "blind"]
Side = Literal["first", "second"]
SIDES: tuple[Side, Side] = ("first", "second")


class Mark(NamedTuple):
    """A moment that a rater disliked: the side as shown, and the seconds into the clip."""

    side: Side
    seconds: float


@dataclass(frozen=True)
class Question:
    """A duel on a clip. The `contenders` are its two candidates, in the order proposed."""

    kind: Kind
    clip: int
    contenders: list[Any]  # in JSON's types
    swapped: bool = False  # whether they are shown the other way round
    expected: Answer | None = None  # what an attention check asks for

    @property
    def shown(self) -> list[Any]:
        """The contenders from left to right."""
        return self.contenders[::-1] if self.swapped else self.contenders

    @cached_property
    def duel_key(self) -> str:
        """The same for two questions that differ only in their sides."""
        return repr((self.kind, self.clip, self.contenders))


@dataclass(frozen=True)
class Entry:
    """A question put to a rater, who goes by an id that no change of name alters.

    `sequence` numbers the answers of all raters in order. A `sealed` answer cannot be undone.
    """

    id: str
    rater: str
    question: Question
    asked: float
    answer: Answer | None
    answered: float | None
    sequence: int | None
    withdrawn: bool
    sealed: bool = False
    marks: tuple[Mark, ...] = ()

    @property
    def is_open(self) -> bool:
        """Whether it still waits for an answer."""
        return self.answer is None and not self.withdrawn

    @property
    def is_failed_check(self) -> bool:
        return self.answer is not None and self.question.expected not in (None, self.answer)

    @property
    def seconds(self) -> float:
        """How long the answer took."""
        assert self.answered is not None
        return self.answered - self.asked

    @property
    def verdict(self) -> Answer:
        """The answer about the contenders as proposed, whichever way they were shown."""
        assert self.answer is not None
        return opposite(self.answer) if self.question.swapped else self.answer

    @property
    def score(self) -> float:
        """What the candidate that was proposed first earned."""
        return SCORES[self.verdict]

    @property
    def disliked(self) -> list[tuple[int, float]]:
        """Each mark's contender, 0 or 1 in the order proposed, and its seconds into the clip."""
        return [(SIDES.index(side) ^ self.question.swapped, at) for side, at in self.marks]


def checked_marks(marks: Any, duration: float) -> list[Mark]:
    """A rater's `marks` in a clip of `duration` seconds, sorted and without repeats."""
    try:
        pairs = [(side, seconds) for side, seconds in marks]
    except (TypeError, ValueError):
        raise ArgumentError("marks", 'must be a list of pairs, such as ("first", 2.4).') from None
    checked = {
        Mark(
            one_of(side, "A mark's side", SIDES),
            real_number(seconds, "A mark's time", least=0, most=duration),
        )
        for side, seconds in pairs
    }
    return sorted(checked)
