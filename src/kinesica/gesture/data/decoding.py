"""Sound from a file, decoded by PyAV a block at a time."""

import logging
import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError
from kinesica.base.file_kinds import file_kind
from kinesica.base.files import PathLike, require_file
from kinesica.gesture.data.motion_data import check_duration
from kinesica.gesture.data.sources import Source, sources_of
from kinesica.gesture.data.wav import PlainWav

SAMPLE_RATES = (4000, 768_000)
MAX_CHANNELS = 64

# FFmpeg is given an open file and no protocol, and may take it only for a format that holds its own
# sound. So neither a name nor a playlist can lead it to another file, or to the network.
_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "aac,ac3,aiff,amr,asf,au,avi,caf,flac,flv,ircam,matroska,mov,mp3,mpeg,"
    "mpegts,nistsphere,ogg,voc,w64,wav,wv",
}
# Large packets, and no search for another codec among the samples, make a WAV quick to read.
_WAV_OPTIONS = _OPTIONS | {"max_size": "65536", "max_probe_packets": "0"}
_READ_ERRORS = (av.FFmpegError, OSError)  # a damaged index makes FFmpeg seek outside the file
_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # which a decoder meets where two MP3s were joined
_OPUS_RATES = (8000, 12_000, 16_000, 24_000, 48_000)
_OGG_PAGE = 65_307  # bytes, at most
_BLOCK = 1 << 18  # samples mixed at a time, over all channels
_JITTER = 0.05  # seconds by which timestamps may stray from the count of samples
_NOTABLE = 0.25  # seconds of missing sound
_WARM_UP = 30  # seconds that are decoded before the first one wanted
_CANCELLED = 0.1  # the share of their power that is left when channels count as opposite

log = logging.getLogger(__name__)


class SoundStream(NamedTuple):
    """Sound as it is decoded: `blocks` (samples,) of float32, at `rate` samples a second."""

    rate: int
    blocks: Iterator[np.ndarray]


@contextmanager
def open_audio(path: PathLike, start: float = 0) -> Iterator[SoundStream]:
    """The sound in a file from the second `start`. Faults are reported with the file's name."""
    name = require_file(path)
    with name.open("rb") as file:
        try:
            with _Decoder(name, start).open(sources_of(file)) as sound:
                yield sound
        except InputError as refusal:
            raise InputError(f"{name}: {refusal}") from None
        if _is_cut_ogg(file):
            log.warning("%s is cut short: its last page is missing.", name)


def lacks_sound(path: Path) -> bool:
    """Whether a file, such as a video, is readable and has no sound track."""
    with (
        suppress(*_READ_ERRORS),
        path.open("rb") as file,
        av.open(file, "r", options=_OPTIONS) as container,
    ):
        return not container.streams.audio
    return False


def check_rate(rate: float) -> None:
    """Refuse a sample rate that cannot carry speech."""
    lowest, highest = SAMPLE_RATES
    if not lowest <= real_number(rate, "rate") <= highest:
        raise InputError(f"a sample rate of {rate} is outside {lowest} to {highest} Hz.")


def mix_down(channels: np.ndarray) -> np.ndarray:
    """The mean (samples,) of `channels` (samples, channels), none of which cancels another."""
    weights = np.full(channels.shape[1], 1 / channels.shape[1], np.float32)
    if len(weights) == 1:
        return channels[:, 0]
    with np.errstate(invalid="ignore", over="ignore"):  # whoever listens names a broken sample
        products = channels.T @ channels
        signs = np.where(products[products.diagonal().argmax()] < 0, -1, 1)
        aligned = weights * (signs * signs[0]).astype(np.float32)
        opposite = weights @ products @ weights < _CANCELLED * (aligned @ products @ aligned)
        return channels @ (aligned if opposite else weights)


