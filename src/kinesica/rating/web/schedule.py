"""What each rater is shown next: votes with attention checks among them, then the blind test."""

from collections import Counter
from dataclasses import dataclass

from kinesica.base.arguments import whole_number
from kinesica.rating.counting import LEAST_FAILURES, superseded
from kinesica.rating.entries import Entry, Kind
from kinesica.rating.pairwise import MotionPair, PairwiseStudy
from kinesica.rating.study import Study

CLOSEST_CHECKS, FURTHEST_CHECKS = 3, 15  # votes apart, unless `check_every` says otherwise


@dataclass(frozen=True)
class Position:
    """Where a rater stands: `done` of the `total` in this phase, with so many duels `ahead`."""

    kind: Kind | None
    """Of their next duel. None once they have finished."""
    done: int
    total: int
    ahead: dict[Kind, int]


@dataclass(frozen=True)
class Schedule:
    """For each rater: `votes` duels, a check after each `check_every`, and up to `blind` more.

    Without `check_every`, the checks are spaced so that a short study has two as well.
    """

    votes: int = 40
    blind: int = 12
    check_every: int | None = None

    def __post_init__(self) -> None:
        whole_number(self.votes, "votes")
        whole_number(self.blind, "blind", least=0)
        if self.check_every is not None:
            whole_number(self.check_every, "check_every", least=0)

    def position(self, study: PairwiseStudy, rater: str) -> Position:
        """How far `rater` has come. It asks them nothing."""
        return self._position(study.answers(rater), self._blind_duels(study))

    def undoable(self, study: PairwiseStudy, rater: str) -> Entry | None:
        """The answer that `rater` may take back: their last, if its duel would be put again.

        After a restart with another schedule it might not be, and the answer would just be lost.
        """
        if (last := study.undoable(rater)) is None:
            return None
        before = self._position(study.answers(rater)[:-1], self._blind_duels(study))
        return last if before.kind == last.question.kind else None

    def duel(self, study: PairwiseStudy, rater: str) -> MotionPair | None:
        """What `rater` is to see now."""
        match self.position(study, rater).kind:
            case "vote":
                return study.ask(rater)
            case "check":
                return study.ask_check(rater)
            case "blind" if isinstance(study, Study):
                return study.ask_blind(rater)
        return None

    def shortfalls(self, study: PairwiseStudy) -> list[str]:
        """What the study lacks of the checks and the blind test that were asked for."""
        found = []
        if isinstance(study, Study) and (duels := self._blind_duels(study)) < self.blind:
            test = f"The blind test has {duels} of its {self.blind} duels"
            speech = study.speech
            found.append(
                f"{test if duels else 'There is no blind test'}: a full one takes "
                f"{speech.needed_for(self.blind):.0f} s of speech, and "
                f"{len(speech.clips) * speech.seconds:.0f} s are in use."
            )
        if self.check_every != 0 and self._checks(self.votes) < LEAST_FAILURES:
            found.append(
                f"No rater can be left out: that takes {LEAST_FAILURES} attention checks, and "
                f"each rater gets {self._checks(self.votes)}."
            )
        return found

    def _position(self, answers: list[Entry], blind: int) -> Position:
        """Where a rater stands after their `answers`, in a study with so many `blind` duels."""
        given = Counter(entry.question.kind for entry in answers)
        voted, checked = min(given["vote"], self.votes), given["check"]
        tested = given["blind"] - len(superseded(answers)) if voted == self.votes else 0
        ahead: dict[Kind, int] = {
            "vote": self.votes - voted,
            "check": 0 if tested else max(self._checks(self.votes) - checked, 0),
            "blind": max(blind - tested, 0),
        }
        if ahead["check"] and checked < self._checks(voted):
            return Position("check", voted, self.votes, ahead)
        if ahead["vote"]:
            return Position("vote", voted, self.votes, ahead)
        if ahead["blind"]:
            return Position("blind", tested, blind, ahead)
        return Position(None, self.votes, self.votes, ahead)

    def _checks(self, votes: int) -> int:
        """How many checks are due once a rater has given so many `votes`."""
        every = self.check_every
        if every is None:
            every = min(max(self.votes // LEAST_FAILURES, CLOSEST_CHECKS), FURTHEST_CHECKS)
        return votes // every if every else 0

    def _blind_duels(self, study: PairwiseStudy) -> int:
        return min(self.blind, len(study.speech.unheard)) if isinstance(study, Study) else 0
