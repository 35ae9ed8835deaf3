"""What a set of votes supports: win rates, rankings, and how far each rater can be relied on."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from kinesica.rating.store import Entry

Z = 1.959964  # every interval holds 95%
ELO = 400 / math.log(10)  # points per unit of log odds
PRIOR_PRECISION = 0.1  # keeps the score of an unbeaten model finite
MOST_FAILED_CHECKS = 1


@dataclass(frozen=True)
class VoteEstimate:
    """A value, its 95% interval, and the number of votes behind it."""

    value: float
    low: float
    high: float
    votes: int


@dataclass(frozen=True)
class Rater:
    """One rater's record. Their votes are not `counted` if they failed too many checks."""

    name: str
    votes: int
    checks: int
    checks_passed: int
    agreement: float | None
    """The share of the other raters' answers to the same duels that match. A tie matches half."""
    counted: bool


def win_rate(scores: Sequence[float]) -> VoteEstimate | None:
    """The mean of wins (1), ties (½) and losses (0), with Wilson's interval."""
    if not scores:
        return None
    n, share = len(scores), fmean(scores)
    middle = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    reach = Z * math.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return VoteEstimate(share, max(middle - reach, 0), min(middle + reach, 1), n)


def bradley_terry(models: int, games: Sequence[tuple[list[int], float]]) -> list[VoteEstimate]:
    """Each model's Elo points above the average, from games (two models, the first's score).

    P(i beats j) = σ(s_i - s_j). Newton's method finds the posterior's mode, and the curvature
    there gives the intervals.
    """
    sides = np.zeros((len(games), models))
    for row, (pair, _) in zip(sides, games, strict=True):
        row[pair] = 1, -1
    outcomes = np.array([score for _, score in games])
    scores = np.zeros(models)
    for _ in range(50):  # far more than it needs: the posterior is log-concave
        p = 1 / (1 + np.exp(-sides @ scores))
        curvature = sides.T * p * (1 - p) @ sides + PRIOR_PRECISION * np.eye(models)
        scores += np.linalg.solve(curvature, sides.T @ (outcomes - p) - PRIOR_PRECISION * scores)
    centring = np.eye(models) - 1 / models
    reaches = Z * np.sqrt(np.diag(centring @ np.linalg.inv(curvature) @ centring))
    played = np.abs(sides).sum(0)
    return [
        VoteEstimate(score, score - reach, score + reach, round(votes))
        for score, reach, votes in np.stack([ELO * scores, ELO * reaches, played], 1).tolist()
    ]


def inattentive(answers: Sequence[Entry]) -> set[str]:
    """The raters who failed too many attention checks, provided that some rater did not."""
    failures = dict.fromkeys((entry.rater for entry in answers), 0)
    for entry in answers:
        failures[entry.rater] += entry.question.expected not in (None, entry.answer)
    failed = {rater for rater, count in failures.items() if count > MOST_FAILED_CHECKS}
    return failed if len(failed) < len(failures) else set()


def describe_raters(answers: Sequence[Entry]) -> list[Rater]:
    by_rater, by_duel = defaultdict(list), defaultdict(list)
    for entry in answers:
        by_rater[entry.rater].append(entry)
        by_duel[entry.question.duel_key].append(entry)
    excluded = inattentive(answers)
    raters = []
    for name, own in by_rater.items():
        votes = [entry for entry in own if entry.question.kind != "check"]
        checks = [e.answer == e.question.expected for e in own if e.question.kind == "check"]
        matches = [
            1 - abs(vote.score - other.score)
            for vote in votes
            for other in by_duel[vote.question.duel_key]
            if other.rater != name
        ]
        agreement = fmean(matches) if matches else None
        raters.append(
            Rater(name, len(votes), len(checks), sum(checks), agreement, name not in excluded)
        )
    return raters
