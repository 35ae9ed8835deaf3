"""Which metrics lead a table, and which way each one is better."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

Goal = Literal["min", "max"] | float


@dataclass(frozen=True)
class Goals:
    """Glob patterns over metric names: the `headline` ones, and the `better` way of each.

    A metric named `baseline`/NAME is the score on NAME that a run should beat.
    """

    headline: list[str]
    better: dict[str, Goal]
    baseline: str = ""

    def leading(self, names: Iterable[str]) -> list[str]:
        """The headline metrics among `names`, or all of them if none is."""
        candidates = list(names)
        return select(candidates, self.headline) or candidates

    def shortfall(self, name: str, value: float) -> float | None:
        """A cost that is lowest for the best `value`; None for a metric that is not ranked."""
        goal = next((g for pattern, g in self.better.items() if fnmatchcase(name, pattern)), None)
        if goal is None:
            return None
        if isinstance(goal, str):
            return value if goal == "min" else -value
        return abs(value - goal)


def select(names: list[str], patterns: Iterable[str]) -> list[str]:
    """The `names` that match a glob pattern, in the patterns' order."""
    matches = (name for pattern in patterns for name in names if fnmatchcase(name, pattern))
    return list(dict.fromkeys(matches))
