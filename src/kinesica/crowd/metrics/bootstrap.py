"""Intervals for means over cases, from resampling whole people, whose cases are much alike."""

import math
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.special import stdtrit

_RESAMPLES = 2000


@dataclass(frozen=True)
class Statistic:
    """A statistic of some `people`: its `value`, and its value in each of the `resamples`."""

    value: float
    resamples: ndarray
    people: int

    @property
    def interval(self) -> float:
        """Half the width of a 95% interval; NaN for a single person.

        It is Student's, from the resamples' deviation: their own quantiles are too close together
        when there are few people.
        """
        if self.people < 2 or math.isnan(self.value):
            return math.nan
        variance = np.nanvar(self.resamples) * self.people / (self.people - 1)
        return float(stdtrit(self.people - 1, 0.975) * np.sqrt(variance))

    def gain_over(self, other: "Statistic") -> "Statistic":
        """The share by which this is lower than `other`, paired resample by resample."""
        gain = 1 - self.value / other.value if other.value else math.nan
        return Statistic(gain, 1 - _ratio(self.resamples, other.resamples), self.people)


def resampled_means(scores: ndarray, person: ndarray, seed: int) -> list[Statistic]:
    """The mean of each column of `scores` (cases, columns), in which NaN does not count.

    `person` (cases,) numbers the people from 0. All columns share their resamples, so they pair up.
    """
    people, known = person.max() + 1, ~np.isnan(scores)
    totals = np.zeros((people, 2, scores.shape[1]))
    np.add.at(totals, person, np.stack([np.where(known, scores, 0), known], axis=1))
    rng, flat = np.random.default_rng(seed), totals.reshape(people, -1)
    draws = (
        np.bincount(rng.integers(people, size=people), None, people) for _ in range(_RESAMPLES)
    )
    sums = np.stack([times @ flat for times in draws]).reshape(_RESAMPLES, 2, -1)
    values, means = _ratio(*totals.sum(axis=0)), _ratio(sums[:, 0], sums[:, 1]).T
    counts = np.count_nonzero(totals[:, 1], axis=0)
    return list(map(Statistic, values.tolist(), means, counts.tolist()))


def _ratio(top: ndarray, bottom: ndarray) -> ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)
