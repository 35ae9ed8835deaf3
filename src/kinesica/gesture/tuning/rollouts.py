"""A generator performing fixed clips. The model runs once, and any controls are tried on top."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn

from kinesica.gesture.data.motion import Motion
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.qualities import measure_qualities
from kinesica.gesture.model.context import windows
from kinesica.gesture.model.controls import NAMES
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.kinds import Chooser, Seed, WholeBody
from kinesica.gesture.tuning.clips import Clips


def taste_of(generator: Generator) -> nn.Module:
    """What votes change, sharing its memory: the controls, then any weights of gestures."""
    model = generator.model
    weights = [nn.Parameter(model.weights, False)] if isinstance(model, Chooser) else []
    return nn.ParameterList([generator.controls.values, *weights])


class ClipRollouts:
    """What `generator` does on each of `clips` under `seed`, with the lead-in cut off.

    That is take 0. A clip's other takes have seeds of their own, and are performed when needed.
    The last `kept` of them stay in memory. A candidate holds the parameters of `taste_of`, or
    only the controls.
    """

    def __init__(self, generator: Generator, clips: Clips, seed: int = 0, kept: int = 64) -> None:
        self.generator, self.clips, self.seed, self._kept = generator, clips, seed, kept
        self._first = self._roll_out(range(len(clips)), 0)
        self._retakes: dict[tuple, WholeBody] = {}

    def perform(
        self, candidates: Tensor | None = None, clip: int | None = None, take: int = 0
    ) -> Performance:
        """All clips under one row of `candidates` (rows, parameters), or one `clip` under many.

        Without `candidates`, the generator's own taste applies. The rows share the first one's
        weights of gestures.
        """
        generator, chosen = (
            self.generator,
            self.clips if clip is None else self.clips[clip : clip + 1],
        )
        (rotvecs, others, _), context = self._made(candidates, clip, take), windows(chosen.prosody)
        if candidates is None:
            rotvecs, _ = generator.controls(rotvecs, context)
        else:
            rotvecs, _ = generator.controls.steer(candidates[:, : len(NAMES)], rotvecs, context)
        seen = slice(chosen.lead_in, None)
        rotations = generator.pose(rotvecs, others)[:, seen]
        return Performance(generator.body, rotations, chosen.prosody[:, seen], chosen.human)

    def motion(self, clip: int, candidate: Tensor | None = None, take: int = 0) -> Motion:
        """One `clip` on the whole skeleton, under the `candidate` (parameters,) if any."""
        candidates = None if candidate is None else candidate[None]
        rotations = self.perform(candidates, clip, take).rotations[0]
        others = self._made(candidates, clip, take).others
        return self.generator.body.motion(rotations, others and others[self.clips.lead_in :])

    def describe(self, candidates: Tensor, clip: int, take: int = 0) -> Tensor:
        """The qualities (rows, qualities) of one clip under each row of `candidates`."""
        return measure_qualities(self.perform(candidates, clip, take))

    def gestures(self, clip: int, take: int = 0, candidate: Tensor | None = None) -> Tensor:
        """The gesture that a `Chooser` shows in each frame of a clip, or -1."""
        shown = self._made(None if candidate is None else candidate[None], clip, take).gestures
        assert shown is not None
        return shown[0, self.clips.lead_in :]

    def _made(self, candidates: Tensor | None, clip: int | None, take: int) -> WholeBody:
        model, rows = self.generator.model, range(len(self.clips))
        weights = () if candidates is None else tuple(candidates[0, len(NAMES) :].tolist())
        if weights and weights == tuple(model.weights.flatten().tolist()):
            weights = ()
        if take or weights:
            if (key := (clip, take, weights)) not in self._retakes:
                if len(self._retakes) >= self._kept:
                    del self._retakes[next(iter(self._retakes))]
                with _weighted(model, weights) if weights else nullcontext():
                    self._retakes[key] = self._roll_out(
                        rows if clip is None else rows[clip:][:1], take
                    )
            return self._retakes[key]
        if clip is None:
            return self._first
        (rotvecs, others, gestures), row = self._first, slice(clip, clip + 1)
        frames = rotvecs.shape[1]
        others = others and others[clip * frames : (clip + 1) * frames]
        return WholeBody(rotvecs[row], others, None if gestures is None else gestures[row])

    @torch.no_grad()
    def _roll_out(self, rows: range, take: int) -> WholeBody:
        seed: Seed = self.seed
        if take or isinstance(self.generator.model, Chooser):  # a clip must be repeatable alone
            seed = [random.Random(f"{seed} {row} {take}").getrandbits(32) for row in rows]
        context = windows(self.clips[rows.start : rows.stop].prosody)
        return self.generator.start(seed, len(rows))(context)


@contextmanager
def _weighted(model: Chooser, weights: Sequence[float]) -> Iterator[None]:
    """Give the gestures other `weights` for a while."""
    own = model.weights.clone()
    model.weights.copy_(torch.tensor(weights).view_as(own))
    try:
        yield
    finally:
        model.weights.copy_(own)
