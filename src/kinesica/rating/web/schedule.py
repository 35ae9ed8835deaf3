"""What each rater is shown next: votes with attention checks among them, then the blind test."""

from dataclasses import dataclass

from kinesica.base.errors import InputError
from kinesica.rating.poll import Duel, Poll
from kinesica.rating.study import Study


@dataclass(frozen=True)
class Step:
    """A rater's duel, or None at the end, after `done` of their `total` in this phase."""

    duel: Duel | None
    done: int
    total: int


@dataclass(frozen=True)
class Schedule:
    """For each rater: `votes` duels, a check after each `check_every`, and up to `blind` more."""

    votes: int
    blind: int
    check_every: int

    def __post_init__(self) -> None:
        for name, least in {"votes": 1, "blind": 0, "check_every": 0}.items():
            if getattr(self, name) < least:
                raise InputError(f"{name}={getattr(self, name)}: give {least} or more.")

    def step(self, poll: Poll, rater: str) -> Step:
        voted = len(poll.answers(rater, "vote"))
        if voted < self.votes:
            owed = voted // self.check_every if self.check_every else 0
            ask = poll.ask_check if len(poll.answers(rater, "check")) < owed else poll.ask
            return Step(ask(rater), voted, self.votes)
        if isinstance(poll, Study):
            done, total = len(poll.blind_answers(rater)), min(self.blind, len(poll.speech.unheard))
            if done < total:
                return Step(poll.ask_blind(rater), done, total)
        return Step(None, self.votes, self.votes)
