"""Which answers count. The tuner and the table of votes both go by these rules."""

from collections import Counter
from collections.abc import Sequence

from kinesica.rating.entries import Entry

LEAST_FAILURES = 2  # failed attention checks that make a rater inattentive: anyone may slip once
TOLERATED_SHARE = 0.25  # of a long study's checks. Blind clicking fails half
ENOUGH_VOTES = 20  # from attentive raters, for a study to do without the others


def is_attentive(checks: int, failures: int) -> bool:
    """Whether a rater who failed so many of their attention checks can still be relied on."""
    return failures < LEAST_FAILURES or failures <= TOLERATED_SHARE * checks


def inattentive(answers: Sequence[Entry]) -> set[str]:
    """The raters who failed too many attention checks."""
    checks = Counter(entry.rater for entry in answers if entry.question.kind == "check")
    failures = Counter(entry.rater for entry in answers if entry.is_failed_check)
    return {rater for rater in failures if not is_attentive(checks[rater], failures[rater])}


def left_out(answers: Sequence[Entry]) -> set[str]:
    """The inattentive raters whom the study can do without.

    That takes `ENOUGH_VOTES` from attentive raters, or as many as the rater gave. A newcomer's
    first vote therefore never replaces all that a study has learned.
    """
    failing = inattentive(answers)
    votes = Counter(entry.rater for entry in answers if entry.question.kind == "vote")
    sound = sum(count for rater, count in votes.items() if rater not in failing)
    return {rater for rater in failing if sound >= min(votes[rater], ENOUGH_VOTES)}


def superseded(answers: Sequence[Entry]) -> set[str]:
    """The ids of the blind answers after which their rater voted on: they judged an older model."""
    voted_later, found = set(), set()
    for entry in reversed(answers):
        if entry.question.kind == "vote":
            voted_later.add(entry.rater)
        elif entry.question.kind == "blind" and entry.rater in voted_later:
            found.add(entry.id)
    return found


def exclusions(answers: Sequence[Entry]) -> dict[str, str]:
    """For the id of each answer that does not count, the reason."""
    raters = left_out(answers)
    failed = {entry.id: "failed checks" for entry in answers if entry.rater in raters}
    return dict.fromkeys(superseded(answers), "superseded") | failed
