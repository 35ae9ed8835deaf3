"""The commands that need no model."""

import random

from benchmarks.harness import Race, case, command, import_torch
from kinesica.runs.result import Result


def write_runs(folder, count):
    """`count` made-up results, of the size that a crowd job leaves."""
    draw = random.Random(0)
    for index in range(count):
        settings = {"strategy": f"s{index // 20}", "interaction": f"i{index // 5 % 4}"}
        overrides = [f"{key}={value}" for key, value in settings.items()]
        settings |= {f"model.setting_{n}": n for n in range(50)}
        names = ["entropy", "ade", "fde", "min_ade", *(f"detail_{n}" for n in range(40))]
        metrics = {name: draw.random() for name in names}
        Result("finished", metrics, "crowd", index % 5, overrides, settings).save(
            folder / str(index)
        )
    return folder


@case("`kinesica crowd --help`")
def show_help(data, scratch):
    return Race(command("crowd", "--help"), import_torch, "importing torch", must=2)


@case("`kinesica compare`, 200 runs")
def compare(data, scratch):
    return Race(command("compare", write_runs(scratch, 200)), import_torch, "importing torch", 1)


@case("`kinesica compare`, 2,000 runs")
def compare_many(data, scratch):
    return Race(command("compare", write_runs(scratch, 2000)))


@case("`kinesica compare` to an HTML report, 200 runs")
def report(data, scratch):
    return Race(command("compare", write_runs(scratch, 200), "-o", scratch / "report.html"))
