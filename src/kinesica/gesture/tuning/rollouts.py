"""A generator performing fixed clips. The model runs once, and any controls are tried on top."""

import torch
from torch import Tensor

from kinesica.gesture.data.motion import Motion
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.qualities import measure_qualities
from kinesica.gesture.model.context import windows
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.tuning.clips import Clips


class ClipRollouts:
    """What `generator` does on each of `clips` under `seed`, with the lead-in cut off."""

    def __init__(self, generator: Generator, clips: Clips, seed: int = 0) -> None:
        self.generator = generator
        self.clips = clips
        with torch.no_grad():
            made = generator.start(seed, len(clips))(windows(clips.prosody))
        self._rotvecs, self._others, _ = made

    def perform(self, values: Tensor | None = None, clip: int | None = None) -> Performance:
        """All clips under one row of control `values` (rows, controls), or one `clip` under many.

        Without `values`, the generator's own apply.
        """
        clips = slice(None) if clip is None else slice(clip, clip + 1)
        body, controls, chosen = self.generator.body, self.generator.controls, self.clips[clips]
        rotvecs, context = self._rotvecs[clips], windows(chosen.prosody)
        if values is None:
            rotvecs, _ = controls(rotvecs, context)
        else:
            rotvecs, _ = controls.steer(values, rotvecs, context)
        seen = slice(chosen.lead_in, None)
        others = self._others if clip is None else self._others_in(clip)
        rotations = self.generator.pose(rotvecs, others)[:, seen]
        return Performance(body, rotations, chosen.prosody[:, seen], chosen.human)

    def motion(self, clip: int, values: Tensor | None = None) -> Motion:
        """One `clip` on the whole skeleton, under the control `values` (controls,) if any."""
        rotations = self.perform(None if values is None else values[None], clip).rotations[0]
        others = self._others_in(clip)
        return self.generator.body.motion(rotations, others and others[self.clips.lead_in :])

    def describe(self, values: Tensor, clip: int) -> Tensor:
        """The qualities (rows, qualities) of one clip under each row of `values`."""
        return measure_qualities(self.perform(values, clip))

    def _others_in(self, clip: int) -> Motion | None:
        frames = self._rotvecs.shape[1]
        return self._others and self._others[clip * frames : (clip + 1) * frames]
