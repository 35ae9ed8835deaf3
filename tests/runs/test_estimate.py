import numpy as np
import pytest
from scipy import stats

from kinesica.runs.estimate import Estimate


def test_the_interval_is_students():
    values = (1.0, 1.4, 0.7, 1.2)
    low, high = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert Estimate(values).interval == pytest.approx((high - low) / 2)
    assert Estimate((1.0,)).interval is None


def test_noise_is_judged_as_by_welchs_test():
    random = np.random.default_rng(0)
    verdicts = []
    for _ in range(100):
        first, second = random.normal(0, 1, 3), random.normal(2, 0.5, 5)
        gap = abs(first.mean() - second.mean())
        verdicts.append(Estimate(tuple(first)).within_noise(Estimate(tuple(second)), gap))
        assert verdicts[-1] == (stats.ttest_ind(first, second, equal_var=False).pvalue >= 0.05)
    assert 10 < sum(verdicts) < 90
