import numpy as np
import pytest
from scipy import stats

from kinesica.crowd.metrics.bootstrap import resampled_means


@pytest.mark.parametrize("people", [5, 100])
def test_repeating_a_persons_case_narrows_nothing(people):
    own = np.random.default_rng(0).normal(size=people)
    (mean,) = resampled_means(own.repeat(30)[:, None], np.arange(people).repeat(30), seed=0)
    low, high = stats.ttest_1samp(own, 0).confidence_interval()
    assert (mean.value, mean.people) == (pytest.approx(own.mean()), people)
    assert mean.interval == pytest.approx((high - low) / 2, rel=0.05)


def test_a_gain_is_paired_and_its_interval_is_the_delta_methods():
    rng = np.random.default_rng(0)
    theirs = rng.exponential(size=400)
    ours = theirs * rng.normal(0.95, 0.05, 400)
    one, other = resampled_means(np.c_[ours, theirs], np.arange(400), seed=0)
    gain, ratio = one.gain_over(other), ours.mean() / theirs.mean()
    assert gain.value == pytest.approx(1 - ratio)
    expected = 1.966 * stats.sem(ours - ratio * theirs) / theirs.mean()
    assert gain.interval == pytest.approx(expected, rel=0.07)


def test_nan_does_not_count():
    scores = np.array([[1, np.nan, np.nan], [3, np.nan, np.nan], [8, 5, np.nan]])
    everyone, one, nobody = resampled_means(scores, np.array([0, 0, 1]), seed=0)
    assert (everyone.value, one.value, one.people, nobody.people) == (4, 5, 1, 0)
    assert np.isnan([one.interval, nobody.value]).all()
