"""Numbers as different countries write them."""

import re
from collections.abc import Iterable

MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-"]
_OTHER = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{other}'’\s])\d{{3}}(\1\d{{3}})*([{mark}]\d*)?")
    for mark, other in _OTHER.items()
}
_PLAIN = {mark: re.compile(rf"[-+−]?\d*[{mark}]\d+([eE][-+]?\d+)?") for mark in _OTHER}


def decimal_mark(numerals: Iterable[str], usual: str) -> str:
    """The mark that more of `numerals` can only be read with; "1,234" counts for neither."""
    votes = {usual: 0, _OTHER[usual]: 0}
    for numeral in numerals:
        for mark in votes:
            fits = _PLAIN[mark].fullmatch(numeral) or _GROUPED[mark].fullmatch(numeral)
            if fits and mark in numeral and not _GROUPED[_OTHER[mark]].fullmatch(numeral):
                votes[mark] += 1
    return max(votes, key=votes.__getitem__)


def with_decimal_point(numeral: str, mark: str) -> str:
    """Turn "1.234,5" into "1234.5". A stray mark of the other convention spoils the number."""
    if _GROUPED[mark].fullmatch(numeral):
        numeral = re.sub(rf"[{_OTHER[mark]}'’\s]", "", numeral)
    return numeral.replace(_OTHER[mark], "?").replace(mark, ".").replace("−", "-")
