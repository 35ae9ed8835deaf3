"""Training a crowd model on a long recording."""

from itertools import count

from benchmarks.harness import Race, case, command
from benchmarks.track_files import walks


@case("`kinesica crowd` on 3 million rows, with 10 training steps and 2,000 scored cases")
def long_recording(data, scratch):
    """What counts is the peak memory, which more steps or cases do not raise."""
    walks(30_000, 100).to_csv(path := scratch / "tracks.csv", index=False)
    brief = "training_steps=10", "evaluation.most_cases=2000", "one_step.most_cases=2000"
    settings = "crowd", "dataset=file", f"dataset.path={path}", *brief
    runs = (command(*settings, f"hydra.run.dir={scratch}/{number}") for number in count())
    return Race(lambda: next(runs)())
