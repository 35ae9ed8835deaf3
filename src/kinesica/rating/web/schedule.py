"""What each rater is shown next: votes with attention checks among them, then the blind test."""

from dataclasses import dataclass

from kinesica.base.arguments import whole_number
from kinesica.rating.pairwise import MotionPair, PairwiseStudy
from kinesica.rating.study import Study


@dataclass(frozen=True)
class Step:
    """A rater's duel, or None at the end, after `done` of their `total` in this phase."""

    duel: MotionPair | None
    done: int
    total: int


@dataclass(frozen=True)
class Schedule:
    """For each rater: `votes` duels, a check after each `check_every`, and up to `blind` more."""

    votes: int
    blind: int
    check_every: int

    def __post_init__(self) -> None:
        whole_number(self.votes, "votes")
        whole_number(self.blind, "blind", least=0)
        whole_number(self.check_every, "check_every", least=0)

    def step(self, study: PairwiseStudy, rater: str) -> Step:
        """What `rater` is to see now."""
        voted = len(study.answers(rater, "vote"))
        if voted < self.votes:
            owed = voted // self.check_every if self.check_every else 0
            ask = study.ask_check if len(study.answers(rater, "check")) < owed else study.ask
            return Step(ask(rater), voted, self.votes)
        if isinstance(study, Study):
            done = len(study.blind_answers(rater))
            total = min(self.blind, len(study.speech.unheard))
            if done < total:
                return Step(study.ask_blind(rater), done, total)
        return Step(None, self.votes, self.votes)
