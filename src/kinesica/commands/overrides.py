"""What the user typed, as Hydra overrides. A path is kept as typed, whatever it looks like."""

import os
import re
from collections.abc import Collection

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from kinesica.base.errors import InputError

# The last parts of the keys that take a path: to write, and to read.
WRITTEN = {"dir", "output", "picture", "study"}
_READ = {"path", "input", "character", "cues", "homography", "model", "site"}


def as_override(typed: str, groups: Collection[str], sweeping: bool) -> str:
    """`typed`, quoted wherever Hydra would refuse its value or read a path as something else.

    Args:
        typed: one KEY=VALUE of the command line.
        groups: the keys that pick a config group's option.
        sweeping: whether commas may list several values.
    """
    key, equals, value = typed.partition("=")
    if not (key and equals) and not key.startswith("~"):
        raise InputError(f"'{typed}' is not a setting: write KEY=VALUE, or see --help.")
    if key.partition(".")[0] in ("controls", "bones"):  # the library checks the names in these
        key, typed = f"++{key}", f"++{typed}"
    name = key.lstrip("+").rpartition(".")[2]
    if key in groups and re.fullmatch(r"[\w.,-]+", value):  # an option may be called 2024
        return f"{key}={','.join(map(_literal, value.split(',')))}"
    if name not in WRITTEN | _READ or key in groups or value == "null":
        return typed if _parsed(typed) else f"{key}={_quoted(value)}"
    # A shell leaves this for a variable that is not set, and it would mean the current folder.
    if equals and not value.strip("'\"") and name != "cues":
        raise InputError(f"{key}= is empty: name a file or a folder.")
    if _is_quoted(value):
        return f"{key}={value[0]}{expand_home(value[1:-1])}{value[0]}"
    # Commas and brackets list several inputs, unless there is one of that very name.
    if name in _READ and not os.path.lexists(expand_home(value)):
        if value.startswith("[") and value.endswith("]"):
            return typed if name == "homography" else f"{key}=[{_paths(value[1:-1])}]"
        if sweeping:
            return typed if value.endswith(")") and _parsed(typed) else f"{key}={_paths(value)}"
    return f"{key}={_literal(value)}"


def with_cues_joined(typed: list[str]) -> list[str]:
    """`typed`, with all its `cues=` as one. Hydra would keep only the last."""
    cues = [each for each in typed if each.startswith("cues=")]
    if len(cues) < 2:
        return typed
    joined = ",".join(each.removeprefix("cues=").strip("[]'\"") for each in cues)
    return [*(each for each in typed if each not in cues), f"cues={joined}"]


def expand_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 (Path would also drop a leading ./)


def _literal(typed: str) -> str:
    """The value that Hydra reads as exactly `typed`, with a leading ~ for the home folder."""
    text = expand_home(typed)
    override = _parsed(f"key={text}")
    return text if override and override[0].value() == text else _quoted(text)


def _paths(listed: str) -> str:
    """Paths with commas between them. Whoever quotes one of them gets Hydra's own reading."""
    parts = [part.strip() for part in listed.split(",")]
    quoting = any(part.startswith(("'", '"')) for part in parts)
    return listed if quoting else ",".join(map(_literal, parts))


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "'\""


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _parsed(override: str) -> list[Override]:
    """`override` as Hydra reads it, or nothing if it is outside Hydra's grammar."""
    try:
        return OverridesParser.create().parse_overrides([override])
    except HydraException:
        return []
