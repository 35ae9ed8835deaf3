"""Gestures for speech that arrives in pieces. A whole recording is one piece."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.base.threads import single_threaded
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FEATURES, FPS, ProsodyStream
from kinesica.gesture.model.context import REACH, WIDTH, sliding
from kinesica.gesture.model.controls import Controls, Steering
from kinesica.gesture.model.kinds import WholeBody
from kinesica.gesture.model.overlay import Cued, Overlay

BLOCK = 1024  # frames rolled out at once, which bounds the memory that long speech takes


def require_prosody(prosody: Tensor, *axes: str) -> None:
    """Refuse whatever is not a tensor of prosody with the leading `axes`."""
    wanted = f"Prosody is a tensor of ({', '.join(axes)}, {FEATURES}) finite numbers"
    if not isinstance(prosody, Tensor):
        raise InputError(f"{wanted}, not {type(prosody).__name__}.")
    if prosody.shape[len(axes) :] != (FEATURES,) or not prosody.isfinite().all():
        raise InputError(f"{wanted}, not {tuple(prosody.shape)}.")


class ProsodyPlayer:
    """Prosody in, motion out. A frame leaves once the `REACH` frames after it have come in."""

    def __init__(
        self,
        body: Body,
        rollout: Callable[[Tensor], WholeBody],
        steering: Steering,
        pose: Callable[[Tensor, Motion | None], Tensor],
    ) -> None:
        self._body, self._rollout, self.steering, self._pose = body, rollout, steering, pose
        self._silence = steering.own.values.new_zeros(REACH, FEATURES)
        self._heard = self._silence
        self._finished = False

    @torch.no_grad()
    def push(self, prosody: Tensor, last: bool = False) -> Motion:
        """The frames that `prosody` (frames, FEATURES) completes; all the rest, if it is `last`."""
        if self._finished:
            raise InputError("This stream has finished: start another with `generator.stream`.")
        self._finished = last
        heard = torch.cat([self._heard, prosody.to(self._heard), self._silence[: REACH * last]])
        self._heard = heard[1 - WIDTH :]
        frames, skeleton = max(len(heard) - WIDTH + 1, 0), self._body.skeleton
        rotations, translations = (torch.empty(frames, len(skeleton), size) for size in (4, 3))
        for first in range(0, frames, BLOCK):
            block = slice(first, first + BLOCK)
            motion = self._play(sliding(heard)[block])
            rotations[block], translations[block] = motion.rotations, motion.translations
        return Motion(skeleton, rotations, translations, FPS)

    @torch.inference_mode()
    def _play(self, context: Tensor) -> Motion:
        rotvecs, others, _ = self._rollout(context[None])
        rotvecs = self.steering(rotvecs, context[None])
        return self._body.motion(self._pose(rotvecs, others)[0].cpu(), others)


class Stream:
    """Audio in, motion out. Together, the pieces are what `Generator.animate` gives for `seed`."""

    def __init__(self, player: ProsodyPlayer, overlay: Overlay, rate: int, seed: int) -> None:
        self.seed = seed
        self._prosody = ProsodyStream(rate)
        self._player, self._overlay = player, overlay

    @property
    def controls(self) -> Controls:
        """What this stream adds to the model's controls. A change takes a second to set in."""
        return self._player.steering.own

    @single_threaded()
    def cue(self, cue: Cued) -> float:
        """Ask for a gesture, and get the second of the stream at which its stroke will land.

        A cue without a time comes as soon as the body can get there unhurried.
        """
        return self._overlay.add(cue)

    @single_threaded()
    def push(self, samples: np.ndarray) -> Motion:
        """The frames, perhaps none, that the next mono `samples`, between -1 and 1, complete."""
        return self._overlay(self._player.push(self._prosody.push(samples)))

    @single_threaded()
    def finish(self) -> Motion:
        """The frames that were still waiting for more speech."""
        return self._overlay(self._player.push(self._prosody.finish(), last=True))
