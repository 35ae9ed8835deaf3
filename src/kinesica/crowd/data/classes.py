"""Which classes of road user are on foot, by their names."""

import logging
import re
from collections.abc import Iterable, Iterator

import pandas as pd

from kinesica.crowd.data.options import folded

_CLASS_COLUMN = "[ck]lass|label|type|categ|kind|name|mode|obj|user"
_PERSON = r"\b(ped|pedestrian|person|people|human)s?\d*\b"
_ON_FOOT = (
    r"\b(adult|child|children|elderly|man|woman|group|staff|worker|visitor|customer|passenger"
    r"|walker|jogger|runner|wheelchair|stroller)s?\d*\b"
)
# The last word says what something is: a "delivery van", but not "pushing cart" or "bus queue".
_WHEELED = (
    r"^(\w+(?<!ing) )?(car|cart|van|bus|suv|taxi|tram|truck|lorry|trailer|forklift|robot|moped"
    r"|rider)s?( ?\d+)?$|vehicle|cycl|bike|motor|scooter|skater"
)

log = logging.getLogger(__name__)


def class_columns(frame: pd.DataFrame) -> Iterator[pd.Series]:
    """The columns that mostly say "person", or that name both people and vehicles."""
    for place, name in enumerate(frame.columns):
        if not re.search(_CLASS_COLUMN, str(name), re.I):
            continue
        cells = frame.iloc[:, place]
        sample = cells.iloc[:: len(cells) // 10_000 + 1].astype(str)
        kinds = sample.value_counts(dropna=False).index[:50]
        people = _named(f"^{_PERSON}$", kinds)
        if people and (kinds[0] in people or _named(_WHEELED, kinds)):
            yield cells


def classes_by_size(length: pd.Series, width: pd.Series) -> pd.Series | None:
    """Each row as "vehicle" or "other", if any has the metres of a car, a bus or a lorry."""
    length, width = (pd.to_numeric(size, errors="coerce") for size in (length, width))
    large = length.between(2.5, 30) & width.between(1.3, 3.5)
    return large.map({True: "vehicle", False: "other"}) if large.any() else None


def on_foot(kinds: set[str], name: str) -> set[str]:
    """Those of the classes in the source `name` that count as walkers."""
    wheeled = _named(_WHEELED, kinds) - _named("^pedestrian", kinds)
    known = _named(f"{_PERSON}|{_ON_FOOT}", kinds) - wheeled
    # Beside a class for people, a dog or a handbag is none. Without one, who can say?
    kept = known if _named(_PERSON, known) else kinds - wheeled
    if kept and kinds - kept:
        log.warning("%s: left out the classes %s (see labels=).", name, listed(kinds - kept))
    if len(kept) > 1 and kept - known:
        log.warning("%s: the classes %s all count as walkers (see labels=).", name, listed(kept))
    return kept


def listed(kinds: set[str]) -> str:
    return ", ".join(sorted(kinds)[:20])


def _named(pattern: str, kinds: Iterable[str]) -> set[str]:
    words = {kind: folded(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", str(kind))) for kind in kinds}
    return {kind for kind in words if re.search(pattern, words[kind])}
