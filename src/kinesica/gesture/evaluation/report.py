"""A generator's scores on held-out speech, beside the mocap's and the baselines'."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from kinesica.base.arguments import flag, one_of, whole_number
from kinesica.base.errors import InputError
from kinesica.base.progress import track
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.take import Take
from kinesica.gesture.evaluation.baselines import BASELINES
from kinesica.gesture.metrics.motion import MotionMetrics, coupling, mean_scores
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.whole_body import WholeBodyMetrics
from kinesica.gesture.tuning.judges import PAPER_CLIP, paper

Animate = Callable[[Tensor, int], Motion]
"""Prosody (frames, FEATURES) and a seed in, gestures of that length out."""


@dataclass(frozen=True)
class GestureEvaluation:
    """What every evaluation of gestures is given. Call one with `animate` and the data set.

    Args:
        split: The takes that are scored: "test", or "validation" for choosing settings.
        seeds: Performances of each take. Each is scored alone, and the scores are averaged.
        baselines: Whether to score ridge regression and motion matching too.
    """

    split: str = "test"
    seeds: int = 3
    baselines: bool = True

    def __post_init__(self) -> None:
        one_of(self.split, "split", ("validation", "test"))
        whole_number(self.seeds, "seeds")
        flag(self.baselines, "baselines")

    def _takes(self, dataset: Dataset) -> list[Take]:
        if not (takes := getattr(dataset, self.split)):
            raise InputError(f"The data set has no {self.split} takes to score.")
        return takes

    def _generators(self, animate: Animate, dataset: Dataset) -> Iterator[tuple[str, Animate]]:
        baselines = {name: fit(dataset) for name, fit in BASELINES.items() if self.baselines}
        yield from track({"gesture": animate, **baselines}.items(), "Evaluating")


class MotionEvaluation(GestureEvaluation):
    """Motion statistics on held-out speech. See `evaluate`."""

    @torch.no_grad()
    def __call__(self, animate: Animate, dataset: Dataset) -> dict[str, float]:
        takes = self._takes(dataset)
        metrics = MotionMetrics(dataset.body, dataset.train, takes)
        whole = WholeBodyMetrics(dataset.body, dataset.train, takes)
        scores = {}
        for name, generator in self._generators(animate, dataset):
            tracks, whole_scores = [], []
            for seed in range(self.seeds):
                motions = list(_perform(generator, takes, seed))
                tracks.append(list(map(metrics.track, motions)))
                whole_scores.append(whole.score(motions))
            scores[name] = metrics.score(tracks, takes) | mean_scores(whole_scores)
        scores["mocap"] = metrics.score([metrics.mocap], dataset.train)
        scores["mocap"] |= whole.score_training(self.seeds)
        if all(take.speech for take in takes):  # a synthetic voice is not what the speaker followed
            scores["human"] = coupling(metrics.human, takes)
        return {f"{who}/{key}": value for who, row in scores.items() for key, value in row.items()}


class PaperEvaluation(GestureEvaluation):
    """Chiu and Marsella's metric, `gesture/paper_metric`, over clips of held-out speech."""

    @torch.no_grad()
    def __call__(self, animate: Animate, dataset: Dataset) -> dict[str, float]:
        takes, body = self._takes(dataset), dataset.body

        def losses(motion: Motion, take: Take) -> Tensor:
            length = min(PAPER_CLIP, len(take))
            series = (body.rotations(motion).cpu(), take.prosody, body.rotations(take.motion))
            clips = (each.unfold(0, length, length).movedim(-1, 1) for each in series)
            return paper(Performance(body, *clips))

        scores = {}
        for name, generator in self._generators(animate, dataset):
            runs = (_perform(generator, takes, seed) for seed in range(self.seeds))
            by_take = [loss for run in runs for loss in map(losses, run, takes)]
            scores[f"{name}/paper_metric"] = float(torch.cat(by_take).mean())
        return scores


def evaluate(
    animate: Animate,
    dataset: Dataset,
    split: str = GestureEvaluation.split,
    seeds: int = GestureEvaluation.seeds,
    baselines: bool = GestureEvaluation.baselines,
) -> dict[str, float]:
    """Motion statistics of a generator on held-out speech, each named `gesture/METRIC`.

    `mocap/` is the training motion scored in the same way, `human/` is the held-out motion's own
    coupling, and each baseline's scores go under its name.

    Args:
        animate: Turns prosody and a seed into a motion of that length, as `Generator.animate` does.
        dataset: The takes that it was trained on, and those that were held out.
        split, seeds, baselines: As in `GestureEvaluation`.
    """
    return MotionEvaluation(split, seeds, baselines)(animate, dataset)


def _perform(animate: Animate, takes: list[Take], seed: int) -> Iterator[Motion]:
    for index, take in enumerate(takes):
        # Each take has a seed of its own, or all would share one stream of noise.
        motion = animate(take.prosody, seed * len(takes) + index)
        if not (isinstance(motion, Motion) and motion.fps == FPS):
            given = motion if isinstance(motion, Motion) else f"a {type(motion).__name__}"
            raise InputError(f"animate must return a Motion at {FPS} fps, not {given}.")
        if len(motion) != len(take) or not motion.rotations.isfinite().all():
            raise InputError(f"The motion for {take} must be {len(take)} frames of finite numbers.")
        if motion.skeleton.names != take.motion.skeleton.names:
            raise InputError(f"The motion has other joints than {take}: score it on its own data.")
        yield motion
