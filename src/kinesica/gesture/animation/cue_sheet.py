"""Cues as text: GESTURE@SECONDS, FILE#STROKE@SECONDS, and for a folder LINE:GESTURE@SECONDS."""

import re
from collections import defaultdict

from kinesica.base.errors import InputError
from kinesica.gesture.animation.cues import Cue

_SECONDS = r"\d*\.?\d+"
_CUE = re.compile(rf"(.+?)(?:#({_SECONDS}))?\s*@\s*({_SECONDS})s?")


def parse_cues(written: str | list | None, by_line: bool) -> list[Cue] | dict[str, list[Cue]]:
    """The cues in a list, or in a text with commas between them.

    With `by_line`, each starts with the name of its line, and they are returned by that name.
    """
    if not isinstance(written, list):
        written = [] if written is None else str(written).split(",")
    entries = [entry for each in written if (entry := str(each).strip())]
    if not by_line:
        return list(map(_cue, entries))
    lines = defaultdict(list)
    for entry in entries:
        line, colon, cue = entry.partition(":")
        if not colon:
            raise InputError(f"In a folder, a cue names its line: write LINE:{entry}.")
        lines[line.strip()].append(_cue(cue.strip()))
    return dict(lines)


def _cue(text: str) -> Cue:
    if not (parts := _CUE.fullmatch(text)):
        raise InputError(f"'{text}' is not a cue: write GESTURE@SECONDS, such as wave@1.5.")
    gesture, stroke, time = parts.groups()
    return Cue(gesture, float(time), None if stroke is None else float(stroke))
