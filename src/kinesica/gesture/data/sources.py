"""A sound file as parts that FFmpeg reads whole, even if it was streamed or joined."""

import io
import os
import re
import struct
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import BinaryIO

from kinesica.gesture.data.wav import PlainWav, is_wav, plain_wavs

Source = BinaryIO | PlainWav

_PIPED_AIFF = re.compile(rb"FORM\0{4}AIF[FC].*?SSND\0{4}", re.DOTALL)  # it states no lengths
_HEADER = 4096  # bytes


def sources_of(file: BinaryIO) -> Iterable[Source]:
    """What to decode, in order. Most files are their own only source."""
    if is_wav(file):
        return plain_wavs(file)
    size = file.seek(0, os.SEEK_END)
    if len(starts := list(_starts(file, size))) > 1:
        return (_part(file, start, stop) for start, stop in pairwise([*starts, size]))
    file.seek(0)
    if (header := _PIPED_AIFF.match(file.read(_HEADER))) and size < 2**31:
        whole = _part(file, 0, size)
        for end in (8, header.end()):  # of the two lengths, each of which counts what follows it
            struct.pack_into(">I", whole.getbuffer(), end - 4, size - end)
        return [whole]
    file.seek(0)
    return [file]


def _starts(file: BinaryIO, size: int) -> Iterator[int]:
    """Where each of the AIFFs or MP4s in `file` begins: their chunks state their lengths."""
    place = file.seek(0)
    while place < size and len(head := file.read(16)) == 16:
        length, kind, long_length = struct.unpack(">I4sQ", head)
        if head.startswith(b"FORM"):
            length = 8 + (int.from_bytes(kind) + 1) // 2 * 2
        if head.startswith(b"FORM") or kind == b"ftyp":
            yield place
        elif not place:
            return
        length = long_length if length == 1 else length
        if length < 8:
            return
        place = file.seek(min(place + length, size))


def _part(file: BinaryIO, start: int, stop: int) -> io.BytesIO:
    file.seek(start)
    return io.BytesIO(file.read(stop - start))
