"""A generator's scores on held-out speech, beside the mocap's and the baselines'."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from kinesica.base.errors import InputError, unknown
from kinesica.base.progress import track
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.take import Take
from kinesica.gesture.evaluation.baselines import BASELINES
from kinesica.gesture.evaluation.yardstick import Yardstick, coupling
from kinesica.gesture.taste.judges import paper
from kinesica.gesture.taste.performance import Performance

Animate = Callable[[Tensor, int], Motion]
"""Prosody (frames, 2) and a seed in, gestures of that length out."""

PAPER_CLIP = 114  # frames: a tenth of the paper's data


@torch.no_grad()
def evaluate(
    animate: Animate, dataset: Dataset, split: str = "test", seeds: int = 3, baselines: bool = True
) -> dict[str, float]:
    """Motion statistics, named `gesture/METRIC`, of `animate` on the speech of `split`.

    `mocap/` is the training motion scored in the same way, `human/` is the held-out motion's own
    coupling, and each baseline's scores go under its name.
    """
    takes = _held_out(dataset, split, seeds)
    yardstick = Yardstick(dataset.body, dataset.train, takes)
    scores = {}
    for name, contestant in _contestants(animate, dataset, baselines):
        runs = (_perform(contestant, takes, seed) for seed in range(seeds))
        scores[name] = yardstick.score([list(map(yardstick.track, run)) for run in runs], takes)
    scores["mocap"] = yardstick.score([yardstick.mocap], dataset.train)
    scores["human"] = coupling(yardstick.human, takes)
    return {f"{name}/{key}": value for name, row in scores.items() for key, value in row.items()}


@torch.no_grad()
def evaluate_paper(
    animate: Animate, dataset: Dataset, split: str = "test", seeds: int = 3, baselines: bool = True
) -> dict[str, float]:
    """Chiu and Marsella's metric, `gesture/paper_metric`, over clips of the speech of `split`."""
    takes, body = _held_out(dataset, split, seeds), dataset.body

    def losses(motion: Motion, take: Take) -> Tensor:
        length = min(PAPER_CLIP, len(take))
        series = (body.rotations(motion).cpu(), take.prosody, body.rotations(take.motion))
        return paper(
            Performance(body, *(x.unfold(0, length, length).movedim(-1, 1) for x in series))
        )

    scores = {}
    for name, contestant in _contestants(animate, dataset, baselines):
        runs = (map(losses, _perform(contestant, takes, seed), takes) for seed in range(seeds))
        scores[f"{name}/paper_metric"] = float(torch.cat([x for run in runs for x in run]).mean())
    return scores


def _held_out(dataset: Dataset, split: str, seeds: int) -> list[Take]:
    parts = {"validation": dataset.validation, "test": dataset.test}
    if split not in parts:
        raise unknown("evaluation.split", str(split), parts)
    if not (isinstance(seeds, int) and seeds >= 1):
        raise InputError(f"evaluation.seeds is a whole number from 1, not {seeds}.")
    return parts[split]


def _contestants(
    animate: Animate, dataset: Dataset, baselines: bool
) -> Iterator[tuple[str, Animate]]:
    rivals: dict[str, Animate] = {
        name: fit(dataset) for name, fit in BASELINES.items() if baselines
    }
    yield from track({"gesture": animate, **rivals}.items(), "Evaluating")


def _perform(animate: Animate, takes: Sequence[Take], seed: int) -> Iterator[Motion]:
    """Each take has a seed of its own, or all would share one stream of noise."""
    return (animate(take.prosody, seed * len(takes) + index) for index, take in enumerate(takes))