class _Decoder:
    """Decodes sources one after another, and keeps the sound true to their timestamps."""

    def __init__(self, name: Path, start: float) -> None:
        self.name, self.start = name, start
        self.rate = 0
        self.time = 0.0  # seconds of sound so far
        self.origin: float | None = None  # the timestamp of second 0
        self.unwanted = 0.0  # seconds at the start of what is decoded
        self.padding = 0.0  # and at its end, once that is reached
        self.counted = False  # whether `time` is exact, from the samples of the last frame
        self.started = self.warned = False

    @contextmanager
    def open(self, sources: Iterable[Source]) -> Iterator[SoundStream]:
        with closing(self._frames(sources)) as frames:
            first = next(frames, None)
            if not self.time:
                raise InputError("it holds no sound.")
            blocks = self._blocks(chain([first], frames)) if first else []
            yield SoundStream(self.rate, _without_first(round(self.unwanted * self.rate), blocks))

    def _blocks(self, frames: Iterable[av.AudioFrame]) -> Iterator[np.ndarray]:
        for (rate, layout, _), alike in groupby(
            frames, lambda frame: (frame.sample_rate, frame.layout, frame.format.name)
        ):
            check_rate(rate)
            if layout.nb_channels > MAX_CHANNELS:
                raise InputError(f"over the limit of {MAX_CHANNELS} channels.")
            size = _BLOCK // layout.nb_channels
            resampler = av.AudioResampler("flt", rate=self.rate, frame_size=size)
            for frame in chain(alike, [None]):
                if frame:
                    frame.pts = None  # or the resampler would mind the clock too
                for block in resampler.resample(frame):
                    channels = block.to_ndarray().reshape(-1, layout.nb_channels)
                    yield mix_down(channels[: len(channels) - round(self.padding * self.rate)])

    def _frames(self, sources: Iterable[Source]) -> Generator[av.AudioFrame, None, None]:
        try:
            for source in sources:
                options = _WAV_OPTIONS if isinstance(source, PlainWav) else _OPTIONS
                with av.open(source, "r", options=options) as container:
                    self.origin = _start_of_video(container)
                    yield from self._decode(container, _sound_track(container))
        except _READ_ERRORS:
            raise _damaged(self.time) if self.time else _unreadable(self.name) from None

    def _decode(self, container: InputContainer, track: av.AudioStream) -> Iterator[av.AudioFrame]:
        stated = _stated_duration(container, track)
        check_duration(stated)
        broken = in_tag = False  # why nothing has been decoded since the last frame
        for number, packet in enumerate(container.demux(track)):
            if not number and self.origin is None and track.codec_context.name == "aac":
                self.origin = _end_of_priming(packet)
            if self._skips(packet):
                continue
            try:
                frames = packet.decode()
            except av.FFmpegError:
                in_tag |= bytes(packet).startswith(_TAGS)
                # A recording of a stream, which states no length, may begin within a packet.
                broken |= not in_tag and (self.started or (stated > 0 and not self.time))
                continue
            for frame in frames:
                if broken:
                    raise _damaged(self.time)
                in_tag = False
                self.rate = self.rate or _true_rate(track, frame)
                yield from self._in_time(frame)
        if track.codec_context.name == "vorbis" and 0 < self.time - stated < _JITTER:
            self.padding = self.time - stated  # FFmpeg may leave it on a last page of one packet
        self._check_end(stated, broken)

    def _check_end(self, stated: float, broken: bool) -> None:
        if self.time < stated - _NOTABLE:
            if broken:
                raise _damaged(self.time)
            log.warning("%s is cut short: it holds %.1f s of %.1f s.", self.name, self.time, stated)
        elif broken and not stated:
            log.warning("%s is cut short: it breaks off after %.1f s.", self.name, self.time)

    def _skips(self, packet: av.Packet) -> bool:
        """Whether `packet` is so long before `start` that it needs only to be timed."""
        if not 0 < self.time < self.start - _WARM_UP or packet.pts is None:
            return False
        self.counted, tick = False, float(packet.time_base)
        self.time += self._lag(packet.pts * tick) + (packet.duration or 0) * tick
        return True

    def _in_time(self, frame: av.AudioFrame) -> Iterator[av.AudioFrame]:
        """`frame`, after silence for any time that its file leaves out, once `start` is reached."""
        gap = self._lag(frame.time)
        self.counted = True
        check_duration(self.time + gap)
        if gap > _NOTABLE and self.started and not self.warned:
            self.warned = True
            message = "%s has a gap of %.1f s at %.1f s, which is read as silence."
            log.warning(message, self.name, gap, self.time)
        self.time += min(gap, 0)
        for each in chain(_silence(gap, frame), [frame]) if gap > 0 else [frame]:
            begins, self.time = self.time, self.time + each.samples / each.sample_rate
            if not self.started and self.time > self.start:
                self.started, self.unwanted = True, self.start - begins
            if self.started:
                yield each

    def _lag(self, timestamp: float | None) -> float:
        """The seconds by which the sound so far falls short of `timestamp`."""
        if timestamp is None:
            return 0
        lag = 0 if self.origin is None else timestamp - self.origin - self.time
        if self.origin is None or (self.time > 0 and lag < -_JITTER):  # a joined file starts anew
            self.origin = timestamp - self.time
            return 0
        return lag if lag > _JITTER or not self.counted else 0


