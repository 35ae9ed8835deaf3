"""Cues as text: GESTURE@SECONDS, FILE#STROKE@SECONDS, and for a folder LINE:GESTURE@SECONDS."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from kinesica.base.errors import InputError
from kinesica.gesture.animation.cues import Cue

_SECONDS = r"\d+\.?\d*|\.\d+"
_LINE = r"(?:(.+):(?![\\/])\s*)?"  # a colon before a slash belongs to a drive
_GESTURE = rf"(\w+|[^:]*(?::[\\/])?[^:]*\.[A-Za-z]\w*)(?:#({_SECONDS}))?"  # a word, or a file
_CUE = re.compile(rf"{_LINE}{_GESTURE}\s*@\s*({_SECONDS})s?")
# Only a comma after a cue's time ends it, since the names of lines and files may have commas too.
_ENTRY = re.compile(rf"[\s,;]*(.*?@\s*(?:{_SECONDS})s?(?=\s*[,;])|[^\s,;].*)", re.DOTALL)


def parse_cues(written: object, by_line: bool) -> list[Cue] | dict[str, list[Cue]]:
    """The cues in a text with commas between them, in a list, or in a mapping by line.

    With `by_line`, each starts with the name of its line, and they are returned by that name.
    """
    lines = defaultdict(list)
    for entry in _entries(written):
        parts = _CUE.fullmatch(entry)
        if not parts or (parts[1] and not by_line):
            line, example = ("LINE:", "hello:wave@1.5") if by_line else ("", "wave@1.5,nod@3")
            raise InputError(
                f"'{entry}' is not a cue: write {line}GESTURE@SECONDS, such as cues={example}."
            )
        line, gesture, stroke, time = parts.groups()
        if by_line and not line:
            raise InputError(f"In a folder, a cue names its line: write LINE:{entry}.")
        cue = Cue(gesture, float(time), None if stroke is None else float(stroke))
        lines[(line or "").strip()].append(cue)
    return dict(lines) if by_line else lines[""]


def _entries(written: object) -> Iterator[str]:
    if isinstance(written, Mapping):
        for line, cues in written.items():
            yield from (f"{line}:{entry}" for entry in _entries(cues))
    elif isinstance(written, list):
        for each in written:
            yield from _entries(each)
    elif written is not None:
        yield from map(str.strip, _ENTRY.findall(str(written)))
