"""Pooling runs into a row for each configuration, with its scores over the seeds."""

import re
import statistics
from collections.abc import Iterable
from dataclasses import replace

from kinesica.base.errors import InputError, unknown
from kinesica.base.files import checksum
from kinesica.runs.contest import Row
from kinesica.runs.estimate import Estimate
from kinesica.runs.result import Result
from kinesica.runs.settings import grouped, natural_order, value_of

# The settings that make a test. Deeper ones of the evaluation belong to a contestant.
_RULES = re.compile(r"evaluation(\.\w+)?|one_step\.(goals|absolute_clock|split)")


def without_repeats(results: list[Result], keys: list[str]) -> tuple[list[Result], list[str]]:
    """One run for each configuration, seed and data: a repeat would fake a narrower interval."""
    groups = grouped(results, keys)
    unique = {(key, r.seed, str(r.data)): r for key, group in groups.items() for r in group}
    repeats = len(results) - len(unique)
    note = f"Runs that repeat another's settings and seed are left out: {repeats}."
    return list(unique.values()), [note] * bool(repeats)


def averaged(results: list[Result], keys: list[str], key: str) -> tuple[list[Result], list[str]]:
    """One result for each seed of each configuration, averaged over all the values of `key`."""
    if key not in keys:
        raise unknown("swept setting", key, keys)
    if len({result.units for result in results}) > 1:
        raise InputError(f"The runs are in different units, so they have no average over {key}.")
    others = [other for other in keys if other != key]
    levels = sorted({value_of(result, key) for result in results})
    groups = grouped(results, [*others, "seed"]).values()
    whole = [group for group in groups if sorted(value_of(r, key) for r in group) == levels]
    if not whole:
        raise InputError(f"No configuration has a finished run for every {key}.")
    notes = [f"Averaged over {key} = {', '.join(levels)}."]
    if len(whole) < len(groups):
        notes.append(f"Seeds that lack a {key} are left out: {len(groups) - len(whole)}.")
    return [_mean_result(sorted(group, key=lambda r: value_of(r, key))) for group in whole], notes


def pooled(results: list[Result], keys: list[str], metrics: list[str]) -> list[Row]:
    """A row for each value of the settings `keys`. Those that took one test share a contest."""
    rows = []
    contests: list[set[str]] = []
    groups = grouped(results, keys)
    for values in sorted(groups, key=lambda values: list(map(natural_order, values))):
        group = sorted(groups[values], key=lambda result: result.seed)
        # Generated data changes with the seed, so a row may lack a failed seed's share of it.
        tests = {_test_of(result) for result in group}
        contest = next((c for c in contests if tests <= c or c <= tests), None)
        if contest is None:
            contests.append(contest := set())
        contest |= tests
        scores = {m: tuple(r.metrics[m] for r in group if m in r.metrics) for m in metrics}
        estimates = {name: Estimate(seeds) for name, seeds in scores.items() if seeds}
        settings = dict(zip(keys, values, strict=True))
        rows.append(Row(settings, estimates, len(group), contests.index(contest), results=group))
    return sorted(rows, key=lambda row: row.contest)


def _mean_result(results: list[Result]) -> Result:
    first = results[0]
    shared = [name for name in first.metrics if all(name in r.metrics for r in results)]
    return replace(
        first,
        metrics={name: statistics.fmean(r.metrics[name] for r in results) for name in shared},
        data={key: _joined(r.data.get(key, "") for r in results) for key in first.data},
    )


def _joined(values: Iterable[str]) -> str:
    """One checksum for several, or the value that they all have."""
    distinct = list(dict.fromkeys(values))
    return distinct[0] if len(distinct) == 1 else checksum(repr(distinct).encode())


def _test_of(result: Result) -> str:
    """What a run was scored on, and how."""
    rules = sorted(item for item in result.settings.items() if _RULES.fullmatch(item[0]))
    return repr([result.job, result.data.get("checksum"), result.units, rules])
