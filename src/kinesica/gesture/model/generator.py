"""A trained gesture model: speech in, motion out."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Self

import torch
from torch import Tensor, nn

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.base.model_file import StoredModel, write_model
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import prosody_of, read_prosody
from kinesica.gesture.model.context import windows
from kinesica.gesture.model.controls import Controls
from kinesica.gesture.model.hfcrbm import HFCRBM, Architecture, Past
from kinesica.gesture.model.poses import PoseSpace
from kinesica.gesture.model.signals import Noise, Presence
from kinesica.gesture.model.stream import Playback, Stream

Seed = int | Sequence[int]
"""One seed for a whole batch, or one for each row."""


@dataclass
class State:
    """Where a batch of rollouts stands. `Generator.advance` moves it on."""

    past: Past
    noise: Noise
    presence: Presence


class Generator(nn.Module):
    """An HFCRBM with the body that it moves and the taste that it was tuned to.

    Training, duels, `animate` and `stream` all run through `advance`.
    """

    def __init__(self, body: Body, architecture: Architecture) -> None:
        super().__init__()
        self.body = body
        self.architecture = architecture
        self.space = PoseSpace(body.rest)
        self.network = HFCRBM(architecture, self.space.channels)
        self.controls = Controls(body)

    def animate(self, speech: PathLike | Audio | Tensor, seed: int = 0) -> Motion:
        """Gestures as long as `speech`: an audio file, audio, or prosody (frames, 2)."""
        if isinstance(speech, Audio):
            speech = prosody_of(speech)
        elif isinstance(speech, str | os.PathLike):
            speech = read_prosody(speech)
        elif not isinstance(speech, Tensor):
            raise InputError(
                "Speech is a file's path, an Audio(samples, rate) or a tensor of prosody, "
                f"not {type(speech).__name__}."
            )
        return Playback(self, seed).push(speech, last=True)

    def stream(self, rate: int, seed: int = 0) -> Stream:
        """Live gestures for mono audio that arrives in chunks, at `rate` samples a second."""
        return Stream(self, rate, seed)

    def forward(self, prosody: Tensor, seed: Seed = 0) -> Tensor:
        """The joint rotations (B, T, K, 4) for `prosody` (B, T, 2), differentiably."""
        turns, _ = self.controls(self.perform(prosody, seed), windows(prosody))
        return self.rotations(turns)

    def perform(self, prosody: Tensor, seed: Seed = 0) -> Tensor:
        """The turns (B, T, K, 3) for `prosody` (B, T, 2), before the taste controls."""
        return self.space.decode(self.advance(windows(prosody), self.start(len(prosody), seed)))

    def rotations(self, turns: Tensor) -> Tensor:
        """The joint rotations (..., K, 4) that `turns` (..., K, 3) make."""
        return self.space.rotations(turns)

    def start(self, rows: int, seed: Seed) -> State:
        """The state of `rows` bodies at rest."""
        resting = self.space.resting
        return State(
            self.network.still(resting, rows),
            Noise(self.architecture.noise, _row_seeds(seed, rows), resting),
            Presence(rows, resting),
        )

    def advance(self, context: Tensor, state: State) -> Tensor:
        """The poses (B, T, 3K) for the next frames' `context` (B, T, WIDTH, 2)."""
        noise = state.noise(context.shape[1])
        poses, state.past = self.network.roll(context, noise, state.past)
        if self.architecture.rests:
            resting = self.space.resting + self.network.drive.sway(noise)
            poses = resting.lerp(poses, state.presence(context))
        return self.space.confine(poses)

    def save(self, path: PathLike) -> None:
        """Write everything that `kinesica.load` needs to animate."""
        settings = {"architecture": asdict(self.architecture), "body": self.body.to_dict()}
        write_model(path, "gesture", settings, self.state_dict())

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        """The generator that `save` wrote."""
        body = Body.from_dict(stored.settings["body"])
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
            generator = cls(body, Architecture(**stored.settings["architecture"]))
        generator.load_state_dict(stored.tensors)
        return generator


def _row_seeds(seed: Seed, rows: int) -> list[tuple[int, int]]:
    if isinstance(seed, Sequence):
        seeds = [(each, 0) for each in seed]
    else:
        seeds = [(seed, row) for row in range(rows)]
    if len(seeds) != rows or not all(isinstance(each, Integral) and each >= 0 for each, _ in seeds):
        raise InputError(f"A seed is a whole number from 0, or one for each row, not {seed!r}.")
    return seeds
