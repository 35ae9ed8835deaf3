"""Time every feature beside its baseline, and print a Markdown table.

    KINESICA_DATA=FOLDER .venv/bin/python scripts/benchmark.py [WORD ...]

Words pick the cases whose title or module holds one. Each case runs in a process of its own, on one
thread. The exit status is 1 if a case misses the speed-up that it must reach.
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
from importlib import import_module
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import benchmarks
from benchmarks.harness import CASES

from kinesica.base.files import data_root

PATIENCE = 4.0  # seconds after which a side is not repeated


def fastest(work: Callable[[], object]) -> tuple[float, object]:
    """The least time of up to seven tries, and what the work returned."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < PATIENCE:
        start = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - start)
    return min(times), outcome


def peak_megabytes() -> float:
    """The most memory that this process, or any command it ran, has held so far."""
    peak = max(resource.getrusage(who).ru_maxrss for who in (0, resource.RUSAGE_CHILDREN))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def ratio(value: float) -> str:
    return f"{value:.0f}×" if value >= 10 else f"{value:.2g}×"


def run_case(module: str, title: str) -> tuple[list[str], bool]:
    """One row of the table, and whether it reaches its target."""
    import_module(module)
    with tempfile.TemporaryDirectory() as scratch:
        race = CASES[title](data_root(), Path(scratch))
        ours, our_outcome = fastest(race.ours)
        ours *= race.ours_scale
        row = [title, duration(ours), f"{peak_megabytes():.0f} MB"]
        if race.baseline is None:
            return [*row, "", "", ""], True
        theirs, their_outcome = (
            fastest(race.baseline) if callable(race.baseline) else (race.baseline, None)
        )
        theirs *= race.baseline_scale
        if race.check:
            race.check(our_outcome, their_outcome)
    reached = theirs / ours >= (race.must or -math.inf)
    target = "" if race.must is None else ratio(race.must) + ("" if reached else " **missed**")
    return [*row, f"{race.against}: {duration(theirs)}", ratio(theirs / ours), target], reached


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
