"""Configurations that took the same test, ranked among themselves and against the baselines."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from kinesica.runs.estimate import Estimate, decimals_for, printed
from kinesica.runs.goals import Goals, Metric
from kinesica.runs.result import Result

ABSENT = "–"  # the value of a setting that a run does not have

Scores = dict[tuple[str, int], float]  # by metric and seed


class Role(StrEnum):
    """What a row is, if it is no configuration. A reference is a recording, and is not ranked."""

    BASELINE = "baseline"
    REFERENCE = "reference"


@dataclass(frozen=True)
class Row:
    """One configuration, or a baseline with a `name`. Rows are ranked within their `contest`."""

    settings: dict[str, str]
    estimates: dict[str, Estimate]
    runs: int
    contest: int
    role: Role | None = None
    name: str = ""
    results: Sequence[Result] = field(default=(), repr=False)

    def label(self, keys: Sequence[str]) -> str:
        """Its name, or else its values of the settings `keys`."""
        values = [self.settings[key] for key in keys]
        while values[1:] and values[-1] == ABSENT:
            values.pop()
        return self.name or ", ".join(values) or "value"


def varying(rows: Sequence[Row]) -> list[str]:
    """The settings in which some `rows` of one comparison differ."""
    return [key for key in rows[0].settings if len({row.settings[key] for row in rows}) > 1]


def shortened(rows: Sequence[Row]) -> list[Row]:
    """`rows`, without the folders that the paths in a setting have in common."""
    short = {key: _short_paths({row.settings[key] for row in rows}) for key in rows[0].settings}
    return [
        replace(row, settings={key: short[key].get(v, v) for key, v in row.settings.items()})
        for row in rows
    ]


def baseline_rows(rows: Sequence[Row], metrics: Sequence[str], goals: Goals) -> Iterator[Row]:
    """What the runs of one contest found for the baselines, on those `metrics` that they score.

    A baseline that is fitted can depend on a run's settings, and then has a row for each result.
    """
    scored = dict.fromkeys(name for row in rows for run in row.results for name in run.metrics)
    roles = dict.fromkeys([*goals.baselines, *goals.rivals(scored)], Role.BASELINE)
    keys = varying(rows)
    labels = [row.label(keys) for row in shortened(rows)]
    for name, role in (roles | dict.fromkeys(goals.references, Role.REFERENCE)).items():
        # A score that has a column of its own is not shown again.
        sources = {
            source: metric
            for metric in metrics
            for source in goals.counterparts(metric, name)
            if source not in metrics
        }
        variants = _variants(rows, sources)
        for place, scores in variants:
            values = {m: tuple(v for (of, _), v in scores.items() if of == m) for m in metrics}
            estimates = {metric: Estimate(seeds) for metric, seeds in values.items() if seeds}
            whose = f" with {labels[place]}" * (len(variants) > 1)
            runs = len({seed for _, seed in scores})
            first = rows[place]
            yield Row(first.settings, estimates, runs, first.contest, role, name + whose)


def rank(rows: Sequence[Row], metric: Metric) -> None:
    """Mark the best of a contest's `rows`, those within its noise, and those under a baseline.

    Means are compared as they are printed, so two rows that read the same have the same rank.
    """
    scored = [row.estimates for row in rows if metric.name in row.estimates]
    decimals = decimals_for(estimates[metric.name].mean for estimates in scored)
    for estimates in scored:
        estimates[metric.name] = replace(estimates[metric.name], decimals=decimals)
    costs = _costs(rows, metric)
    if len({cost for _, cost in costs}) < 2:
        return
    leader, lowest = min(costs, key=lambda entry: entry[1])
    best = leader.estimates[metric.name]
    bar = min((cost for row, cost in costs if row.role), default=math.inf)
    for row, cost in costs:
        estimate = row.estimates[metric.name]
        gap = metric.shortfall(estimate.mean) - metric.shortfall(best.mean)
        row.estimates[metric.name] = replace(
            estimate,
            rank="best" if cost == lowest else "tied" if estimate.within_noise(best, gap) else "",
            beaten=row.role is None and cost > bar,
        )


def defeats(contests: Sequence[Sequence[Row]], metrics: Sequence[Metric]) -> list[str]:
    """For each baseline that beats a configuration, a sentence on how many it beats, and where."""
    beaten: Counter[tuple[str, str]] = Counter()
    met: Counter[tuple[str, str]] = Counter()
    for rows in contests:
        for metric in metrics:
            costs = _costs(rows, metric)
            ours = [cost for row, cost in costs if row.role is None]
            for row, bar in (entry for entry in costs if entry[0].role):
                met[row.name, metric.name] += len(ours)
                beaten[row.name, metric.name] += sum(cost > bar for cost in ours)
    counts: dict[str, list[str]] = defaultdict(list)
    for (name, on), count in (+beaten).items():
        unit = "" if counts[name] else " configurations"
        counts[name].append(f"{count} of {met[name, on]}{unit} on {on}")
    return [f"{name} beats {', '.join(each)}." for name, each in counts.items()]


def _costs(rows: Sequence[Row], metric: Metric) -> list[tuple[Row, float]]:
    """The shortfall of each row that is ranked on `metric`, to the digits that are printed."""
    if metric.goal is None:
        return []
    ranked = [
        (r, e) for r in rows if r.role != Role.REFERENCE and (e := r.estimates.get(metric.name))
    ]
    return [
        (row, round(metric.shortfall(float(printed(e.mean, e.decimals))), e.decimals))
        for row, e in ranked
    ]


def _short_paths(values: set[str]) -> dict[str, str]:
    """Each path among `values`, less the leading folders that they all share."""
    paths = {value: value.rstrip("/").split("/") for value in values if re.match(r"[^[{]*/", value)}
    shared = len(os.path.commonprefix([parts[:-1] for parts in paths.values()]))  # noqa: RUF071
    short = {path: "/".join(parts[shared:]) for path, parts in paths.items()}
    return short if len({*short.values(), *(values - paths.keys())}) == len(values) else {}


def _variants(rows: Sequence[Row], sources: dict[str, str]) -> list[tuple[int, Scores]]:
    """The distinct scores under the names `sources`, each with the place of its first row."""
    variants: list[tuple[int, Scores]] = []
    for place, row in enumerate(rows):
        scores = {
            (metric, result.seed): result.metrics[source]
            for result in row.results
            for source, metric in sources.items()
            if source in result.metrics
        }
        known = next((known for _, known in variants if _agree(known, scores)), None)
        if known is not None:
            known |= scores
        elif scores:
            variants.append((place, scores))
    return variants


def _agree(first: Scores, second: Scores) -> bool:
    shared = first.keys() & second.keys()
    return all(math.isclose(first[key], second[key], rel_tol=1e-6) for key in shared)
