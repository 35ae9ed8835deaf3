"""Reading and cutting tracks."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Race, case
from kinesica.crowd.data.read import read_scene
from kinesica.crowd.data.windows import cut_windows


def walks(people, steps):
    """Random walks in order of time, as a tracker writes them."""
    random = np.random.default_rng(0)
    start = random.uniform(0, 50, (people, 1, 2))
    x, y = (start + random.normal(0.3, 0.1, (people, steps, 2)).cumsum(1)).reshape(-1, 2).T
    frame = (np.arange(people)[:, None] + np.arange(steps)).ravel()
    table = pd.DataFrame(
        {"time": frame * 0.4, "id": np.arange(people).repeat(steps), "x": x, "y": y}
    )
    return table.sort_values("time", kind="stable").round(3)


def parsed(path, **parsing):
    """pandas alone. Given a path and not an open file, it would use several threads."""
    with path.open("rb") as file:
        return pd.read_csv(file, **parsing)


@case("Reading a million track rows, CSV")
def csv(data, scratch):
    walks(10_000, 100).to_csv(path := scratch / "tracks.csv", index=False)
    return Race(lambda: read_scene(path), lambda: parsed(path), "pandas.read_csv")


@case("Reading a million track rows, ETH/UCY text")
def text(data, scratch):
    table = walks(10_000, 100)
    table["time"] = (table["time"] * 25).round()
    table.to_csv(path := scratch / "tracks.txt", sep="\t", index=False, header=False)
    bare = partial(parsed, path, sep=r"\s+", header=None)
    return Race(lambda: read_scene(path), bare, "pandas.read_csv")


@case("Reading one track of a million rows")
def one_track(data, scratch):
    walks(1, 1_000_000).to_csv(long := scratch / "long.csv", index=False)
    walks(1, 100_000).to_csv(short := scratch / "short.csv", index=False)
    against = "ten times a tenth of it"
    return Race(lambda: read_scene(long), lambda: read_scene(short), against, baseline_scale=10)


@case("Cutting Grand Central into windows (456,000 rows)")
def windows(data, scratch):
    scene = read_scene(data / "grand_central/tracks.csv")
    return Race(lambda: cut_windows([scene], scene.dt))
