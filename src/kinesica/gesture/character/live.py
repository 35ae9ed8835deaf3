"""A character in another program, gesturing to speech as it arrives."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
import torch

from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike
from kinesica.base.threads import single_threaded
from kinesica.gesture.character.backlog import FRAME, RATE, Backlog
from kinesica.gesture.character.character import Character
from kinesica.gesture.character.mannequin import mannequin_character
from kinesica.gesture.character.vmc import HOST, PORT, VmcSender
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.decoding import check_rate, open_audio
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.controls import Controls
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.overlay import Cued

_STEP = 3  # frames that are made at a time, which costs little more than making one
_LEAD = 2  # frames from when they are begun until the first is sent
_SETTLING = 3 * FPS // 2  # frames after the last gesture, in which the hands come down
_MOST_WAITING = 600  # seconds of sound, beyond which `say` waits for room
_MOST_MISSED = FPS  # frames that are made up for after a stall; the sound of any more is dropped


class Live:
    """Sends a character's pose 30 times a second by the VMC protocol, until it is closed.

    The character gestures to whatever it is given to `say`, and idles in between. Use it in a
    `with` block, whose end waits for the last line.

    Args:
        generator: The speaker, such as `kinesica.load("speaker")`.
        character: The avatar that the receiver shows. By default it is our mannequin.
        host: The receiver's address.
        port: The receiver's UDP port.
        seed: Of the generator's stream. By default a new one is drawn.
        controls: Added to the model's own, by name.

    Attributes:
        address: Where the poses go, as host:port.
        delay: Seconds by which the gestures follow their sound, since the model listens ahead.
    """

    delay = (REACH + _LEAD + _STEP / 2) / FPS  # on average, sound waits half a step for its turn

    def __init__(
        self,
        generator: Generator,
        character: Character | None = None,
        host: str = HOST,
        port: int = PORT,
        seed: int | None = None,
        controls: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(generator, Generator):
            raise ArgumentError("generator", "must be a gesture model from `kinesica.load`.")
        if not isinstance(character, Character | None):
            raise ArgumentError("character", "must be a Character from `kinesica.read_character`.")
        body = generator.body
        self._character = character or mannequin_character(body)
        self._retarget = self._character.retargeter(body.skeleton, body)
        self._stream = generator.stream(RATE, seed, controls)
        self._backlog = Backlog()
        self._changed = threading.Condition()  # guards the stream and the backlog
        self._frame = self._busy_until = 0
        self._closed = False
        self._failure: Exception | None = None
        # Silence fills the model's look-ahead, and gets the slow first call out of the way.
        self._posed(self._stream.push(np.zeros((REACH + 1) * FRAME)))
        self._sender, self.address = VmcSender(host, port), f"{host}:{port}"
        self._thread = threading.Thread(target=self._run, name="kinesica live", daemon=True)
        self._thread.start()

    @property
    def controls(self) -> Controls:
        """What is added to the model's controls. A change takes a second to set in."""
        return self._stream.controls

    def say(self, speech: PathLike | Audio) -> None:
        """Queue a sound file, or any piece of sound. It starts when all before it has ended."""
        if isinstance(speech, str | os.PathLike):
            with open_audio(speech) as (rate, blocks):
                for block in blocks:
                    self.say(Audio(block, rate))
            return
        if not isinstance(speech, Audio):
            raise InputError("Speech is a file's path, or an Audio(samples, rate).")
        if not np.isfinite(speech.samples).all():
            raise InputError("The speech has a sample that is not a finite number.")
        check_rate(speech.rate)
        with self._changed:
            self._wait_for(lambda: self._backlog.seconds < _MOST_WAITING)
            self._backlog.add(speech)

    def cue(self, cue: Cued) -> None:
        """Ask for a gesture, which comes as soon as the body can get there if it has no time."""
        with self._changed:
            self._busy_until = max(self._busy_until, round(FPS * self._stream.cue(cue)) + _SETTLING)

    def interrupt(self) -> None:
        """Drop the sound that is still queued, as when the listener cuts in."""
        with self._changed:
            self._backlog.skip(self._backlog.seconds)

    def wait(self) -> None:
        """Return once all that is queued has been acted out."""
        with self._changed:
            self._wait_for(lambda: not self._backlog.seconds and self._frame >= self._busy_until)

    def close(self) -> None:
        """Stop sending at once."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        self._sender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and not self._closed:
                self.wait()
        finally:
            self.close()

    def _wait_for(self, ready: Callable[[], bool]) -> None:
        self._changed.wait_for(lambda: self._closed or self._failure or ready())
        if self._failure:
            raise self._failure
        if self._closed:
            raise InputError("This Live has been closed: start another.")

    @single_threaded()
    def _run(self) -> None:
        """Keep to the clock. Frames that come too late are played but not sent: no delay grows."""
        tick = 0
        try:
            while not self._closed:
                self._sender.sleep_until(tick / FPS)
                frames = max(int(self._sender.clock() * FPS) - tick, 0) + _STEP
                motion = self._advance(frames)[-(_STEP + _LEAD) :]
                tick += frames
                self._sender.send(self._posed(motion), (tick - len(motion) + _LEAD) / FPS)
        except Exception as failure:  # the caller's thread raises it
            with self._changed:
                self._failure = failure
                self._changed.notify_all()

    def _advance(self, frames: int) -> Motion:
        with self._changed:
            if frames > _MOST_MISSED:
                self._backlog.skip((frames - _MOST_MISSED) / FPS)
                frames = _MOST_MISSED
            self._frame += frames
            if self._backlog.seconds:
                self._busy_until = max(self._busy_until, self._frame + REACH + _SETTLING)
            self._changed.notify_all()
            return self._stream.push(self._backlog.take(frames))

    @torch.inference_mode()
    def _posed(self, motion: Motion) -> Motion:
        return self._character.normalized(self._retarget(motion))
