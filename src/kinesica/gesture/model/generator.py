"""A gesture model of any kind, ready for use: speech in, motion out."""

import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from kinesica.base.arguments import flag, real_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike
from kinesica.base.model_file import StoredModel, write_model
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FEATURES, FPS, prosody_of, read_prosody
from kinesica.gesture.model.clearance import Clearance
from kinesica.gesture.model.context import windows
from kinesica.gesture.model.controls import Controls, Steering
from kinesica.gesture.model.hfcrbm import Architecture
from kinesica.gesture.model.kinds import (
    MotionModel,
    Seed,
    WholeBody,
    find_kind,
    kind_name,
    row_rngs,
    seed_of,
)
from kinesica.gesture.model.overlay import Cued, Overlay
from kinesica.gesture.model.phrases import model as _phrases  # noqa: F401 (it registers its kind)
from kinesica.gesture.model.settling import settled
from kinesica.gesture.model.speaker import model as _speaker  # noqa: F401 (it registers its kind)
from kinesica.gesture.model.stream import ProsodyPlayer, Stream, require_prosody

LONGEST_IDLE = 600  # seconds


class Generator(nn.Module):
    """A motion model, the body that it moves, and the taste controls that adjust its output.

    Args:
        body: The upper body to animate, such as a data set's `body`.
        model: A `MotionModel` of any kind for that body, or what a new one is built from: a
            `PhraseArchitecture`, or the `Architecture` of an HFCRBM that performs alone.
    """

    def __init__(self, body: Body, model: MotionModel | Architecture) -> None:
        super().__init__()
        if isinstance(model, Architecture):
            model = find_kind(model.kind)(body, **asdict(model))
        if not (isinstance(model, nn.Module) and isinstance(model, MotionModel)):
            raise InputError("A motion model is a torch module with `settings` and `start`.")
        self.body = body
        self.model: Any = model  # both a `MotionModel` and a module, which no annotation says
        self.controls = Controls(body)

    @property
    def settings(self) -> dict[str, Any]:
        """Whatever shapes the motion besides the tensors, in JSON's types."""
        return {"architecture": self.model.settings, "body": self.body.to_dict()}

    def animate(
        self,
        speech: PathLike | Audio | Tensor,
        seed: int | None = None,
        *,
        settle: bool | Motion = False,
        controls: Mapping[str, float] | None = None,
        cues: Iterable[Cued] = (),
    ) -> Motion:
        """Gestures that last as long as `speech`.

        Args:
            speech: An audio file, audio in memory, or prosody (frames, FEATURES).
            seed: Fixes the gestures. Another seed gives others for the same speech. By default it
                comes from the speech, so that each line has gestures of its own.
            settle: Whether to start and end in the idle pose, and stay on its feet. The clip
                outlasts the speech only if a cue needs the time to finish. Giving `idle_pose()`
                itself saves finding it again for each of many lines.
            controls: Added to the model's own, by name, such as {"energy": 0.5}.
            cues: Gestures to make at given times, such as [Cue("wave", 1.5)].
        """
        if isinstance(speech, Audio):
            speech = prosody_of(speech)
        elif isinstance(speech, str | os.PathLike):
            speech = read_prosody(speech)
        elif not isinstance(speech, Tensor):
            raise InputError(
                "Speech is a file's path, an Audio(samples, rate) or a tensor of prosody, "
                f"not {type(speech).__name__}."
            )
        require_prosody(speech, "frames")
        player = self._player(seed_of(speech) if seed is None else seed, controls)
        idle = self._settling_pose(settle)
        overlay = Overlay(self._clearance, anchored=idle is not None)
        overlay.add_all(cues, len(speech) / FPS)
        if idle is None or not len(speech):
            return overlay(player.push(speech, last=True))
        speech = pad(speech, (0, 0, 0, max(overlay.end + 1 - len(speech), 0)))
        return overlay(settled(player.push(speech, last=True), idle, self._clearance))

    def idle_pose(self) -> Motion:
        """The one frame in which every settled clip starts and ends."""
        return self._player(0).push(torch.zeros(1, FEATURES), last=True)

    def idle(self, seconds: float = 8.0) -> Motion:
        """A loop of standing in silence, which starts and ends as every settled clip does.

        Args:
            seconds: Its length, from 1 to 600.
        """
        frames = round(real_number(seconds, "seconds", least=1, most=LONGEST_IDLE) * FPS)
        return self.animate(torch.zeros(frames, FEATURES), seed=0, settle=True)

    def stream(
        self, rate: int, seed: int | None = None, controls: Mapping[str, float] | None = None
    ) -> Stream:
        """Live gestures for mono audio that arrives in chunks.

        Args:
            rate: The audio's samples a second.
            seed: Fixes the gestures, as in `animate`. The speech is not known yet, so by default
                a new one is drawn, which the stream keeps as its `seed`.
            controls: Added to the model's own, by name. The stream's `controls` change them later.
        """
        seed = secrets.randbits(32) if seed is None else seed
        return Stream(self._player(seed, controls), Overlay(self._clearance, True), rate, seed)

    def forward(self, prosody: Tensor, seed: Seed | None = None) -> Tensor:
        """The upper body's rotations (clips, frames, joints, 4) for a batch of clips.

        They are differentiable in the weights. Under phrases, the gradient is the proposal's.

        Args:
            prosody: The speech, (clips, frames, FEATURES).
            seed: One for the batch, or one for each clip. By default each comes from its clip.
        """
        require_prosody(prosody, "clips", "frames")
        if not prosody.numel():
            raise InputError("A batch of prosody needs a clip of at least one frame.")
        seed = list(map(seed_of, prosody)) if seed is None else seed
        context = windows(prosody.to(self.controls.values))
        rotvecs, others, _ = self.start(seed, len(prosody))(context)
        rotvecs, _ = self.controls(rotvecs, context)
        return self.pose(rotvecs, others)

    def pose(self, rotvecs: Tensor, others: Motion | None = None) -> Tensor:
        """The rotations (rows, frames, joints, 4) that are shown, once a taste is applied.

        Args:
            rotvecs: The upper body's, (rows, frames, joints, 3).
            others: As in `WholeBody`, or one row's frames for them all.
        """
        if hasattr(self.model, "restrain"):
            rotvecs = self.model.restrain(rotvecs, others)
        rotations = self.body.from_rotvecs(rotvecs)
        if not getattr(self.model, "keeps_hands_clear", False):
            return rotations
        whole = others.rotations.unflatten(0, (-1, rotvecs.shape[1])) if others else None
        return self._clearance(rotations, whole)

    def save(self, path: PathLike) -> None:
        """Write everything that `kinesica.load` needs to the file `path`."""
        settings = {"kind": kind_name(self.model), **self.settings}
        tensors = {_stored_name(name): tensor for name, tensor in self.state_dict().items()}
        write_model(path, "gesture", settings, tensors)

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        """The generator that `save` wrote. A file that names no kind holds an HFCRBM."""
        body = Body.from_dict(stored.settings["body"])
        kind = find_kind(stored.settings.get("kind", Architecture.kind))
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
            generator = cls(body, kind(body, **stored.settings["architecture"]))
        names = {_stored_name(name): name for name in generator.state_dict()}
        generator.load_state_dict({names[name]: tensor for name, tensor in stored.tensors.items()})
        return generator.eval()

    def start(self, seed: Seed, rows: int) -> Callable[[Tensor], WholeBody]:
        """The model's rollout for `rows` performances. Bad output is refused before it is used."""
        rollout = self.model.start(row_rngs(seed, rows))

        def checked(context: Tensor) -> WholeBody:
            made, shape = rollout(context), (*context.shape[:2], len(self.body.joints), 3)
            whole = made if isinstance(made, WholeBody) else WholeBody(made, None)
            rotvecs = whole.rotvecs
            if rotvecs.shape != shape:
                raise InputError(f"The model gave {tuple(rotvecs.shape)} where {shape} is needed.")
            if not rotvecs.isfinite().all():
                raise InputError("The model gave rotations that are not finite: train it again.")
            return whole

        return checked

    @cached_property
    def _clearance(self) -> Clearance:
        return Clearance(self.body)

    def _settling_pose(self, settle: bool | Motion) -> Motion | None:
        if not isinstance(settle, Motion):
            return self.idle_pose() if flag(settle, "settle") else None
        if len(settle) != 1 or settle.skeleton.names != self.body.skeleton.names:
            raise ArgumentError("settle", f"must be this generator's idle_pose(), not {settle}.")
        return settle

    @torch.no_grad()
    def _player(self, seed: int, controls: Mapping[str, float] | None = None) -> ProsodyPlayer:
        steering = Steering(self.controls, {} if controls is None else controls)
        return ProsodyPlayer(self.body, self.start(seed, 1), steering, self.pose)


def _stored_name(name: str) -> str:
    """A model file holds the model's tensors under their own names, beside the controls'.

    Only a name that could then be mistaken for another keeps its prefix.
    """
    clashes = name.startswith(("model.controls.", "model.model."))
    return name if clashes else name.removeprefix("model.")
