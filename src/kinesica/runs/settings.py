"""Which settings some runs share, and which tell them apart."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from kinesica.runs.contest import ABSENT
from kinesica.runs.result import Result

_NEVER_COMPARED = {"seed", "threads"}
_LAST_RESORTS = {"data", "code"}  # become columns only where no real setting tells runs apart
_UNRESOLVED = re.compile(r"\$\{oc\.select:([\w.]+),(\w+)\}")  # as 0.1.0 stored some values


def comparable(result: Result) -> Result:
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


def data_label(result: Result) -> str | None:
    """A short name for a run's data. Inputs that follow the seed count as one data set."""
    sources = ("dataset.", "model.path")
    if any(k.startswith(sources) and "${seed}" in str(v) for k, v in result.settings.items()):
        return None
    return result.data.get("inputs", result.data.get("checksum", ""))[:8]


def value_of(result: Result, key: str) -> str:
    """A run's setting, as a table shows it."""
    value = result.job if key == "job" else result.settings.get(key)
    return ABSENT if value is None else str(value)


def grouped(results: Iterable[Result], keys: Iterable[str]) -> dict[tuple[str, ...], list[Result]]:
    """`results`, by their values of the settings `keys`."""
    groups, keys = defaultdict(list), list(keys)
    for result in results:
        groups[tuple(value_of(result, key) for key in keys)].append(result)
    return groups


def varied_keys(results: list[Result]) -> list[str]:
    """The settings that tell `results` apart: those typed, then any that these do not explain."""
    present = {key for result in results for key in result.settings} - _NEVER_COMPARED
    typed = dict.fromkeys(key for r in results for key in r.typed_keys if key in present)
    keys = [key for key in ["job", "version", *typed] if len(grouped(results, [key])) > 1]
    groups = grouped(results, keys)
    for key in sorted(present, key=lambda key: (key in _LAST_RESORTS, key.count("."), key)):
        if any(len({value_of(result, key) for result in group}) > 1 for group in groups.values()):
            keys.append(key)
            groups = grouped(results, keys)
    return keys


def common_settings(results: list[Result]) -> tuple[dict[str, str], dict[str, str]]:
    """The settings that all `results` have alike, and those among them that someone chose."""
    first, common = results[0], {}
    for key in ["job", *sorted(first.settings.keys() - {"seed"})]:
        if all(value_of(result, key) == value_of(first, key) for result in results):
            common[key] = value_of(first, key)
    common = {key: value for key, value in common.items() if value not in (ABSENT, "")}
    groups = {key.partition(".")[0] for key in first.settings if "." in key}
    chosen = {"job", "version", *groups, *(key for result in results for key in result.typed_keys)}
    seeds = ",".join(map(str, sorted({result.seed for result in results})))
    return common, {key: value for key, value in common.items() if key in chosen} | {"seed": seeds}


def natural_order(text: str) -> list[str | int]:
    """A sort key under which sequence_2 comes before sequence_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", text))]
