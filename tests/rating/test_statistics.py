import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from kinesica.rating.statistics import ELO, PRIOR_PRECISION, bradley_terry, win_rate


@pytest.mark.parametrize(("wins", "votes"), [(0, 5), (7, 12), (12, 12), (80, 100)])
def test_win_rate_has_wilsons_interval(wins, votes):
    estimate = win_rate([1] * wins + [0] * (votes - wins))
    interval = binomtest(wins, votes).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(interval), abs=1e-6)
    assert estimate.value == wins / votes


def games(strengths, count, random):
    pairs = [random.choice(len(strengths), 2, replace=False).tolist() for _ in range(count)]
    return [([i, j], float(random.logistic() < strengths[i] - strengths[j])) for i, j in pairs]


def test_bradley_terry_is_logistic_regression():
    played = games([1.0, 0.0, -0.3, -0.7], 80, np.random.default_rng(0))
    sides = [np.eye(4)[i] - np.eye(4)[j] for (i, j), _ in played]
    oracle = LogisticRegression(C=1 / PRIOR_PRECISION, fit_intercept=False, tol=1e-9)
    oracle.fit(sides, [score for _, score in played])
    ours = [estimate.value / ELO for estimate in bradley_terry(4, played)]
    assert ours == pytest.approx(oracle.coef_[0], abs=1e-3)


def test_bradley_terry_intervals_cover_the_truth():
    strengths, random = [0.6, 0.0, -0.6], np.random.default_rng(0)
    covered = [
        estimate.low < ELO * truth < estimate.high
        for _ in range(150)
        for estimate, truth in zip(
            bradley_terry(3, games(strengths, 60, random)), strengths, strict=True
        )
    ]
    assert 0.92 < np.mean(covered) < 0.985


def test_no_votes_say_nothing():
    assert win_rate([]) is None
    assert [(score.value, score.votes) for score in bradley_terry(2, [])] == [(0, 0), (0, 0)]
