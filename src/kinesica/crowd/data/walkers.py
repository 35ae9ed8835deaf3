"""Which of a tracker's rows are tracks of people on foot."""

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.options import ReadOptions, folded
from kinesica.crowd.data.scene import id_text

_UNTRACKED = {"", "-1", "-1.0", "None", "none", "nan", "NaN", "null", "NULL", "?"}
_PERSON = r"\b(ped|pedestrians?|persons?|people|human)\b"
_ON_FOOT = r"\b(adult|child|man|woman|staff|visitor|walker|runner|wheelchair|stroller)\b"
_WHEELED = (
    r"\b(cars?|carts?|van|bus|suv|taxi|tram|train|truck|lorry|trailer|forklift|robot|moped|rider)\b"
    r"|vehicle|cycl|bike|motor|scooter|skater"
)

log = logging.getLogger(__name__)


def only_walkers(rows: Rows, options: ReadOptions, name: str) -> Rows:
    """`rows` without untracked detections and the classes that are not wanted, and with ids."""
    if rows.labels is not None:
        rows = _select(rows, _wanted(rows.labels, options, name))
    if rows.ids is None or _counts_rows(rows):
        log.warning("%s: no column tells people apart, so it is read as one walker.", name)
        return replace(rows, ids=np.ones(len(rows.clock), int))
    unnumbered = (id_ for id_ in rows.ids.unique().tolist() if not str(id_).isdigit())
    texts = {id_: "" if pd.isna(id_) else id_text(id_) for id_ in unnumbered}
    names = {text for text in texts.values() if not text.isdigit()} - _UNTRACKED
    _name_lookalikes(names, name)
    marks = _UNTRACKED | names if names == {"NA"} else _UNTRACKED  # R's gap, among numbers
    untracked = [id_ for id_, text in texts.items() if text in marks]
    if not untracked:
        return rows
    tracked = ~rows.ids.isin(untracked).to_numpy()
    if not tracked.any():
        raise InputError(f"{name}: every id is -1 or missing; link these detections with a tracker")
    log.warning("%s: left out %d untracked detections, with no id or -1.", name, (~tracked).sum())
    return _select(rows, tracked)


def _wanted(labels: pd.Series, options: ReadOptions, name: str) -> np.ndarray:
    """(rows,) Whose class `options` name, or else who may be on foot."""
    codes, found = pd.factorize(labels)
    kinds = [id_text(kind) for kind in found]
    options.classes.update(kinds)
    if given := options.use("labels"):
        kept = {kind for kind in kinds if folded(kind) in {folded(id_text(g)) for g in given}}
    else:
        kept = _on_foot(set(kinds), name)
    if kinds and not kept and (given or (codes >= 0).all()):
        whom = f"labelled {', '.join(map(str, given))}" if given else "on foot"
        raise InputError(f"{name}: nobody is {whom}; set labels= from {_listed(set(kinds))}")
    return np.array([kind in kept for kind in kinds] + [not given])[codes]  # -1 has no label


def _on_foot(kinds: set[str], name: str) -> set[str]:
    def named(pattern: str) -> set[str]:
        return {kind for kind in kinds if re.search(pattern, folded(kind).replace("_", " "))}

    wheeled = named(_WHEELED) - named("^pedestrian")
    people, known = named(_PERSON) - wheeled, named(f"{_PERSON}|{_ON_FOOT}") - wheeled
    # Beside a class for people, a dog or a handbag is none. Without one, who can say?
    kept = known if people else kinds - wheeled
    if kept and kinds - kept:
        log.warning("%s: left out the classes %s (see labels=).", name, _listed(kinds - kept))
    if len(kept) > 1 and kept - known:
        log.warning("%s: the classes %s all count as walkers (see labels=).", name, _listed(kept))
    return kept


def _name_lookalikes(ids: set[str], name: str) -> None:
    spellings: dict[str, str] = {}
    for id_ in sorted(ids):
        if (other := spellings.setdefault(folded(id_), id_)) != id_:
            log.warning("%s: the ids %r and %r count as two people.", name, other, id_)
            return


def _counts_rows(rows: Rows) -> bool:
    """Whether the ids only number the rows of one rising clock, as a table's index does."""
    if len(rows.ids) < 3 or not (np.diff(rows.clock) > 0).all() or not rows.ids.iloc[:99].is_unique:
        return False
    return bool((np.diff(pd.to_numeric(rows.ids.astype(str), errors="coerce")) == 1).all())


def _select(rows: Rows, kept: np.ndarray) -> Rows:
    ids = None if rows.ids is None else rows.ids[kept]
    return replace(rows, ids=ids, clock=rows.clock[kept], position=rows.position[kept], labels=None)


def _listed(kinds: set[str]) -> str:
    return ", ".join(sorted(kinds)[:20])
