"""Asking for a gesture at a time: a built-in one, or a clip of the user's on any skeleton."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError, unknown
from kinesica.base.files import PathLike
from kinesica.gesture.data.body import Body, find_body
from kinesica.gesture.data.motion import Motion, read_motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import rotvecs_between
from kinesica.gesture.model.blending import body_parts
from kinesica.gesture.model.overlay import CueClip
from kinesica.gesture.model.speaker.model import Speaker, speaker_body
from kinesica.gesture.model.speaker.posture import ANGLES

BOW = 0.6  # the share of a head's turn that the chest makes, in a skeleton without a head
MOVES = 0.12  # radians by which a joint must turn for its part of the body to be in a clip
GAZE = 0.3  # metres from the head to the point that stands for where it faces
FULL, SETTLED = 0.85, 0.002  # shares of a clip's furthest reach: nearly there, and no longer going


@dataclass(frozen=True)
class Cue:
    """A gesture to make at a time.

    Args:
        gesture: "point", "wave", "shrug", "nod" or "shake", or a clip on any humanoid skeleton: a
            motion file or a `Motion`. A clip takes over the arms, head or torso if they move in it.
        time: The second of the speech at which the stroke lands. By default, as soon as it can.
        stroke: The second of a clip that is its stroke. By default it is when a hand or the head
            first comes to its furthest from where it started.
    """

    gesture: PathLike | Motion
    time: float | None = None
    stroke: float | None = None

    def __post_init__(self) -> None:
        for name in ("time", "stroke"):
            if getattr(self, name) is not None:
                real_number(getattr(self, name), name, least=0)

    def __str__(self) -> str:
        return str(self.gesture) if self.time is None else f"{self.gesture}@{self.time:g}"

    @property
    def file(self) -> Path | None:
        """The clip's, unless the gesture is built in or in memory."""
        if isinstance(self.gesture, Motion) or not Path(self.gesture).suffix:
            return None
        return Path(self.gesture)

    def clip(self, body: Body) -> CueClip:
        """The gesture on the skeleton of `body`."""
        if isinstance(self.gesture, Motion):
            clip = self._own(self.gesture, body)
        elif self.file:
            clip = self._own(read_motion(self.file), body)
        else:
            clip = _built_in(str(self.gesture), body)
        if not any(body_parts(body)[part] for part in clip.parts):
            raise InputError(f"The cue {self} moves the {clip.parts[0]}, which this model lacks.")
        if self.stroke is None:
            return clip
        if (stroke := round(self.stroke * FPS)) > len(clip.rotations):
            seconds = len(clip.rotations) / FPS
            raise InputError(f"The clip of {self} ends at {seconds:.2f} s, before its stroke.")
        return clip._replace(stroke=stroke)

    def _own(self, motion: Motion, body: Body) -> CueClip:
        motion = motion.resample(FPS)
        try:
            source = find_body([motion])
        except InputError:
            raise InputError(f"The clip of {self} is not of a humanoid: it has no arms.") from None
        first = motion.rotations[:1].expand_as(motion.rotations)
        turns = rotvecs_between(first, motion.rotations).norm(dim=-1).amax(0)
        parts = body_parts(source)
        moving = [part for part, joints in parts.items() if (turns[joints] > MOVES).any()]
        return CueClip(_onto(body, motion), _stroke(motion, source), moving or list(parts))


@lru_cache(maxsize=32)
def _built_in(name: str, body: Body) -> CueClip:
    speaker = Speaker(speaker_body())
    cues = speaker.repertoire.cues
    if name not in cues:
        raise unknown("gesture", name, [*cues, "a motion file"])
    postures, stroke = speaker.repertoire.cue(name)
    parts = cues[name]["parts"]
    if parts == ["head"] and not body_parts(body)["head"]:  # the chest then stands for the head
        for head, chest in (("nod", "lean"), ("look", "twist")):
            postures[:, ANGLES.index(chest)] = BOW * postures[:, ANGLES.index(head)]
        parts = ["torso"]
    return CueClip(_onto(body, speaker.standing(postures), speaker.body), stroke, parts)


def _onto(body: Body, motion: Motion, source: Body | None = None) -> Tensor:
    """The rotations of `motion` on the skeleton of `body`."""
    if source and source.skeleton == body.skeleton:
        return motion.rotations
    from kinesica.gesture.character.retarget import retarget  # most commands never need it

    return retarget(motion, body, source).rotations


def _stroke(motion: Motion, body: Body) -> int:
    """The frame in which a wrist or the gaze first arrives about as far as it will go."""
    places, turns = body.pose(body.rotations(motion))
    points = torch.cat([places[:, list(body.wrists)], GAZE * turns[:, [body.head], :, 2]], 1)
    reaches = (points - points[0]).norm(dim=-1)
    reach = reaches[:, reaches.amax(0).argmax()].numpy()
    arrived = np.diff(reach, append=0) <= SETTLED * reach.max()
    return int(np.argmax(arrived & (reach >= FULL * reach.max())))
