"""Which metrics lead a table, which way each one is better, and what it means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

Goal = Literal["min", "max"] | float


@dataclass(frozen=True)
class Metric:
    """A metric as a reader meets it. `title` is its name in a paper."""

    name: str
    title: str
    unit: str = ""
    goal: Goal | None = None
    meaning: str = ""

    @property
    def hint(self) -> str:
        """Its unit, and an arrow that points the better way."""
        unit = f"({self.unit})" if self.unit else ""
        if self.goal is None:
            return unit
        arrow = f"→{self.goal:g}" if not isinstance(self.goal, str) else _ARROWS[self.goal]
        return f"{unit} {arrow}".lstrip()

    def shortfall(self, value: float) -> float:
        """A cost that is lowest for the best `value`. The metric must have a goal."""
        assert self.goal is not None
        if isinstance(self.goal, str):
            return value if self.goal == "min" else -value
        return abs(value - self.goal)


_ARROWS = {"min": "↓", "max": "↑"}


@dataclass(frozen=True)
class Goals:
    """What `conf/compare` says of the metrics.

    Args:
        headline: Glob patterns for the metrics that lead a table, in order.
        better: The goal of the metrics that match each pattern. The first match holds.
        baselines: The names under which runs also score other methods.
        references: The names under which they score the recordings, which are not ranked.
        subjects: The words that begin the names of an evaluation's own metrics.
        legend: A title, a unit and a meaning, for each word that names a metric.
    """

    headline: list[str]
    better: dict[str, Goal]
    baselines: Sequence[str] = ()
    references: Sequence[str] = ()
    subjects: Sequence[str] = ()
    legend: dict[str, list[str]] = field(default_factory=dict)

    def leading(self, names: Iterable[str]) -> list[str]:
        """The headline metrics among `names`, or all of them if none is."""
        candidates = list(names)
        return select(candidates, self.headline) or candidates

    def describe(self, name: str, length: str = "", error: str = "") -> Metric:
        """The metric `name`, on data with these units of `length` and of displacement `error`."""
        goal = next((g for pattern, g in self.better.items() if fnmatchcase(name, pattern)), None)
        words = [word for word in name.split("/") if word not in self.subjects] or [name]
        term = next((word for word in words if word in self.legend), None)
        if term is None:
            return Metric(name, " ".join(words).replace("_", " "), goal=goal)
        title, unit, meaning = self.legend[term]
        if others := [word.replace("_", " ") for word in words if word != term]:
            title = f"{title}, {' '.join(others)}"
        return Metric(
            name, title, {"length": length, "error": error}.get(unit, unit), goal, meaning
        )

    def rivals(self, names: Iterable[str]) -> list[str]:
        """Each NAME of the metrics SUBJECT/NAME/METRIC among `names`, such as a user's driver."""
        split = (name.split("/") for name in names)
        found = [words[1] for words in split if len(words) == 3 and words[0] in self.subjects]
        return [name for name in dict.fromkeys(found) if name not in self.references]

    def counterparts(self, name: str, other: str) -> list[str]:
        """The names that a run may give to the score of `other`, a baseline, on metric `name`."""
        subject, _, rest = name.partition("/")
        if subject in self.subjects:
            return [f"{other}/{rest}", f"{subject}/{other}/{rest}"]
        return [f"{other}/{name}"]


def select(names: list[str], patterns: Iterable[str]) -> list[str]:
    """The `names` that match a glob pattern, in the patterns' order."""
    matches = (name for pattern in patterns for name in names if fnmatchcase(name, pattern))
    return list(dict.fromkeys(matches))
