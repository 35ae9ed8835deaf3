"""Training a crowd model on a long recording."""

from itertools import count

import numpy as np
import pandas as pd

from benchmarks.harness import Race, case, command


@case("`kinesica crowd` on 3 million rows, with 10 training steps and 2,000 scored cases")
def long_recording(data, scratch):
    """What counts is the peak memory."""
    person, step = np.indices((30_000, 100)).reshape(2, -1)
    moves = np.random.default_rng(0).normal(0.3, 0.1, (2, 30_000, 100))
    x, y = moves.cumsum(-1).reshape(2, -1) + person % 50
    table = pd.DataFrame({"time": 0.4 * (person + step), "id": person, "x": x, "y": y})
    table.round(3).to_csv(path := scratch / "tracks.csv", index=False)
    brief = "training_steps=10", "evaluation.most_cases=2000", "one_step.most_cases=2000"
    settings = "crowd", "dataset=file", f"dataset.path={path}", *brief
    runs = (command(*settings, f"hydra.run.dir={scratch}/{number}") for number in count())
    return Race(lambda: next(runs)())
