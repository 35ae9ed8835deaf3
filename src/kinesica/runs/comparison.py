"""Many runs as one grid: what varied, each configuration pooled over its seeds, and the best."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kinesica.base.errors import InputError, unknown
from kinesica.base.files import checksum
from kinesica.base.outputs import is_output
from kinesica.runs.contest import ABSENT, Row, baseline_rows, rank, shortened
from kinesica.runs.estimate import Estimate
from kinesica.runs.goals import Goals, Metric, select
from kinesica.runs.result import CONFIG_FILE, RESULT_FILE, Result

_NEVER_COMPARED = {"seed", "threads"}
_LAST_RESORTS = {"data", "code"}  # become columns only where no real setting tells runs apart
# The settings that make a test. Deeper ones of the evaluation belong to a contestant.
_RULES = re.compile(r"evaluation(\.\w+)?|one_step\.(goals|absolute_clock|split)")
_UNRESOLVED = re.compile(r"\$\{oc\.select:([\w.]+),(\w+)\}")  # as 0.1.0 stored some values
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


def find_runs(folders: Iterable[Path]) -> dict[Path, Result]:
    """Every run under `folders`. One whose record cannot be read counts as failed."""
    runs: dict[Path, Result] = {}
    for folder in map(Path.expanduser, folders):
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder.")
        configs = folder.rglob(CONFIG_FILE)
        started = [f for f in configs if f.with_name("tensorboard").is_dir() or is_output(f)]
        for file in sorted([*folder.rglob(RESULT_FILE), *started]):
            try:
                runs[file.parent] = runs.get(file.parent) or Result.read(file.parent)
            except InputError as refusal:
                runs[file.parent] = Result("failed", error=str(refusal))
    return runs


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
    results, notes = _without_repeats([_comparable(result) for result in finished])
    settings, shared = _common_settings(results)
    warnings = _dropped_tunings(results)
    if average:
        results, more_notes = _averaged(results, average)
        notes += more_notes
    names = sorted({name for result in results for name in result.metrics}, key=_natural_order)
    shown = select(names, metrics) if metrics else goals.leading(names)
    _require_metrics(names, metrics)
    results = [replace(r, settings=r.settings | {"data": _data_label(r)}) for r in results]
    keys = _varied_keys(results)
    units = {result.units for result in results}
    if len(units) > 1:  # a heading cannot name them, so each row does
        results = [replace(r, settings=r.settings | {"in": r.units[1]}) for r in results]
        keys.append("in")
    length, error = units.pop() if len(units) == 1 else ("", "")
    described = [goals.describe(name, length or "", error or "") for name in shown]
    rows = _pooled(results, keys, shown)
    contests = _contests(rows) if baselines else []
    others = [row for contest in contests for row in baseline_rows(contest, shown, goals)]
    for contest in _contests(rows + others):
        for metric in described:
            rank(contest, metric)
    if partial := [m for m in shown if any(_lacks_seeds(row, m) for row in rows)]:
        notes.append(f"Some runs have no {', '.join(partial)}: the mean is over the others.")
    for note in dict.fromkeys(note for result in results for note in result.notes):
        everywhere = all(note in result.notes for result in results)
        notes.append(note if everywhere else f"On some of the data, {note}")
    if len({row.contest for row in rows}) > 1:
        notes.append("Runs scored on different data, in other units or ways are ranked apart.")
    return Comparison(keys, described, rows, others, settings, shared, failures, notes, warnings)


def _require_metrics(names: list[str], patterns: list[str] | None) -> None:
    for pattern in patterns or []:
        if not select(names, [pattern]):
            raise unknown("metric", pattern, names)


def _natural_order(text: str) -> list[str | int]:
    """A sort key under which sequence_2 comes before sequence_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", text))]


def _value(result: Result, key: str) -> str:
    value = result.job if key == "job" else result.settings.get(key)
    return ABSENT if value is None else str(value)


def _grouped(results: Iterable[Result], keys: Iterable[str]) -> dict[tuple[str, ...], list[Result]]:
    groups, keys = defaultdict(list), list(keys)
    for result in results:
        groups[tuple(_value(result, key) for key in keys)].append(result)
    return groups


def _varied_keys(results: list[Result]) -> list[str]:
    """The settings that tell `results` apart: those typed, then any that these do not explain."""
    present = {key for result in results for key in result.settings} - _NEVER_COMPARED
    typed = dict.fromkeys(key for r in results for key in r.typed_keys if key in present)
    keys = [key for key in ["job", "version", *typed] if len(_grouped(results, [key])) > 1]
    groups = _grouped(results, keys)
    for key in sorted(present, key=lambda key: (key in _LAST_RESORTS, key.count("."), key)):
        if any(len({_value(result, key) for result in group}) > 1 for group in groups.values()):
            keys.append(key)
            groups = _grouped(results, keys)
    return keys


