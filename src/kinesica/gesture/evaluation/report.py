"""A generator's scores on held-out speech, beside the mocap's and the baselines'."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from kinesica.base.errors import InputError, unknown
from kinesica.base.progress import track
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.take import Take
from kinesica.gesture.evaluation.baselines import BASELINES
from kinesica.gesture.evaluation.yardstick import Yardstick, coupling

Animate = Callable[[Tensor, int], Motion]
"""Prosody (frames, 2) and a seed in, gestures of that length out."""


@torch.no_grad()
def evaluate(
    animate: Animate, dataset: Dataset, split: str = "test", seeds: int = 3, baselines: bool = True
) -> dict[str, float]:
    """Scores named `gesture/METRIC`, for `animate` on the speech of `split` with `seeds` seeds.

    `mocap/` is the training motion scored in the same way, `human/` is the held-out motion's own
    coupling, and each baseline's scores go under its name.
    """
    takes = held_out(dataset, split)
    if not (isinstance(seeds, int) and seeds >= 1):
        raise InputError(f"evaluation.seeds is a whole number from 1, not {seeds}.")
    yardstick = Yardstick(dataset.body, dataset.train, takes)
    rivals = {name: build(dataset) for name, build in BASELINES.items() if baselines}
    scores = {
        name: yardstick.score(
            [_perform(each, seed, takes, yardstick) for seed in range(seeds)], takes
        )
        for name, each in track({"gesture": animate, **rivals}.items(), "Evaluating")
    }
    scores["mocap"] = yardstick.score([yardstick.mocap], dataset.train)
    scores["human"] = coupling(yardstick.human, takes)
    return {f"{name}/{key}": value for name, row in scores.items() for key, value in row.items()}


def held_out(dataset: Dataset, split: str) -> list[Take]:
    """The takes of the part called `split`."""
    parts = {"validation": dataset.validation, "test": dataset.test}
    if split not in parts:
        raise unknown("evaluation.split", split, parts)
    return parts[split]


def _perform(
    animate: Animate, seed: int, takes: Sequence[Take], yardstick: Yardstick
) -> list[Tensor]:
    """Each take has a seed of its own, or all would share one stream of noise."""
    seeds = range(seed * len(takes), (seed + 1) * len(takes))
    return [
        yardstick.track(animate(take.prosody, own)) for take, own in zip(takes, seeds, strict=True)
    ]
