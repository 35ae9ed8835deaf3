"""A take: speech with the motion that went with it, on one clock."""

import json
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from kinesica.base.errors import ArgumentError
from kinesica.base.files import atomic_write, cache_folder, checksum
from kinesica.gesture.data.audio import Audio, read_audio
from kinesica.gesture.data.formats import linked_data
from kinesica.gesture.data.motion import Motion, read_motion
from kinesica.gesture.data.prosody import FEATURES, FPS, prosody_of, read_prosody
from kinesica.gesture.data.skeleton import Skeleton
from kinesica.gesture.data.synthetic_voice import Phrase, compose, speak

MISMATCH = 0.25  # the share by which a take's two files may differ in length, by default
_QUIET_MISMATCH = 0.05  # and the share that is not worth a warning
_USUAL_RATES = (15, 20, 24, 25, 30, 48, 50, 60, 90, 100, 120, 240)
_RATE_TOLERANCE = 0.015
_CACHE_ERRORS = (OSError, safetensors.SafetensorError)

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Take:
    """Motion and prosody of equal length, at 30 frames a second.

    A take without a recording of its `speech` has the synthetic voice `script` instead.
    """

    name: str
    motion: Motion
    prosody: Tensor  # (frames, FEATURES)
    speech: Path | None
    checksum: str  # of both files
    start: int = 0  # the frame of the recording at which this take begins
    script: Sequence[Phrase] = ()

    def __len__(self) -> int:
        return len(self.prosody)

    def __getitem__(self, frames: slice) -> Self:
        first, last, _ = frames.indices(len(self))
        motion, prosody = self.motion[first:last], self.prosody[first:last]
        return replace(self, motion=motion, prosody=prosody, start=self.start + first)

    def __repr__(self) -> str:
        return f"Take({self.name!r}, {len(self) / FPS:.1f} s from {self.start / FPS:.1f} s)"

    def audio(self) -> Audio:
        """The sound of the speech, read from its file or spoken from the script."""
        start, end = self.start / FPS, (self.start + len(self)) / FPS
        if self.speech is not None:
            return read_audio(self.speech, start, end)
        seconds = max([end, *(phrase.end + 1 for phrase in self.script)])
        return speak(list(self.script), seconds, np.random.default_rng(0)).clip(start, end)

    def voiced(self, script: Sequence[Phrase]) -> Self:
        """This take, which has no recording, with the synthetic voice saying `script`."""
        take = replace(self, script=script)
        return replace(take, prosody=prosody_of(take.audio()))


def read_take(
    name: str,
    motion_file: Path,
    speech_file: Path | None,
    mismatch: float = MISMATCH,
    fps: float | None = None,
) -> Take:
    """The take in two files that start together, cut to the shorter.

    Lengths that differ by more than the share `mismatch` are refused: one clock is probably wrong.
    `fps` is the motion's true frame rate, where its file states another.
    Motion without a `speech_file` gets a synthetic voice that has nothing to do with it.
    """
    stated = [] if fps is None else [repr(float(fps)).encode()]
    linked = linked_data(motion_file)
    if speech_file is None:
        motion = read_motion(motion_file, fps=fps).resample(FPS)
        digest = checksum(motion_file, *linked, *stated)
        script = compose(motion.duration, np.random.default_rng(int(digest[:8], 16)))
        return Take(name, motion, torch.zeros(len(motion), FEATURES), None, digest).voiced(script)
    digest = checksum(motion_file, speech_file, *linked, *stated)
    motion, prosody, rate = _features(motion_file, speech_file, fps, digest)
    shorter, longer = sorted([len(motion), len(prosody)])
    lengths = f"{motion.duration:.1f} s of motion and {len(prosody) / FPS:.1f} s of speech"
    likely = _likely_rate(rate, len(motion), len(prosody))
    suspicion = (
        f"the frame rate may be {likely} and not {rate:g}, which dataset.fps={likely} would state "
        f"(fps={likely} in Python)"
    )
    if longer - shorter > max(FPS, mismatch * longer):
        raise ArgumentError(
            "mismatch",
            f"is {mismatch}, and {motion_file} and {speech_file.name} hold {lengths}: "
            f"{suspicion if likely else 'check the frame rate, which dataset.fps can state'}. "
            "If they only end apart, set it to 1 to cut the longer.",
        )
    if likely:
        log.warning("Take %s has %s: %s.", name, lengths, suspicion)
    elif longer - shorter > max(FPS, _QUIET_MISMATCH * longer):
        log.warning("Take %s has %s: the longer is cut at its end.", name, lengths)
    return Take(name, motion[:shorter], prosody[:shorter], speech_file, digest)


def _likely_rate(rate: float, motion_frames: int, speech_frames: int) -> int | None:
    """The usual frame rate, other than `rate`, at which motion would be as long as its speech."""
    fitting = rate * motion_frames / speech_frames
    usual = min(_USUAL_RATES, key=lambda each: abs(math.log(each / fitting)))
    fits = math.isclose(usual, fitting, rel_tol=_RATE_TOLERANCE)
    other = not math.isclose(usual, rate, rel_tol=2 * _RATE_TOLERANCE)
    return usual if fits and other and abs(motion_frames - speech_frames) > FPS / 2 else None


def _features(
    motion_file: Path, speech_file: Path, fps: float | None, digest: str
) -> tuple[Motion, Tensor, float]:
    """Motion, prosody and the rate of capture.

    They are mapped from the cache, so that hours of them need not fit in memory.
    """
    path = cache_folder() / "takes" / f"{digest[:32]}-{_reader_version()}.safetensors"
    with suppress(*_CACHE_ERRORS):
        return _read_cached(path)
    motion = read_motion(motion_file, fps=fps)
    features = motion.resample(FPS), read_prosody(speech_file), motion.fps
    with suppress(*_CACHE_ERRORS):  # a cache that is full or read-only costs only time and memory
        _write_cached(*features, path)
        return _read_cached(path)
    return features


def _write_cached(motion: Motion, prosody: Tensor, rate: float, path: Path) -> None:
    for stale in path.parent.glob(f"{path.name.partition('-')[0]}-*"):
        if stale != path:
            stale.unlink(missing_ok=True)
    tensors = {
        "rotations": motion.rotations.contiguous(),
        "translations": motion.translations.contiguous(),
        "prosody": prosody,
    }
    with atomic_write(path) as temporary:
        skeleton = json.dumps(motion.skeleton.to_dict())
        safetensors.torch.save_file(tensors, temporary, {"skeleton": skeleton, "rate": str(rate)})


def _read_cached(path: Path) -> tuple[Motion, Tensor, float]:
    with safetensors.safe_open(path, "pt") as file:
        skeleton = Skeleton.from_dict(json.loads(file.metadata()["skeleton"]))
        poses = file.get_tensor("rotations"), file.get_tensor("translations")
        rate = float(file.metadata()["rate"])
        return Motion(skeleton, *poses, FPS), file.get_tensor("prosody"), rate


@cache
def _reader_version() -> str:
    """A digest of this package's code, so that no change to a reader leaves stale features."""
    return checksum(*sorted(Path(__file__).parent.glob("*.py")))[:8]