def _common_settings(results: list[Result]) -> tuple[dict[str, str], dict[str, str]]:
    """The settings that all `results` have alike, and those among them that someone chose."""
    first, common = results[0], {}
    for key in ["job", *sorted(first.settings.keys() - {"seed"})]:
        if all(_value(result, key) == _value(first, key) for result in results):
            common[key] = _value(first, key)
    common = {key: value for key, value in common.items() if value not in (ABSENT, "")}
    groups = {key.partition(".")[0] for key in first.settings if "." in key}
    chosen = {"job", "version", *groups, *(key for result in results for key in result.typed_keys)}
    seeds = ",".join(map(str, sorted({result.seed for result in results})))
    return common, {key: value for key, value in common.items() if key in chosen} | {"seed": seeds}


def _dropped_tunings(results: list[Result]) -> list[str]:
    """A warning for each configuration whose scores are not all those of a tuned model."""
    keys, warnings = _varied_keys(results), []
    for values, group in _grouped(results, keys).items():
        if dropped := sum(result.metrics.get(_KEPT) == 0 for result in group):
            which = " ".join(f"{key}={value}" for key, value in zip(keys, values, strict=True))
            runs = f" in {dropped} of {len(group)} runs" * (len(group) > 1)
            warnings.append(
                f"The tuning{f' of {which}' * bool(which)} did not help on the validation data"
                f"{runs}, and was dropped. Those scores are the untuned model's."
            )
    return warnings


def _without_repeats(results: list[Result]) -> tuple[list[Result], list[str]]:
    """One run for each configuration, seed and data: a repeat would fake a narrower interval."""
    groups = _grouped(results, _varied_keys(results))
    unique = {(key, r.seed, str(r.data)): r for key, group in groups.items() for r in group}
    repeats = len(results) - len(unique)
    note = f"Runs that repeat another's settings and seed are left out: {repeats}."
    return list(unique.values()), [note] * bool(repeats)


def _comparable(result: Result) -> Result:
    """`result`, with every setting resolved, and with the code that made it among them."""
    own_code = [value[:8] for name, value in result.versions.items() if name.endswith(".py")]
    made_by = {"version": result.versions.get("kinesica"), "code": " ".join(own_code) or None}
    settings = result.settings | made_by
    for key, value in settings.items():
        if isinstance(value, str) and (reference := _UNRESOLVED.fullmatch(value)):
            source, default = reference.groups()
            with suppress(ValueError):  # a word such as m stays as it is
                default = json.loads(default)
            settings[key] = settings.get(source, default)
    return replace(result, settings=settings)


def _data_label(result: Result) -> str | None:
    """A short name for a run's data. Inputs that follow the seed count as one data set."""
    sources = ("dataset.", "model.path")
    if any(k.startswith(sources) and "${seed}" in str(v) for k, v in result.settings.items()):
        return None
    return result.data.get("inputs", result.data.get("checksum", ""))[:8]


def _joined(values: Iterable[str]) -> str:
    """One checksum for several, or the value that they all have."""
    distinct = list(dict.fromkeys(values))
    return distinct[0] if len(distinct) == 1 else checksum(repr(distinct).encode())


def _lacks_seeds(row: Row, metric: str) -> bool:
    return metric in row.estimates and len(row.estimates[metric].values) < row.runs


def _averaged(results: list[Result], key: str) -> tuple[list[Result], list[str]]:
    """One result for each seed of each configuration, averaged over all the values of `key`."""
    keys = _varied_keys(results)
    if key not in keys:
        raise unknown("swept setting", key, keys)
    if len({result.units for result in results}) > 1:
        raise InputError(f"The runs are in different units, so they have no average over {key}.")
    others = [other for other in keys if other != key]
    levels = sorted({_value(result, key) for result in results})
    groups = _grouped(results, [*others, "seed"]).values()
    whole = [group for group in groups if sorted(_value(r, key) for r in group) == levels]
    if not whole:
        raise InputError(f"No configuration has a finished run for every {key}.")
    notes = [f"Averaged over {key} = {', '.join(levels)}."]
    if len(whole) < len(groups):
        notes.append(f"Seeds that lack a {key} are left out: {len(groups) - len(whole)}.")
    return [_mean_result(sorted(group, key=lambda r: _value(r, key))) for group in whole], notes


def _mean_result(results: list[Result]) -> Result:
    first = results[0]
    shared = [name for name in first.metrics if all(name in r.metrics for r in results)]
    return replace(
        first,
        metrics={name: statistics.fmean(r.metrics[name] for r in results) for name in shared},
        data={key: _joined(r.data.get(key, "") for r in results) for key in first.data},
    )


def _test_of(result: Result) -> str:
    """What a run was scored on, and how."""
    rules = sorted(item for item in result.settings.items() if _RULES.fullmatch(item[0]))
    return repr([result.job, result.data.get("checksum"), result.units, rules])


def _pooled(results: list[Result], keys: list[str], metrics: list[str]) -> list[Row]:
    rows = []
    contests: list[set[str]] = []
    groups = _grouped(results, keys)
    for values in sorted(groups, key=lambda values: list(map(_natural_order, values))):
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


def _contests(rows: list[Row]) -> list[list[Row]]:
    contests = defaultdict(list)
    for row in rows:
        contests[row.contest].append(row)
    return list(contests.values())
