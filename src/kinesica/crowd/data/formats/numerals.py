"""Numbers as different countries write them."""

import re
from collections.abc import Sequence

MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-", "?"]
MINUS = "[−–]"  # as typesetting and word processors write it
_OTHER = {".": ",", ",": "."}
_GROUPED = r"[-+−–]?(\d*|[1-9]\d{0,2}([%s'’\s])\d{3}(\2\d{3})*)([%s]\d*)?([eE][-+]?\d+)?"
_NUMERAL = {mark: re.compile(_GROUPED % (other, mark)) for mark, other in _OTHER.items()}


def decimal_mark(numerals: Sequence[str], usual: str) -> str:
    """The mark that more of `numerals` can be read with, or else the `usual` one."""
    if all(map(_NUMERAL[usual].fullmatch, numerals)):
        return usual
    fits = {mark: sum(bool(_NUMERAL[mark].fullmatch(n)) for n in numerals) for mark in _OTHER}
    return max(usual, _OTHER[usual], key=fits.__getitem__)


def with_decimal_point(numeral: str, mark: str) -> str:
    """Turn "1.234,5" into "1234.5". What is no number with that `mark` becomes "nan"."""
    if not _NUMERAL[mark].fullmatch(numeral):
        return "nan"
    return re.sub(MINUS, "-", re.sub(rf"[{_OTHER[mark]}'’\s]", "", numeral)).replace(mark, ".")