def _sound_track(container: InputContainer) -> av.AudioStream:
    track = container.streams.best("audio")
    if not isinstance(track, av.AudioStream):
        video = container.streams.video
        raise InputError("it is a video without sound." if video else "it holds no sound.")
    if not track.codec_context or track.codec_context.name.startswith("g726"):  # order of bits
        raise InputError("its codec cannot be decoded: save it as WAV.")
    return track


def _true_rate(track: av.AudioStream, frame: av.AudioFrame) -> int:
    """Opus is always decoded at 48 kHz, and its header has the rate of the recording."""
    rate, header = frame.sample_rate, track.codec_context.extradata or b""
    if header.startswith(b"OpusHead") and (recorded := int.from_bytes(header[12:16], "little")):
        rate = next((usual for usual in _OPUS_RATES if usual >= recorded), rate)
    check_rate(rate)
    return rate


def _start_of_video(container: InputContainer) -> float | None:
    """The timestamp of the first picture, which a video's sound is timed from."""
    for video in container.streams.video:
        if video.start_time is not None and not video.disposition.attached_pic & video.disposition:
            return float(video.start_time * video.time_base)
    return None


def _end_of_priming(packet: av.Packet) -> float | None:
    """AAC's first packet is its encoder's delay. None if the file states the delay itself."""
    if packet.pts is None or not packet.duration or packet.has_sidedata("skip_samples"):
        return None
    return float((packet.pts + packet.duration) * packet.time_base)


def _stated_duration(container: InputContainer, track: av.AudioStream) -> float:
    """In seconds, or 0 if the file does not say."""
    if container.duration_estimation_method == "bitrate":
        return 0
    if track.duration:
        return float(track.duration * track.time_base)
    if len(container.streams) == 1:
        return (container.duration or 0) / av.time_base
    clock = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", track.metadata.get("DURATION", ""))  # Matroska
    return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) if clock else 0


def _silence(seconds: float, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
    count = round(seconds * like.sample_rate)
    for first in range(0, count, _BLOCK):
        zeros = np.zeros((1, min(_BLOCK, count - first)), np.float32)
        frame = av.AudioFrame.from_ndarray(zeros, "flt", "mono")
        frame.sample_rate = like.sample_rate
        yield frame


def _without_first(count: int, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for block in blocks:
        if count < len(block):
            yield block[count:]
        count = max(count - len(block), 0)


def _is_cut_ogg(file: BinaryIO) -> bool:
    """An Ogg file states no length, but it marks its last page."""
    file.seek(0)
    if file.read(4) != b"OggS":
        return False
    file.seek(max(file.seek(0, os.SEEK_END) - _OGG_PAGE, 0))
    page = file.read().rpartition(b"OggS\0")[2]
    if len(page) < 22 or not page[0] & 4:
        return True
    return len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])


def _damaged(time: float) -> InputError:
    return InputError(f"not readable past {time:.1f} s: it is damaged or cut short.")


def _unreadable(path: Path) -> InputError:
    kind = file_kind(path)
    if kind == "a sound or video file":
        return InputError("not readable: it is damaged, or cut short before its index.")
    if kind:
        return InputError(f"it is {kind}, not sound.")
    return InputError("not readable as sound, such as WAV, FLAC, MP3, M4A, OGG or WebM.")
