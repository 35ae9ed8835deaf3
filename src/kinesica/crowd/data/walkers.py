"""Which of a tracker's rows are tracks of people on foot."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.crowd.data.classes import listed, on_foot
from kinesica.crowd.data.formats.numerals import MISSING
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.jumps import FASTEST, STRIDE
from kinesica.crowd.data.options import ReadOptions, folded
from kinesica.crowd.data.scene import id_text, numbered

_UNTRACKED = {*MISSING, "-1", "-1.0", "-1.00", "−1", "none", "<NA>"} - {"NA"}  # NA may be initials

log = logging.getLogger(__name__)


def only_walkers(rows: Rows, options: ReadOptions, name: str) -> Rows:
    """`rows` without untracked detections and the classes that are not wanted."""
    if rows.labels is not None:
        rows = _select(rows, _wanted(rows, options, name))
    if rows.ids is None or _counts_rows(rows):
        return replace(rows, ids=None)
    return _only_tracked(rows, name)


def _only_tracked(rows: Rows, name: str) -> Rows:
    codes, ids = numbered(rows.ids)
    texts = {code: id_text(id_) for code, id_ in enumerate(ids) if not str(id_).isdigit()}
    if not texts and codes.min(initial=0) >= 0:
        return rows
    occurs = np.bincount(codes[codes >= 0], minlength=len(ids))
    names = {text for code, text in texts.items() if occurs[code] and not text.isdigit()}
    names -= _UNTRACKED
    spellings = {folded(id_): id_ for id_ in sorted(names)}
    if alike := min(names - set(spellings.values()), default=None):
        log.warning("%s: the ids %r and %r count as two.", name, alike, spellings[folded(alike)])
    marks = _UNTRACKED | names if names == {"NA"} else _UNTRACKED  # R's gap, among numbers
    tracked = ~np.isin(codes, [-1, *(code for code, text in texts.items() if text in marks)])
    if tracked.all():
        return rows
    if tracked.mean() < 0.5 and rows.ids[tracked].is_unique:
        raise InputError(f"{name}: the ids are -1 or missing; fill them in with a tracker")
    log.warning("%s: left out %d untracked detections, with no id or -1.", name, (~tracked).sum())
    return _select(rows, tracked)


def with_ids(rows: Rows, name: str) -> Rows:
    """`rows`, in metres and seconds, as one walker's if they have no ids."""
    if rows.ids is not None:
        return rows
    order = np.argsort(rows.clock, stable=True)
    steps = np.hypot(*np.diff(rows.position[order], axis=0).T)
    if ((steps > STRIDE) & (steps > FASTEST * np.diff(rows.clock[order]))).sum() > 0.1 * len(steps):
        raise InputError(
            f"{name}: no column tells people apart, and the rows are not one walker's in metres; "
            "map id to its name in columns="
        )
    log.warning("%s: no column tells people apart, so it is read as one walker.", name)
    return replace(rows, ids=np.ones(len(rows.clock), int))


def _wanted(rows: Rows, options: ReadOptions, name: str) -> np.ndarray:
    """(rows,) Whose class `options` name, or else who may be on foot."""
    labels = rows.labels
    if rows.ids is not None and labels.hasnans:  # a track's class may be given only once
        labels = labels.groupby(numbered(rows.ids)[0]).ffill()
    codes, found = pd.factorize(labels)
    kinds = [id_text(kind) for kind in found]
    options.classes.update(kinds)
    if given := options.use("labels"):
        kept = {kind for kind in kinds if folded(kind) in {folded(id_text(g)) for g in given}}
    else:
        kept = on_foot(set(kinds), name)
    if kinds and not kept and (given or (codes >= 0).all()):
        whom = f"labelled {', '.join(map(str, given))}" if given else "on foot"
        raise InputError(f"{name}: nobody is {whom}; set labels= from {listed(set(kinds))}")
    return np.array([kind in kept for kind in kinds] + [not given])[codes]  # -1 has no label


def _counts_rows(rows: Rows) -> bool:
    """Whether the ids only number the rows of a recording, as a table's index does."""
    if len(rows.ids) < 3 or not rows.ids.iloc[:9999].is_unique or not np.ptp(rows.clock):
        return False
    return bool((np.diff(pd.to_numeric(rows.ids.astype(str), errors="coerce")) == 1).all())


def _select(rows: Rows, kept: np.ndarray) -> Rows:
    ids = None if rows.ids is None else rows.ids[kept]
    return replace(rows, ids=ids, clock=rows.clock[kept], position=rows.position[kept], labels=None)
