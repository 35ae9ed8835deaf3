"""Sound from a pipe, as soon as it arrives: raw samples, or WAV files one after another.

PyAV decodes the samples. The headers are read here, because FFmpeg takes a pipe for one file.
"""

import re
import struct
from collections.abc import Iterator
from io import BufferedIOBase
from typing import NamedTuple

import av

from kinesica.base.arguments import one_of, whole_number
from kinesica.base.errors import InputError
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.decoding import MAX_CHANNELS, SAMPLE_RATES, check_rate, mix_down

# FFmpeg's name for each kind of sample, with the code and the bits by which a WAV states it.
SAMPLE_FORMATS = {
    "u8": (1, 8),
    "s16le": (1, 16),
    "s24le": (1, 24),
    "s32le": (1, 32),
    "f32le": (3, 32),
    "f64le": (3, 64),
    "alaw": (6, 8),
    "mulaw": (7, 8),
}
_WAV = re.compile(rb"RIFF....WAVE", re.DOTALL)
_MARK = 12  # bytes by which a WAV is known
_COMPRESSED = re.compile(rb"ID3[\x02-\x04]\0|OggS|fLaC|\x1aE\xdf\xa3|....ftyp", re.DOTALL)
_EXTENSIBLE = 0xFFFE  # a WAV's code that defers to one further on
_LONGEST_HEADER = 1 << 20
_READ = 1 << 16


class _Samples(NamedTuple):
    rate: int
    channels: int
    format: str

    @property
    def width(self) -> int:
        """Bytes for one sample of every channel."""
        return self.channels * SAMPLE_FORMATS[self.format][1] // 8

    def decode(self, data: bytes) -> Iterator[Audio]:
        """The whole samples in `data`, which may be none."""
        if data := data[: len(data) - len(data) % self.width]:
            decoder = av.CodecContext.create(f"pcm_{self.format}", "r")
            assert isinstance(decoder, av.AudioCodecContext)
            decoder.sample_rate, decoder.layout = self.rate, "mono"  # the channels stay interleaved
            (frame,) = av.AudioResampler("flt").resample(*decoder.decode(av.Packet(data)))
            yield Audio(mix_down(frame.to_ndarray().reshape(-1, self.channels)), self.rate)


def read_pipe(
    pipe: BufferedIOBase, rate: int | None = None, channels: int = 1, format: str = "s16le"
) -> Iterator[Audio]:
    """Each piece of sound that comes through `pipe`, until it closes.

    A WAV header, wherever it comes, describes the sound that follows it. The length that it states
    is ignored, since a program that streams does not know it yet.

    Args:
        pipe: Opened for reading bytes, such as `sys.stdin.buffer`.
        rate: Of raw samples, which have no header.
        channels: Of raw samples.
        format: Of raw samples: one of `SAMPLE_FORMATS`.
    """
    whole_number(channels, "channels", most=MAX_CHANNELS)
    one_of(format, "format", SAMPLE_FORMATS)
    if rate is None:
        return _pieces(pipe, None)
    return _pieces(pipe, _Samples(whole_number(rate, "rate", *SAMPLE_RATES), channels, format))


def _pieces(pipe: BufferedIOBase, samples: _Samples | None) -> Iterator[Audio]:
    data = pipe.read(_MARK)
    if not data:
        return
    if _COMPRESSED.match(data):
        raise InputError("The sound in the pipe is compressed: send WAV or raw samples.")
    if not (samples or _WAV.match(data)):
        raise InputError("The sound in the pipe has no WAV header: state its rate, as rate=16000.")
    while True:
        while start := _WAV.search(data):
            yield from samples.decode(data[: start.start()]) if samples else ()
            samples, data = _header(pipe, data[start.end() :])
        assert samples
        ready = max(len(data) - _MARK, 0) // samples.width * samples.width  # a header may follow
        yield from samples.decode(data[:ready])
        if not (more := pipe.read1(_READ)):
            yield from samples.decode(data[ready:])
            return
        data = data[ready:] + more


def _header(pipe: BufferedIOBase, data: bytes) -> tuple[_Samples, bytes]:
    """What a WAV's chunks, which begin with `data`, say of its sound; and the sound read so far."""
    damaged = InputError("A WAV header in the pipe is damaged or cut short.")

    def take(count: int) -> bytes:
        nonlocal data
        if count > _LONGEST_HEADER:
            raise damaged
        data += pipe.read(max(count - len(data), 0))
        taken, data = data[:count], data[count:]
        if len(taken) < count:
            raise damaged
        return taken

    chunks = {}
    while (head := struct.unpack("<4sI", take(8)))[0] != b"data":
        chunks[head[0]] = take(head[1] + head[1] % 2)
    if len(described := chunks.get(b"fmt ", b"")) < 16:
        raise damaged
    code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", described)
    code = int.from_bytes(described[24:26], "little") if code == _EXTENSIBLE else code
    formats = [name for name, stated in SAMPLE_FORMATS.items() if stated == (code, bits)]
    if not (formats and channels):
        raise InputError("A WAV in the pipe is compressed: send it with plain samples.")
    check_rate(rate)
    return _Samples(rate, channels, formats[0]), data
