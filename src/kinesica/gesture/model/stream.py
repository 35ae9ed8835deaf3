"""Gestures for speech that arrives in pieces. A whole recording is one piece."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import ProsodyStream
from kinesica.gesture.model.context import REACH, WIDTH, sliding

if TYPE_CHECKING:
    from kinesica.gesture.model.generator import Generator

BLOCK = 1024  # frames rolled out at once, which bounds the memory that long speech takes


class Playback:
    """Prosody in, motion out. A frame leaves once the `REACH` frames after it have come in."""

    def __init__(self, generator: Generator, seed: int) -> None:
        self._generator = generator
        with torch.no_grad():
            self._state = generator.start(1, seed)
        self._taste: Tensor | None = None
        self._silence = generator.space.resting.new_zeros(REACH, 2)
        self._heard = self._silence
        self._finished = False

    @torch.no_grad()
    def push(self, prosody: Tensor, last: bool = False) -> Motion:
        """The frames that `prosody` (frames, 2) completes: all that are left, if it is the last."""
        if self._finished:
            raise InputError("This stream has finished: start another with `generator.stream`.")
        if prosody.ndim != 2 or prosody.shape[1] != 2 or not prosody.isfinite().all():
            raise InputError(f"Prosody is (frames, 2) finite numbers, not {tuple(prosody.shape)}.")
        self._finished = last
        heard = torch.cat([self._heard, prosody.to(self._heard), self._silence[: REACH * last]])
        self._heard = heard[1 - WIDTH :]
        blocks = sliding(heard).split(BLOCK) if len(heard) >= WIDTH else ()
        none = self._generator.space.mean.expand(0, -1, -1)
        return self._generator.body.motion(torch.cat([none, *map(self._play, blocks)]).cpu())

    def _play(self, context: Tensor) -> Tensor:
        generator = self._generator
        turns = generator.space.decode(generator.advance(context[None], self._state))
        turns, self._taste = generator.controls(turns, context[None], self._taste)
        return generator.rotations(turns[0])


class Stream:
    """Audio in, motion out. Together, the pieces are what `Generator.animate` gives."""

    def __init__(self, generator: Generator, rate: int, seed: int) -> None:
        self._prosody = ProsodyStream(rate)
        self._playback = Playback(generator, seed)

    def push(self, samples: np.ndarray) -> Motion:
        """The frames, perhaps none, that the next mono `samples` complete."""
        return self._playback.push(self._prosody.push(samples))

    def finish(self) -> Motion:
        """The frames that were still waiting for more speech."""
        return self._playback.push(self._prosody.finish(), last=True)
