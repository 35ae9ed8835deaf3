"""Sound in memory, as one channel of samples, and its way to and from files."""

import io
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain
from typing import NamedTuple, Self

import av
import numpy as np
from av.container import OutputContainer

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError, unknown
from kinesica.base.files import PathLike, atomic_write
from kinesica.gesture.data.decoding import SoundStream, open_audio

EDITOR_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff")
RECORDER_SUFFIXES = (".m4a", ".aac", ".webm", ".weba", ".oga", ".mka", ".caf", ".amr", ".wma")
AUDIO_SUFFIXES = (*EDITOR_SUFFIXES, *RECORDER_SUFFIXES)
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".3gp")

_LEAST_MP3_RATE = 32_000  # below it, FFmpeg states too little of its encoder's delay
_MP3_OPTIONS = {"compression_level": "7"}  # LAME's quick setting, at a third of the time
_FULL_SCALE = 1 << 15  # of 16-bit samples
_BLOCK = 1 << 16  # samples encoded at a time


class _Encoding(NamedTuple):
    container: str
    codec: str
    bit_rate: int = 0  # enough for speech


_ENCODINGS = {
    "WAV": _Encoding("wav", "pcm_s16le"),
    "FLAC": _Encoding("flac", "flac"),
    "AIFF": _Encoding("aiff", "pcm_s16be"),
    "MP3": _Encoding("mp3", "libmp3lame", 48_000),
    "M4A": _Encoding("ipod", "aac", 64_000),
    "OGG": _Encoding("ogg", "libopus", 32_000),
    "WEBM": _Encoding("webm", "libopus", 32_000),
}


@dataclass(frozen=True, eq=False)
class Audio:
    """Sound in memory.

    Args:
        samples: One channel (samples,), with full scale at ±1. They are kept as float32. Samples
            of int16, as a microphone or SciPy gives them, are brought to that scale.
        rate: Samples a second.
    """

    samples: np.ndarray
    rate: int

    def __post_init__(self) -> None:
        samples = np.asarray(self.samples)
        if samples.ndim != 1 or samples.dtype.kind not in "fiu":
            given = f"{samples.dtype} {samples.shape}"
            raise ArgumentError("samples", f"must be one channel of numbers, not {given}.")
        if samples.dtype == np.int16:
            samples = samples / np.float32(_FULL_SCALE)
        object.__setattr__(self, "samples", samples.astype(np.float32, copy=False))
        object.__setattr__(self, "rate", round(real_number(self.rate, "rate", least=1)))

    @property
    def duration(self) -> float:
        """In seconds."""
        return len(self.samples) / self.rate

    def clip(self, start: float, stop: float) -> Self:
        """The sound between two times, in seconds."""
        first, last = (max(round(time * self.rate), 0) for time in (start, stop))
        return replace(self, samples=self.samples[first:last])

    def encode(self, format: str = "WAV") -> bytes:
        """The sound as a file: 16-bit WAV, FLAC or AIFF, or a compact MP3, M4A, OGG or WebM."""
        return encode_blocks(self.rate, [self.samples], format)

    def save(self, path: PathLike) -> None:
        """Write a file in the format of its suffix, which is one of those of `encode`."""
        with atomic_write(path) as temporary:
            temporary.write_bytes(self.encode(temporary.suffix[1:]))


def read_audio(path: PathLike, start: float = 0, stop: float | None = None) -> Audio:
    """The sound in a file, with its channels averaged.

    Args:
        path: A sound file, such as WAV, FLAC, MP3, M4A, OGG or WebM, or a video.
        start: The second at which to begin.
        stop: The second at which to end, if that is before the file does.
    """
    real_number(start, "start", least=0)
    if stop is not None:
        real_number(stop, "stop", least=start)
    with open_audio(path, start) as (rate, blocks):
        count = None if stop is None else round(stop * rate) - round(start * rate)
        samples = bytearray()  # grows in place, where joining blocks would need twice the memory
        for block in blocks:
            samples += block.tobytes()
            if count is not None and len(samples) >= count * block.itemsize:
                break
        return Audio(np.frombuffer(samples, np.float32)[:count], rate)


def open_sound(sound: Audio | PathLike) -> AbstractContextManager[SoundStream]:
    """`open_audio`, for a file or for sound that is in memory already."""
    if isinstance(sound, Audio):
        return nullcontext(SoundStream(sound.rate, iter([sound.samples])))
    return open_audio(sound)


def encode_blocks(rate: int, blocks: Iterable[np.ndarray], format: str = "WAV") -> bytes:
    """`Audio.encode` for sound that comes a block at a time, as from `open_audio`."""
    if format.upper() not in _ENCODINGS:
        raise unknown("sound format", format, _ENCODINGS)
    kind, codec, bit_rate = _ENCODINGS[format.upper()]
    file = io.BytesIO()
    # The same sound is to give the same bytes, without a version or a random serial number.
    with av.open(file, "w", kind, container_options={"fflags": "+bitexact"}) as container:
        packets = add_track(container, rate, blocks, codec, bit_rate)
        container.start_encoding()
        for packet in packets:
            container.mux(packet)
    return file.getvalue()


def add_track(
    container: OutputContainer,
    rate: int,
    blocks: Iterable[np.ndarray],
    codec: str,
    bit_rate: int = 0,
) -> Iterator[av.Packet]:
    """Add a sound track to `container`, and return the packets of `blocks` to mux into it."""
    rates = sorted(av.Codec(codec, "w").audio_rates or [rate])
    least = max(rate, _LEAST_MP3_RATE if codec == "libmp3lame" else 0)
    nearest = next((each for each in rates if each >= least), rates[-1])
    options = _MP3_OPTIONS if codec == "libmp3lame" else {}
    track = container.add_stream(codec, nearest, options, layout="mono", bit_rate=bit_rate)
    assert isinstance(track, av.AudioStream)
    return chain.from_iterable(map(track.encode, chain(_frames(rate, blocks), [None])))


def _frames(rate: int, blocks: Iterable[np.ndarray]) -> Iterator[av.AudioFrame]:
    written = 0
    for block in blocks:
        for first in range(0, len(block), _BLOCK):
            scaled = np.nan_to_num(block[None, first : first + _BLOCK]).clip(-1, 1) * _FULL_SCALE
            whole = np.rint(scaled).clip(max=_FULL_SCALE - 1).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(whole, "s16", "mono")
            frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), written
            written += frame.samples
            yield frame
