"""Time every feature beside its baseline, and print a Markdown table.

    KINESICA_DATA=FOLDER .venv/bin/python scripts/benchmark.py [WORD ...]

Words pick the cases whose title or module holds one. Each case runs in a process of its own, on one
thread. The exit status is 1 if a case misses the speed-up or the memory that it must reach.
The word `release` picks the cases that run release 0.1.0 beside today's code; they need git and the
repository's history.
"""

import math
import multiprocessing
import os
import pkgutil
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users' commands start from cached bytecode

import benchmarks
from benchmarks.harness import CASES

from kinesica.base.files import data_root

TRIES = 7  # of which the fastest counts
PATIENCE = 4.0  # seconds after which a side is not repeated


@dataclass
class Side:
    """One side of a race, with its times so far and what it last returned."""

    work: Callable[[], object]
    times: list[float] = field(default_factory=list)
    outcome: object = None

    def run(self) -> None:
        if len(self.times) < TRIES and sum(self.times) < PATIENCE:
            self.outcome = None
            start = time.perf_counter()
            self.outcome = self.work()
            self.times.append(time.perf_counter() - start)


def peak_megabytes() -> float:
    """The most memory that this process, or any command it ran, has held so far."""
    peak = max(resource.getrusage(who).ru_maxrss for who in (0, resource.RUSAGE_CHILDREN))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def ratio(value: float) -> str:
    return f"{value:.0f}×" if value >= 10 else f"{value:.2g}×"


def marked(target: str, reached: bool) -> str:
    return target if reached else f"{target} **missed**"


def run_case(module: str, title: str) -> tuple[list[str], bool]:
    """One row of the table, and whether it reaches its target."""
    import_module(module)
    with tempfile.TemporaryDirectory() as scratch:
        race = CASES[title](data_root(), Path(scratch))
        sides = [Side(work) for work in (race.ours, race.baseline) if callable(work)]
        sides[0].run()
        peak = peak_megabytes()
        # The sides take turns, so that both meet the same machine.
        for side in sides[::-1] * TRIES:
            side.run()
        if race.check:
            race.check(*(side.outcome for side in sides))
    ours = min(sides[0].times) * race.ours_scale
    fits = peak <= (race.megabytes or math.inf)
    limit = "" if race.megabytes is None else marked(f"{race.megabytes:.0f} MB", fits)
    row = [title, duration(ours), f"{peak:.0f} MB"]
    if race.baseline is None:
        return [*row, "", "", limit], fits
    theirs = min(sides[1].times) if callable(race.baseline) else race.baseline
    theirs *= race.baseline_scale
    reached = theirs / ours >= (race.must or -math.inf)
    target = "" if race.must is None else marked(ratio(race.must), reached)
    row += [f"{race.against}: {duration(theirs)}", ratio(theirs / ours)]
    return [*row, ", ".join(filter(None, [target, limit]))], reached and fits


def titles(module: str) -> list[str]:
    import_module(module)
    return list(CASES)


def isolated(function: Callable, *arguments: str):
    """Call `function` in a fresh process, which inherits no memory and no warm cache."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(words: list[str]) -> int:
    print("| Work | Time | Peak memory | Baseline | Speed-up | Must reach |")
    print("| --- | --: | --: | --- | --: | --: |")
    modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__, "benchmarks.")]
    named = [module for module in modules if module.partition(".")[2] in words]
    missed = False
    for module in named or modules:
        for title in isolated(titles, module):
            if named or not words or any(word.lower() in title.lower() for word in words):
                row, reached = isolated(run_case, module, title)
                print("|", " | ".join(row), "|", flush=True)
                missed |= not reached
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
