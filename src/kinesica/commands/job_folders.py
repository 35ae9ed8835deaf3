"""The name of each job's folder in a sweep, which is also its name in TensorBoard."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kinesica.base.files import checksum

_LONGEST_VALUE, _LONGEST_NAME = 24, 100


@dataclass(frozen=True)
class JobFolders:
    """Names a job by the settings that are swept, and a checksum of all.

    Where an earlier sweep has used that name, the other settings are added to it.

    Args:
        swept: The values of each setting that has several, in the order of the command line.
        existing: The names in the sweep's folder. A job that is among them keeps its name, so a
            repeated sweep finds it, whatever is swept this time.
    """

    swept: Mapping[str, Sequence[str]] = field(default_factory=dict)
    existing: Sequence[str] = ()

    def __call__(self, job: str, overrides: Sequence[str]) -> str:
        ending = f"_{checksum(repr([job, sorted(overrides)]).encode())[:8]}"
        if earlier := [name for name in self.existing if name.endswith(ending)]:
            return earlier[0]
        values = dict(override.lstrip("+").partition("=")[::2] for override in sorted(overrides))
        swept = [key for key in self.swept if key in values]
        short = {key: self._shortened(key, values[key]) for key in [*swept, *values]}
        parts = {key: f"{_plain(key)}-{value}" for key, value in short.items()}
        if len("_".join(parts[key] for key in swept)) > _LONGEST_NAME:  # the values matter most
            parts |= {key: short[key] for key in swept}
        name = "_".join(parts[key] for key in swept)
        if not name or any(other.rpartition("_")[0] == name for other in self.existing):
            name = "_".join(parts.values())
        if len(name) > _LONGEST_NAME:  # or what tells it from the earlier sweep's may be cut off
            name = "_".join(short.values())
        return (name[:_LONGEST_NAME] or job) + ending

    def _shortened(self, key: str, value: str) -> str:
        """A few letters of `value` that tell it from the others that `key` is swept over."""
        others = list(self.swept.get(key, ()))
        if len(set(map(_last_part, others))) == len(others):
            return _last_part(value)
        shared = os.path.commonprefix([other.strip("'") for other in others])  # noqa: RUF071
        whole_words = re.sub(r"[^\W_]{0,8}$", "", shared)
        return _plain(value.strip("'").removeprefix(whole_words))[:_LONGEST_VALUE]


def _last_part(value: str) -> str:
    """The beginning of a value or, of a path, of its last part."""
    return _plain(re.sub(r".*/(?=.)", "", value))[:_LONGEST_VALUE]


def _plain(text: str) -> str:
    """`text` in a folder's letters. A number's minus becomes an m, as in 1 and m1."""
    signed = re.sub(r"(?<![\w.])-(?=\.?\d)", "m", text)
    return re.sub(r"[^\w.]+", "-", signed).strip("-")
