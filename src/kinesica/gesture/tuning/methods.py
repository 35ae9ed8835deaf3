"""The hand-off from training to duels with a simulated judge: the `tuner` of a gesture job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from kinesica.base.arguments import flag, one_of, real_number, whole_number
from kinesica.base.errors import InputError
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.take import Take
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.tuning.clips import LEAD_IN, Clips, cut, spoken_places, spread_evenly
from kinesica.gesture.tuning.gestures import gestures_of
from kinesica.gesture.tuning.judges import PAPER_CLIP, Judge
from kinesica.gesture.tuning.objectives import ControlObjective, WeightObjective

HELD_OUT_CLIPS = 24  # the most that are taken from the validation takes, and from the test takes

Prepared = tuple[Any, Sequence[Any]]
"""A tuner, and its objectives on the training, validation and test takes."""


@dataclass(frozen=True)
class TuningMethod(ABC):
    """What every way of tuning a generator is given.

    Args:
        algorithm: The class of the tuner that proposes the duels, from `kinesica.preference`.
        duels: How many the judge answers.
        clips: The most that are cut from the training takes, from their start.
        frames: In a clip, without its lead-in, which is performed and not scored.
        flip: The share of the judge's answers that are reversed.
        always_keep: Whether to keep the result even if the validation takes do not improve.
    """

    algorithm: Callable[..., Any]
    duels: int
    clips: int
    frames: int
    flip: float = 0.0
    always_keep: bool = False

    def __post_init__(self) -> None:
        whole_number(self.duels, "duels", least=0)
        whole_number(self.clips, "clips")
        whole_number(self.frames, "frames", least=FPS)
        real_number(self.flip, "flip", least=0, most=0.5)
        flag(self.always_keep, "always_keep")

    def plan(
        self, generator: Generator, judge: Judge, dataset: Dataset, seed: int
    ) -> Callable[[], Prepared]:
        """The `prepare` of a `TuneByDuels` callback, which tunes `generator` once it is trained.

        The clips are cut and the judge is tried at once, so that a refusal costs no training.
        """
        parts = [self._cut(dataset, takes) for takes in dataset.splits]
        human, speech = parts[0].human, parts[0].prosody[:, LEAD_IN:]
        assert human is not None
        loss = judge(Performance(dataset.body, human, speech, human))
        if not (isinstance(loss, torch.Tensor) and loss.shape in ((), (len(human),))):
            raise InputError("A judge must return a tensor with one loss for each clip.")
        return partial(self._prepare, generator, judge, parts, seed)

    @abstractmethod
    def _prepare(
        self, generator: Generator, judge: Judge, parts: list[Clips], seed: int
    ) -> Prepared: ...

    def _cut(self, dataset: Dataset, takes: Sequence[Take]) -> Clips:
        frames = min(self.frames, max(map(len, takes)))
        speech = [take.prosody for take in takes]
        places = spoken_places(speech, frames)
        if not places:
            raise InputError(f"{takes[0]} has too little speech for duels.")
        is_training = takes is dataset.train
        places = places[: self.clips] if is_training else spread_evenly(places, HELD_OUT_CLIPS)
        human = [dataset.body.rotations(takes[i].motion[at : at + frames]) for i, at in places]
        return Clips(cut(speech, places, frames, LEAD_IN), LEAD_IN, torch.stack(human))


@dataclass(frozen=True)
class WeightTuning(TuningMethod):
    """The paper's method: DBGD on the factored CRBM's weights, with all clips in every duel.

    Args:
        explore_degrees: How far a challenger's joints are from the incumbent's (RMS).
        exploit_degrees: The same for the step that a win earns. By default it is the whole way,
            which saves performing the new incumbent again.
        adapt: Whether both steps shrink while challengers seldom win. The paper's do not.
        weights: "all" of the layer's, as in the paper, or "context": only those that read the
            speech, which leaves the model's own dynamics as they were trained.
    """

    duels: int = 1000
    clips: int = 10
    frames: int = PAPER_CLIP
    explore_degrees: float = 2.5
    exploit_degrees: float | None = None
    adapt: bool = True
    weights: str = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        real_number(self.explore_degrees, "explore_degrees", above=0, most=45)
        flag(self.adapt, "adapt")
        one_of(self.weights, "weights", ("all", "context"))
        if self.exploit_degrees is not None:
            real_number(self.exploit_degrees, "exploit_degrees", above=0, most=45)

    def _prepare(
        self, generator: Generator, judge: Judge, parts: list[Clips], seed: int
    ) -> Prepared:
        objectives = [WeightObjective(generator, judge, c, seed, self.weights) for c in parts]
        explore = objectives[0].step_for(self.explore_degrees)
        exploit = explore * ((self.exploit_degrees or self.explore_degrees) / self.explore_degrees)
        tuner = self.algorithm(objectives[0].module, explore, exploit, adapt=self.adapt, seed=seed)
        return tuner, objectives


@dataclass(frozen=True)
class ControlTuning(TuningMethod):
    """What a study does: the reward tuner on the controls and gestures, a clip to a duel."""

    duels: int = 40
    clips: int = 48
    frames: int = 6 * FPS

    def _prepare(
        self, generator: Generator, judge: Judge, parts: list[Clips], seed: int
    ) -> Prepared:
        objectives = [ControlObjective(generator, judge, clips, seed) for clips in parts]
        train = objectives[0]
        describe, gestures = train.rollouts.describe, gestures_of(train.rollouts)
        tuner = self.algorithm(train.module, describe, train.trials, items=gestures, seed=seed)
        return tuner, objectives
