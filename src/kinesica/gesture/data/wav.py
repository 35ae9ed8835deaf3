"""Where the sound lies in a WAV file, whatever its header says.

A program that streams a WAV writes the header before it knows the length. It states none, the
largest possible, or that of the first piece; or it sends each piece as a WAV of its own.
FFmpeg either stops at the stated length or, told to ignore it, plays headers and tags as sound. It
also reads big-endian WAVs wrongly. So it is given the sound alone, under a plain header.
"""

import logging
import os
import re
import struct
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import BinaryIO, NamedTuple

import numpy as np

from kinesica.base.errors import InputError
from kinesica.gesture.data.motion_data import check_duration

_START = re.compile(rb"RIF[FX]....WAVE", re.DOTALL)
_CHUNK = re.compile(rb"[\w ]{4}")
_TAG = re.compile(rb"ID3[\x02-\x04]\0|APETAGEX")  # appended by tag editors, outside any chunk
_OLD_TAG = 128  # bytes in an ID3v1 tag
# What may follow sound of unknown length. Each is too long to turn up among samples by chance.
_FOLLOWERS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (rb"RIFF....WAVE", rb"LIST....(INFO|adtl)", rb"id3 ....ID3", rb"ID3 ....ID3")
]
_HEAD = 12  # bytes by which any of these is known
_UNKNOWN_LENGTH = 0x7F00_0000  # streamers state about 2 GB or 4 GB
_LONGEST = 0xFFFF_FFFF
_PADDING = 512  # bytes after the sound that are too few to be more of it
_MISREAD_CODECS = {0x38: "NMS ADPCM", 0x40: "G.721"}  # FFmpeg takes these for others
_BLOCK = 3 << 18  # bytes read at a time: a whole number of samples of any width

log = logging.getLogger(__name__)


class _Span(NamedTuple):
    """Bytes of sound, with the "fmt " chunk that describes them and its byte order."""

    format: bytes
    order: str
    start: int
    stop: int


class PlainWav:
    """A WAV that holds nothing but sound, to be read once from its start."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block = blocks, memoryview(b"")

    def read(self, size: int) -> bytes:
        self._block = self._block or memoryview(next(self._blocks, b""))
        data, self._block = self._block[:size], self._block[size:]
        return bytes(data)


def is_wav(file: BinaryIO) -> bool:
    return bool(_START.match(_read(file, 0, _HEAD)))


def plain_wavs(file: BinaryIO) -> Iterator[PlainWav]:
    """All the sound in a WAV `file`: one stream, and another wherever its sample format changes."""
    for (format, order), spans in groupby(_spans(file), lambda span: span[:2]):
        yield PlainWav(_blocks(file, format, order, spans))


def _blocks(file: BinaryIO, format: bytes, order: str, spans: Iterable[_Span]) -> Iterator[bytes]:
    codec, _, rate, _, frame_bytes, bits = fields = struct.unpack_from(f"{order}HHIIHH", format)
    if codec in _MISREAD_CODECS or not frame_bytes:
        raise InputError(f"its {_MISREAD_CODECS.get(codec, 'sample format')} cannot be decoded.")
    format = struct.pack("<HHIIHH", *fields) + format[16:] + bytes(len(format) % 2)
    whole = frame_bytes if bits >= 8 else 1  # half a sample would turn all that follows into noise
    ends = [(start, stop - (stop - start) % whole) for _, _, start, stop in spans]
    length = min(sum(stop - start for start, stop in ends), _LONGEST)
    if rate:  # FFmpeg cannot tell a stream's length, so it would first decode all that is allowed
        check_duration(length / frame_bytes / rate)
    yield struct.pack("<4sI8sI", b"RIFF", _LONGEST, b"WAVEfmt ", len(format)) + format
    yield struct.pack("<4sI", b"data", length)
    for start, stop in ends:
        for place in range(start, stop, _BLOCK):
            block = _read(file, place, min(_BLOCK, stop - place))
            if order == ">" and bits in (16, 24, 32, 64):
                block = np.frombuffer(block, np.uint8).reshape(-1, bits // 8)[:, ::-1].tobytes()
            yield block


def _spans(file: BinaryIO) -> Iterator[_Span]:
    size = file.seek(0, os.SEEK_END)
    if size > _OLD_TAG and _read(file, size - _OLD_TAG, 3) == b"TAG":
        size -= _OLD_TAG
    place, format, order = 0, b"", "<"
    while place + 8 <= size and _CHUNK.match(head := _read(file, place, _HEAD)):
        if _START.match(head):
            place, order = place + _HEAD, "<" if head.startswith(b"RIFF") else ">"
            continue
        start, (length,) = place + 8, struct.unpack_from(f"{order}I", head, 4)
        stop = start + length
        if head.startswith(b"fmt "):
            format = _read(file, start, min(length, _BLOCK))
        elif head.startswith(b"data"):
            if len(format) < 16:
                break
            stop = _end_of_sound(file, start, length, size, order)
            yield _Span(format, order, start, stop)
        # A chunk of odd length is padded, though not by every program.
        place = stop + (_read(file, stop, 1) == b"\0" and (stop - start) % 2)
    if len(format) < 16:
        raise InputError("its WAV header is damaged or cut short.")


def _end_of_sound(file: BinaryIO, start: int, length: int, size: int, order: str) -> int:
    """The stated end, if the file ends there or something else begins. Otherwise the real one."""
    stated = start + length
    if stated <= size and any(
        _is_boundary(file, place, size, order) for place in (stated, stated + length % 2)
    ):
        return stated
    for place in range(start, size, _BLOCK):
        block = _read(file, place, _BLOCK + _HEAD)
        if found := [match.start() for each in _FOLLOWERS if (match := each.search(block))]:
            return place + min(found)
    if size < stated and length < _UNKNOWN_LENGTH:
        share = 100 * (size - start) // length
        log.warning("%s is cut short: it holds %d%% of the sound that it states.", file.name, share)
    return size


def _is_boundary(file: BinaryIO, place: int, size: int, order: str) -> bool:
    if size - place < _PADDING:
        return True
    head = _read(file, place, _HEAD)
    fits = place + 8 + struct.unpack_from(f"{order}I", head, 4)[0] <= size
    return bool(_START.match(head) or _TAG.match(head) or (fits and _CHUNK.match(head)))


def _read(file: BinaryIO, place: int, count: int) -> bytes:
    file.seek(place)
    return file.read(count)
