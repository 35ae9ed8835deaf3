"""Many runs as one grid: what varied, each configuration pooled over its seeds, and the best."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from kinesica.base.errors import InputError, unknown
from kinesica.runs.contest import Row, baseline_rows, rank, shortened
from kinesica.runs.goals import Goals, Metric, select
from kinesica.runs.pooling import averaged, pooled, without_repeats
from kinesica.runs.result import Result
from kinesica.runs.settings import (
    common_settings,
    comparable,
    data_label,
    grouped,
    natural_order,
    varied_keys,
)

_KEPT = "duel_metric/kept"


@dataclass(frozen=True)
class Comparison:
    """Runs pooled into `rows`, which differ in the settings `keys`.

    `settings` holds what all the runs have in common, and `shared` the part of it that was chosen:
    the job, the option of each config group, what was typed, the seeds and the release.
    """

    keys: list[str]
    metrics: list[Metric]
    rows: list[Row]
    baselines: list[Row]
    settings: dict[str, str]
    shared: dict[str, str]
    failures: list[str]
    notes: list[str]
    warnings: list[str]

    def with_short_paths(self) -> "Comparison":
        """This comparison, without the folders that the paths in a column have in common."""
        count, rows = len(self.rows), shortened([*self.rows, *self.baselines])
        return replace(self, rows=rows[:count], baselines=rows[count:])

    @property
    def contests(self) -> list[list[Row]]:
        """The rows that took each test, followed by its baselines."""
        return _contests([*self.rows, *self.baselines])


def compare_jobs(
    runs: Mapping[Path, Result],
    goals: Goals,
    metrics: list[str] | None = None,
    average: str | None = None,
) -> list[Comparison]:
    """As `compare`, but for each job apart: crowds and gestures share no setting or metric.

    A job that has none of `metrics` is left out.
    """
    scored: dict[str, set[str]] = defaultdict(set)
    for result in runs.values():
        if result.finished:
            scored[result.job].update(result.metrics)
    if len(scored) < 2:
        return [compare(runs, goals, metrics, average)]
    _require_metrics(sorted(set().union(*scored.values())), metrics)
    wanted = {
        job: [pattern for pattern in metrics or [] if select(list(names), [pattern])]
        for job, names in sorted(scored.items())
    }
    parts: dict[str, dict[Path, Result]] = {job: {} for job in wanted if wanted[job] or not metrics}
    for folder, result in runs.items():
        if result.job in parts:
            parts[result.job][folder] = result
        elif not result.finished:  # it is listed all the same, under the last table
            parts[max(parts)][folder] = result
    return [compare(part, goals, wanted[job], average) for job, part in parts.items()]


def compare(
    runs: Mapping[Path, Result],
    goals: Goals,
    metrics: list[str] | None = None,
    average: str | None = None,
    baselines: bool = True,
) -> Comparison:
    """Pool `runs` by configuration, and rank them.

    Args:
        runs: By folder.
        goals: Which metrics lead, and which way they are better.
        metrics: Globs for the metrics to show instead.
        average: A setting to average over.
        baselines: Whether the baselines that the runs scored get rows, and are ranked too.
    """
    failures = [
        f"{' '.join(result.overrides)} ({folder}): {result.error}".lstrip()
        for folder, result in runs.items()
        if not result.finished
    ]
    finished = [result for result in runs.values() if result.finished]
    if not finished:
        raise InputError("\n  ".join(["There is no finished run to compare.", *failures]))
    results = [comparable(result) for result in finished]
    swept = varied_keys(results)
    results, notes = without_repeats(results, swept)
    settings, shared = common_settings(results)
    warnings = _dropped_tunings(results, swept)
    if average:
        results, more_notes = averaged(results, swept, average)
        notes += more_notes
    names = sorted({name for result in results for name in result.metrics}, key=natural_order)
    shown = select(names, metrics) if metrics else goals.leading(names)
    _require_metrics(names, metrics)
    results = [replace(r, settings=r.settings | {"data": data_label(r)}) for r in results]
    keys = varied_keys(results)  # less what was averaged over, and with the data if that differs
    units = {result.units for result in results}
    if len(units) > 1:  # a heading cannot name them, so each row does
        results = [replace(r, settings=r.settings | {"in": r.units[1]}) for r in results]
        keys.append("in")
    length, error = units.pop() if len(units) == 1 else ("", "")
    described = [goals.describe(name, length or "", error or "") for name in shown]
    rows = pooled(results, keys, shown)
    contests = _contests(rows) if baselines else []
    others = [row for contest in contests for row in baseline_rows(contest, shown, goals)]
    for contest in _contests(rows + others):
        for metric in described:
            rank(contest, metric)
    notes += _caveats(results, rows, shown)
    return Comparison(keys, described, rows, others, settings, shared, failures, notes, warnings)


def _caveats(results: list[Result], rows: list[Row], metrics: list[str]) -> Iterator[str]:
    """What limits the meaning of the `rows` that `results` were pooled into."""
    if partial := [m for m in metrics if any(_lacks_seeds(row, m) for row in rows)]:
        yield f"Some runs have no {', '.join(partial)}: the mean is over the others."
    for note in dict.fromkeys(note for result in results for note in result.notes):
        everywhere = all(note in result.notes for result in results)
        yield note if everywhere else f"On some of the data, {note}"
    if len({row.contest for row in rows}) > 1:
        yield "Runs scored on different data, in other units or ways are ranked apart."


def _require_metrics(names: list[str], patterns: list[str] | None) -> None:
    for pattern in patterns or []:
        if not select(names, [pattern]):
            raise unknown("metric", pattern, names)


def _dropped_tunings(results: list[Result], keys: list[str]) -> list[str]:
    """A warning for each configuration whose scores are not all those of a tuned model."""
    warnings = []
    for values, group in grouped(results, keys).items():
        if dropped := sum(result.metrics.get(_KEPT) == 0 for result in group):
            which = " ".join(f"{key}={value}" for key, value in zip(keys, values, strict=True))
            runs = f" in {dropped} of {len(group)} runs" * (len(group) > 1)
            warnings.append(
                f"The tuning{f' of {which}' * bool(which)} did not help on the validation data"
                f"{runs}, and was dropped. Those scores are the untuned model's."
            )
    return warnings


def _lacks_seeds(row: Row, metric: str) -> bool:
    return metric in row.estimates and len(row.estimates[metric].values) < row.runs


def _contests(rows: list[Row]) -> list[list[Row]]:
    contests = defaultdict(list)
    for row in rows:
        contests[row.contest].append(row)
    return list(contests.values())
