"""A generator performing fixed clips. The model runs once, and any controls are tried on top."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from kinesica.gesture.data.motion import Motion
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.qualities import measure_qualities
from kinesica.gesture.model.context import windows
from kinesica.gesture.model.controls import NAMES
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.kinds import Chooser, Seed, WholeBody, is_chooser
from kinesica.gesture.tuning.clips import Clips

Value = TypeVar("Value")


def taste_of(generator: Generator) -> nn.Module:
    """What votes change, sharing its memory: the controls, then any weights of gestures."""
    model = generator.model
    weights = [nn.Parameter(model.weights, False)] if is_chooser(model) else []
    return nn.ParameterList([generator.controls.values, *weights])


class ClipRollouts:
    """What `generator` does on each of `clips` under `seed`, with the lead-in cut off.

    A take is one of the generator's random performances of a clip. Take 0 of every clip is made at
    once. The others are made when they are needed, and the last `kept` of them stay in memory.
    A candidate holds the parameters of `taste_of`, or only the controls.
    """

    def __init__(self, generator: Generator, clips: Clips, seed: int = 0, kept: int = 64) -> None:
        self.generator, self.clips, self.seed, self._kept = generator, clips, seed, kept
        self._first = self._roll_out(range(len(clips)), 0)
        self._retakes: dict[Any, WholeBody] = {}
        self._sides: dict[Any, Performance] = {}

    def perform(
        self, candidate: Tensor | None = None, clip: int | None = None, take: int = 0
    ) -> Performance:
        """All clips or one `clip`, under `candidate` or else the generator's own taste."""
        made = self._take(candidate, clip, take)
        if candidate is None:
            return self._steer(made, None, clip)
        # Each side of a duel is both measured and shown, so the last two are kept.
        key = tuple(candidate[: len(NAMES)].tolist()), self._weights(candidate), clip, take
        return _recent(self._sides, 2, key, lambda: self._steer(made, candidate[None], clip))

    def motion(self, clip: int, candidate: Tensor | None = None, take: int = 0) -> Motion:
        """One `clip` on the whole skeleton, under the `candidate` if any."""
        rotations = self.perform(candidate, clip, take).rotations[0]
        others = self._take(candidate, clip, take).others
        return self.generator.body.motion(rotations, others and others[self.clips.lead_in :])

    def describe(self, candidates: Tensor, clip: int, takes: Sequence[int] = (0,)) -> Tensor:
        """The qualities (n, qualities) of one clip, under n `candidates` or in n `takes`.

        The candidates share the first one's weights of gestures.
        """
        if len(candidates) == len(takes) == 1:
            return measure_qualities(self.perform(candidates[0], clip, takes[0]))
        made = _joined([self._take(candidates[0], clip, take) for take in takes])
        return measure_qualities(self._steer(made, candidates, clip))

    def gestures(self, clip: int, take: int = 0, candidate: Tensor | None = None) -> Tensor:
        """The gesture that a `Chooser` shows in each frame of a clip, or -1."""
        shown = self._take(candidate, clip, take).gestures
        assert shown is not None
        return shown[0, self.clips.lead_in :]

    def _steer(self, made: WholeBody, candidates: Tensor | None, clip: int | None) -> Performance:
        generator, controls = self.generator, self.generator.controls
        clips = self.clips if clip is None else self.clips[clip : clip + 1]
        context, seen = windows(clips.prosody), slice(clips.lead_in, None)
        if candidates is None:
            rotvecs, _ = controls(made.rotvecs, context)
        else:
            rotvecs, _ = controls.steer(candidates[:, : len(NAMES)], made.rotvecs, context)
        rotations = generator.pose(rotvecs, made.others)[:, seen]
        return Performance(generator.body, rotations, clips.prosody[:, seen], clips.human)

    def _weights(self, candidate: Tensor | None) -> tuple[float, ...]:
        """The candidate's weights of gestures, unless they are the generator's own."""
        weights = [] if candidate is None else candidate[len(NAMES) :].tolist()
        is_own = weights and weights == self.generator.model.weights.flatten().tolist()
        return () if is_own else tuple(weights)

    def _take(self, candidate: Tensor | None, clip: int | None, take: int) -> WholeBody:
        """The model's own output, before the controls."""
        weights = self._weights(candidate)

        def retake() -> WholeBody:
            rows = range(len(self.clips)) if clip is None else range(clip, clip + 1)
            with _weighted(self.generator.model, weights) if weights else nullcontext():
                return self._roll_out(rows, take)

        if take or weights:
            return _recent(self._retakes, self._kept, (clip, take, weights), retake)
        if clip is None:
            return self._first
        (rotvecs, others, gestures), row = self._first, slice(clip, clip + 1)
        frames = rotvecs.shape[1]
        others = others and others[clip * frames : (clip + 1) * frames]
        return WholeBody(rotvecs[row], others, None if gestures is None else gestures[row])

    @torch.no_grad()
    def _roll_out(self, rows: range, take: int) -> WholeBody:
        seed: Seed = self.seed
        if take or is_chooser(self.generator.model):  # a clip must be repeatable alone
            seed = [random.Random(f"{seed} {row} {take}").getrandbits(32) for row in rows]
        context = windows(self.clips[rows.start : rows.stop].prosody)
        return self.generator.start(seed, len(rows))(context)


def _recent(kept: dict[Any, Value], most: int, key: Any, make: Callable[[], Value]) -> Value:
    """The value for `key` from `kept`, which holds the `most` that were used last."""
    kept[key] = kept.pop(key) if key in kept else make()
    if len(kept) > most:
        del kept[next(iter(kept))]
    return kept[key]


def _joined(takes: Sequence[WholeBody]) -> WholeBody:
    """The `takes` as the rows of one batch."""
    motions = [take.others for take in takes if take.others]
    others = takes[0].others and replace(
        motions[0],
        rotations=torch.cat([motion.rotations for motion in motions]),
        translations=torch.cat([motion.translations for motion in motions]),
    )
    return WholeBody(torch.cat([take.rotvecs for take in takes]), others)


@contextmanager
def _weighted(model: Chooser, weights: Sequence[float]) -> Iterator[None]:
    """Give the gestures other `weights` for a while."""
    own = model.weights.clone()
    model.weights.copy_(torch.tensor(weights).view_as(own))
    try:
        yield
    finally:
        model.weights.copy_(own)
