"""Gestures that are asked for at a time, laid over a performance."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.blending import blend, body_parts
from kinesica.gesture.model.clearance import Clearance
from kinesica.gesture.model.easing import ramp

BLEND_IN, BLEND_OUT = 23, 28  # frames
OVERLAP = 10  # frames of a clip's end during which it already blends out
LEAST_HOLD = 4  # frames after a stroke before it blends out
# The fewest frames in which a part gets from any pose to a stroke.
QUICKEST = {"left_arm": 15, "right_arm": 15, "torso": 15, "head": 6}


class CueClip(NamedTuple):
    """A gesture on a generator's skeleton."""

    rotations: Tensor  # (frames, joints, 4)
    stroke: int  # the frame at which it is fullest
    parts: list[str]  # the names of the `body_parts` that it takes over


@runtime_checkable
class Cued(Protocol):
    """What a generator needs of a `Cue`."""

    @property
    def time(self) -> float | None:
        """The second of the speech at which the stroke lands."""

    def clip(self, body: Body) -> CueClip:
        """The gesture on the skeleton of `body`."""


AnyCue = TypeVar("AnyCue", bound=Cued)


class _Placed(NamedTuple):
    """A cue, with the frames at which it begins to blend in, strikes, and has blended out."""

    cue: Cued
    clip: CueClip
    begin: int
    stroke: int
    end: int


class Overlay:
    """The cues of one performance. A later one takes over from an earlier one after its stroke.

    Args:
        clearance: For the generator's body.
        anchored: Whether the first frame must stay as it is. If not, it may be inside a cue.
    """

    def __init__(self, clearance: Clearance, anchored: bool) -> None:
        self.clearance, self.anchored = clearance, anchored
        self.parts = body_parts(clearance.body)
        self.placed: list[_Placed] = []
        self.played = 0

    @property
    def end(self) -> int:
        """The frame by which every cue has blended out."""
        return max((each.end for each in self.placed), default=0)

    def add(self, cue: Cued) -> float:
        """Place `cue`, or if it has no time, as soon as is unhurried. Returns its time."""
        clip = checked_cue(cue).clip(self.clearance.body)
        rivals = [each for each in self.placed if set(each.clip.parts) & set(clip.parts)]
        free = max([self.played, *(each.stroke for each in rivals)])
        lead = max(clip.stroke, BLEND_IN)
        stroke = free + lead if cue.time is None else round(cue.time * FPS)
        begin = stroke - lead
        if rivals or self.anchored:
            begin, earliest = max(begin, free), free + max(QUICKEST[part] for part in clip.parts)
            if stroke < earliest:
                before = [each.cue for each in rivals if each.stroke == free]
                cause = f"after {before[0]}" if before else "for the body to get there"
                raise InputError(
                    f"The cue {cue} comes too soon {cause}: the earliest is {earliest / FPS:.2f} s."
                )
        hold = max(len(clip.rotations) - clip.stroke - OVERLAP, LEAST_HOLD)
        self.placed.append(_Placed(cue, clip, begin, stroke, stroke + hold + BLEND_OUT))
        return stroke / FPS

    def add_all(self, cues: Iterable[Cued], seconds: float) -> None:
        """Place `cues`, in any order, on speech that lasts `seconds`."""
        for cue in sorted(map(checked_cue, cues), key=lambda cue: cue.time or 0):
            if (cue.time or 0) > seconds + 1 / FPS:
                raise InputError(f"The cue {cue} comes after the speech ends, at {seconds:.2f} s.")
            self.add(cue)

    def __call__(self, motion: Motion) -> Motion:
        """The performance's next frames, `motion`, with the cues laid over them in place."""
        for _, clip, begin, stroke, end in self.placed:
            frames = np.arange(max(begin, self.played), min(end, self.played + len(motion)))
            if not len(frames):
                continue
            weight = ramp(frames - begin, min(stroke - begin, BLEND_IN))
            weight *= ramp(end - frames, BLEND_OUT)
            weights = torch.zeros(len(frames), len(motion.skeleton))
            joints = [joint for part in clip.parts for joint in self.parts[part]]
            weights[:, joints] = weight[:, None]
            poses = clip.rotations[(frames - stroke + clip.stroke).clip(0, len(clip.rotations) - 1)]
            span = slice(frames[0] - self.played, frames[-1] + 1 - self.played)
            motion.rotations[span] = blend(motion[span], poses, weights, self.clearance).rotations
        self.played += len(motion)
        self.placed = [each for each in self.placed if each.end > self.played]
        return motion


def checked_cue(cue: AnyCue) -> AnyCue:
    """`cue`, once it is known to be one."""
    if not isinstance(cue, Cued):
        raise InputError(f"A cue is such as kinesica.Cue('wave', 1.5), not {cue!r}.")
    return cue
