"""A generator performing fixed clips. The network runs once, and any controls are tried on top."""

import torch
from torch import Tensor

from kinesica.gesture.model.context import windows
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.taste.clips import Clips
from kinesica.gesture.taste.performance import Performance
from kinesica.gesture.taste.qualities import measure_qualities


class Stage:
    def __init__(self, generator: Generator, clips: Clips, seed: int = 0) -> None:
        self.generator = generator
        self.clips = clips
        with torch.no_grad():
            self._turns = generator.perform(clips.prosody, seed)

    def perform(self, values: Tensor | None = None, clip: int | None = None) -> Performance:
        """All clips under one row of control `values` (rows, controls), or one `clip` under many.

        Without `values`, the generator's own apply.
        """
        clips = slice(None) if clip is None else slice(clip, clip + 1)
        controls, chosen = self.generator.controls, self.clips[clips]
        turns, context = self._turns[clips], windows(chosen.prosody)
        if values is None:
            turns, _ = controls(turns, context)
        else:
            turns, _ = controls.steer(values, turns, context)
        seen = slice(chosen.lead_in, None)
        rotations = self.generator.rotations(turns[:, seen])
        return Performance(self.generator.body, rotations, chosen.prosody[:, seen], chosen.human)

    def describe(self, values: Tensor, clip: int) -> Tensor:
        """The qualities (rows, qualities) of one clip under each row of `values`."""
        return measure_qualities(self.perform(values, clip))
