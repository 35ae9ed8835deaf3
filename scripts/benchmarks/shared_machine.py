"""A control loop in a user's own program, which sets no thread count and shares its machine."""

import os
import subprocess
import sys
from pathlib import Path

import kinesica
from benchmarks import workloads
from benchmarks.harness import Race, case, repeat

SOURCE = Path(kinesica.__file__).parents[1]
CALLS = 50  # enough to meet the stalls, which the fastest single call would miss


def beside_a_busy_program(workload, *arguments):
    """A race of one of `workloads` with the libraries' default threads against one thread."""
    unset = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    ours = workloads.worker(workload, arguments, CALLS, unset, SOURCE)
    limited = repeat(workload(*arguments), CALLS)
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    subprocess.Popen([sys.executable, "-c", spin])
    return Race(ours, limited, "one thread", 0.8, ours_scale=1 / CALLS, baseline_scale=1 / CALLS)


@case("A planning step among 50 people, with default threads beside a busy program")
def plan(data, scratch):
    return beside_a_busy_program(workloads.planning_step, 50)
