"""Tuning a freshly trained generator against a simulated judge: the `tuner` of a gesture job."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch

from kinesica.base.errors import InputError
from kinesica.base.progress import Log
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.taste.clips import LEAD_IN, Clips, cut, evenly, places
from kinesica.gesture.taste.judges import Judge
from kinesica.preference.callback import Contest, TuneByDuels
from kinesica.preference.dbgd import DBGD
from kinesica.preference.reward import RewardTuner
from kinesica.rating.arenas import ControlArena, WeightArena

HELD_OUT_CLIPS = 24

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning(ABC):
    """What every way of tuning is given: `duels` on up to `clips` clips of `frames` frames."""

    duels: int
    clips: int
    frames: int
    flip: float
    """The share of the judge's answers that are reversed."""
    always_keep: bool
    """Whether to keep the result without asking the validation data."""

    def __post_init__(self) -> None:
        for name, least in {"duels": 0, "clips": 1, "frames": 30}.items():
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise InputError(f"tuner.{name} is a whole number from {least}, not {value!r}.")
        if not isinstance(self.flip, int | float) or not 0 <= self.flip <= 0.5:
            raise InputError(f"tuner.flip is a share from 0 to 0.5, not {self.flip!r}.")

    @abstractmethod
    def contest(self, generator: Generator, judge: Judge, dataset: Dataset, seed: int) -> Contest:
        """Duels on the training takes, checked on the validation takes, reported on the test's."""


@dataclass(frozen=True)
class DbgdTuning(Tuning):
    """The paper's method: DBGD on the factored CRBM's weights, with all clips in every duel."""

    explore_degrees: float
    """How far a challenger's joints are from the incumbent's, as a root mean square."""
    exploit_degrees: float
    """The same for the step that a win earns."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("explore_degrees", "exploit_degrees"):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not 0 < value <= 45:
                raise InputError(f"tuner.{name} is an angle above 0 and up to 45, not {value!r}.")

    def contest(self, generator: Generator, judge: Judge, dataset: Dataset, seed: int) -> Contest:
        parts = _split(dataset, self.clips, self.frames, lead_in=0)
        arena, *others = (WeightArena(generator, judge, clips, seed) for clips in parts)
        explore = arena.step_for(self.explore_degrees)
        exploit = explore * (self.exploit_degrees / self.explore_degrees)
        return Contest(arena.module, DBGD(arena.module, explore, exploit, seed), arena, *others)


@dataclass(frozen=True)
class RewardTuning(Tuning):
    """What a study does: the reward tuner on the taste controls, with one clip in each duel."""

    def contest(self, generator: Generator, judge: Judge, dataset: Dataset, seed: int) -> Contest:
        parts = _split(dataset, self.clips, self.frames, LEAD_IN)
        arena, *others = (ControlArena(generator, judge, clips, seed) for clips in parts)
        tuner = RewardTuner(arena.module, arena.stage.describe, arena.trials, seed)
        return Contest(arena.module, tuner, arena, *others)


def no_tuning(**settings: object) -> None:
    """`tuner=none`, in a sweep or an experiment that may set the other tuners' keys."""
    if given := [f"tuner.{key}" for key, value in settings.items() if value is not None]:
        log.warning("tuner=none runs no duels, whatever %s says.", " or ".join(given))


def duel_callback(
    tuning: Tuning, judge: Judge, generator: Generator, dataset: Dataset, seed: int, log: Log
) -> TuneByDuels:
    """The callback that tunes `generator` in place once it is trained."""
    prepare = partial(tuning.contest, generator, judge, dataset, seed)
    return TuneByDuels(prepare, tuning.duels, log, tuning.flip, tuning.always_keep, seed)


def _split(dataset: Dataset, clips: int, frames: int, lead_in: int) -> Iterator[Clips]:
    """The first `clips` clips of the training takes, then a spread of the validation and test's."""
    for takes in (dataset.train, dataset.validation, dataset.test):
        length = min(frames, max(map(len, takes)))
        speech = [take.prosody for take in takes]
        where = places(speech, length)
        if not where:
            raise InputError(f"{takes[0]} has too little speech for duels: set tuner=none.")
        where = where[:clips] if takes is dataset.train else evenly(where, HELD_OUT_CLIPS)
        human = [dataset.body.rotations(takes[take].motion[at : at + length]) for take, at in where]
        yield Clips(cut(speech, where, length, lead_in), lead_in, torch.stack(human))
