"""Sound files, as one channel of samples."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, atomic_write, require_file
from kinesica.gesture.data.motion_data import MAX_HOURS

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff")
SAMPLE_RATES = (4000, 768_000)
_MP3_TAGS = 8192  # bytes that may follow the sound
_BLOCK = 1 << 19  # samples read at a time, over all channels


@dataclass(frozen=True, eq=False)
class Audio:
    """Sound in memory.

    Args:
        samples: One channel (samples,) of float32, with full scale at ±1.
        rate: Samples a second.
    """

    samples: np.ndarray
    rate: int

    @property
    def duration(self) -> float:
        """In seconds."""
        return len(self.samples) / self.rate

    def clip(self, start: float, stop: float) -> Self:
        """The sound between two times, in seconds."""
        first, last = round(start * self.rate), round(stop * self.rate)
        return replace(self, samples=self.samples[first:last])

    def encode(self, format: str = "WAV") -> bytes:
        """The sound as a WAV or FLAC file."""
        file = io.BytesIO()
        soundfile.write(file, self.samples.clip(-1, 1), self.rate, format=format)
        return file.getvalue()

    def save(self, path: PathLike) -> None:
        """Write a .wav or .flac file."""
        with atomic_write(path) as temporary:
            temporary.write_bytes(self.encode(temporary.suffix[1:]))


def read_audio(path: PathLike, start: float = 0, stop: float | None = None) -> Audio:
    """The sound in a file, with its channels averaged.

    Args:
        path: A WAV, FLAC, OGG or MP3 file.
        start: The second at which to begin.
        stop: The second at which to end, if that is before the file does.
    """
    real_number(start, "start", least=0)
    if stop is not None:
        real_number(stop, "stop", least=start)
    with open_audio(path) as file:
        rate = file.samplerate
        first = min(round(start * rate), file.frames)
        file.seek(first)
        count = file.frames - first if stop is None else round(stop * rate) - first
        return Audio(np.concatenate([np.zeros(0, np.float32), *mono_blocks(file, count)]), rate)


@contextmanager
def open_audio(path: PathLike) -> Iterator[soundfile.SoundFile]:
    """The file, opened and checked. Faults met while reading it are reported with its name."""
    file = require_file(path)
    try:
        with soundfile.SoundFile(file) as sound:
            check_rate(sound.samplerate)
            if not sound.frames:
                raise InputError("it holds no sound.")
            if sound.frames > MAX_HOURS * 3600 * sound.samplerate:
                raise InputError(f"over the limit of {MAX_HOURS} hours, or of unstated length.")
            if sound.format == "MP3" and _stops_early(file):
                raise InputError("this MP3 does not state its true length: save it again.")
            yield sound
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise InputError(f"{file}: not readable as WAV, FLAC, OGG or MP3 ({cause}).") from None
    except InputError as refusal:
        raise InputError(f"{file}: {refusal}") from None


def mono_blocks(file: soundfile.SoundFile, count: int) -> Iterator[np.ndarray]:
    """Up to `count` samples of `file`, a block at a time, with the channels averaged."""
    size = max(1, _BLOCK // file.channels)
    while count > 0 and len(block := file.read(min(size, count), "float32", always_2d=True)):
        count -= len(block)
        yield block @ np.full(file.channels, 1 / file.channels, np.float32)


def check_rate(rate: float) -> None:
    """Refuse a sample rate that cannot carry speech."""
    lowest, highest = SAMPLE_RATES
    if not lowest <= real_number(rate, "rate") <= highest:
        raise InputError(f"a sample rate of {rate} is outside {lowest} to {highest} Hz.")


def _stops_early(mp3: Path) -> bool:
    """The decoder guesses the length of an MP3 that states none, and reads no further."""
    with mp3.open("rb") as stream, soundfile.SoundFile(stream) as sound:
        sound.seek(-1, soundfile.SEEK_END)
        return mp3.stat().st_size - stream.tell() > _MP3_TAGS
