"""A metric pooled over seeds, and whether two such estimates differ by more than noise."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from scipy.special import stdtrit

Rank = Literal["best", "tied", ""]

_DECIMALS, _MOST_DECIMALS = 3, 6
_HUGE = 1e6  # from here on, as after a fit that diverged, a figure is printed with an exponent


@dataclass(frozen=True)
class Estimate:
    """One value a seed. It is printed and compared to so many `decimals`.

    `rank` is "best", "tied" (within the best's noise) or empty, and `beaten` says that a baseline
    does better.
    """

    values: tuple[float, ...]
    rank: Rank = ""
    beaten: bool = False
    decimals: int = _DECIMALS

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    @property
    def count(self) -> int:
        return len(self.values)

    @property
    def interval(self) -> float | None:
        """Half the width of Student's 95% interval for the mean; None for a single seed."""
        if len(self.values) < 2:
            return None
        return float(stdtrit(len(self.values) - 1, 0.975)) * math.sqrt(self._mean_variance)

    def within_noise(self, other: "Estimate", gap: float) -> bool:
        """Whether Welch's test, at 5%, cannot tell a `gap` between the two means from zero."""
        if min(len(self.values), len(other.values)) < 2:
            return gap == 0
        variance = self._mean_variance + other._mean_variance
        if variance == 0:
            return gap == 0
        freedom = 1 / sum(
            (side._mean_variance / variance) ** 2 / (len(side.values) - 1) for side in (self, other)
        )
        return gap <= stdtrit(freedom, 0.975) * math.sqrt(variance)

    @property
    def _mean_variance(self) -> float:
        return statistics.variance(self.values) / len(self.values)


@dataclass(frozen=True)
class Summary:
    """An estimate that was worked out elsewhere, such as a mean over `count` people."""

    mean: float
    interval: float | None
    count: int
    rank: Rank = ""
    decimals: int = _DECIMALS


Score = Estimate | Summary


def decimals_for(means: Iterable[float]) -> int:
    """Enough to show three digits of the largest of a metric's `means`, and two of the smallest.

    The smallest is passed over if the signs differ, since it is then small only by chance.
    """
    visible = [mean for mean in means if round(mean, _MOST_DECIMALS)]
    powers = [math.floor(math.log10(abs(mean))) for mean in visible] or [0]
    one_sign = len({mean > 0 for mean in visible}) == 1
    return min(_MOST_DECIMALS, max(_DECIMALS, 2 - max(powers), (1 - min(powers)) * one_sign))


def printed(value: float, decimals: int) -> str:
    """`value` as every table shows it."""
    return f"{value:z.{decimals}f}" if abs(value) < _HUGE else f"{value:.2e}"
