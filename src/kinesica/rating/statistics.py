"""What a table of votes supports: win rates, rankings, and how far each rater can be relied on."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd

from kinesica.rating.counting import is_attentive
from kinesica.rating.table import counted_rows

Z = 1.959964  # every interval holds 95%
ELO = 400 / math.log(10)  # points per unit of log odds
PRIOR_PRECISION = 0.1  # keeps the score of an unbeaten model finite


@dataclass(frozen=True)
class VoteEstimate:
    """A value, its 95% interval, and the number of votes behind it."""

    value: float
    low: float
    high: float
    votes: int


@dataclass(frozen=True)
class Rater:
    """One rater's record. `votes` leaves out their checks and their blind test."""

    name: str
    votes: int
    checks: int
    checks_passed: int
    agreement: float | None
    """The share of the others' counted votes on the same duels that match. A tie matches half."""
    counted: bool
    attentive: bool
    """False if they failed too many checks. They are then `counted` only for want of others."""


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


def describe_raters(table: pd.DataFrame) -> list[Rater]:
    """The raters in a table of votes, in the order of their first answers."""
    votes, checks = table[table.kind == "vote"], table[table.kind == "check"]
    pairs = votes.merge(counted_rows(table, "vote"), on="duel", suffixes=("", "_other"))
    pairs = pairs[pairs.rater != pairs.rater_other]
    agreement = (1 - (pairs.score - pairs.score_other).abs()).groupby(pairs.rater).mean().to_dict()
    voted, checked = Counter(votes.rater), Counter(checks.rater)
    failed = Counter(checks.rater[checks.answer != checks.expected])
    counted = set(table.rater[table.counted])
    return [
        Rater(
            name,
            voted[name],
            checked[name],
            checked[name] - failed[name],
            agreement.get(name),
            name in counted,
            is_attentive(checked[name], failed[name]),
        )
        for name in dict.fromkeys(table.rater)
    ]
