"""What a benchmark case is: our way and a baseline's, timed in one process on the same threads."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Race:
    """Work to time. A baseline is a function, a known time in seconds, or absent.

    A baseline too slow to run whole does a share of the work, and `baseline_scale` multiplies its
    time. Likewise `ours_scale` turns our time into a cost per person, say. `must` is the speed-up,
    baseline over ours, to reach: 0.5 means "at most twice the baseline's time". `check` compares
    what the two sides returned, and raises if ours is worse. `megabytes` is the most memory that
    ours may take.
    """

    ours: Callable[[], object]
    baseline: Callable[[], object] | float | None = None
    against: str = ""
    must: float | None = None
    ours_scale: float = 1.0
    baseline_scale: float = 1.0
    check: Callable[[object, object], None] | None = None
    megabytes: float | None = None


Setup = Callable[[Path, Path], Race]
CASES: dict[str, Setup] = {}


def case(title: str) -> Callable[[Setup], Setup]:
    """Register `setup(data_folder, scratch_folder) -> Race`. The set-up itself is not timed."""

    def register(setup: Setup) -> Setup:
        CASES[title] = setup
        return setup

    return register


def repeat(work: Callable[[], object], calls: int) -> Callable[[], object]:
    """`work` so many times over, for what is too quick to time once."""

    def repeated() -> None:
        for _ in range(calls):
            work()

    return repeated


def command(*arguments: str | os.PathLike) -> Callable[[], object]:
    """A whole `kinesica` process, as a side of a race."""
    return _process("-m", "kinesica", *arguments)


def import_torch() -> object:
    """A whole process that only imports torch: the reference for start-up times."""
    return _process("-c", "import torch")()


def _process(*arguments: str | os.PathLike) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
