"""The table of votes: the one record from which every figure of a study is computed."""

import csv
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from kinesica.rating.counting import exclusions
from kinesica.rating.entries import SIDES, Entry
from kinesica.rating.speech import SpeechClips
from kinesica.rating.store import VoteStore

_EARLIER_COLUMNS = "rater,kind,answer,expected,counted,time,seconds,speech,start,end,first,second"
COLUMNS = f"{_EARLIER_COLUMNS},duel,score,reason,first_marks,second_marks"


class VoteTable:
    """A row for each answer in `store` that stands. `label` names a candidate."""

    def __init__(self, store: VoteStore, speech: SpeechClips, label: Callable[[Any], str]) -> None:
        self._store, self._speech, self._label = store, speech, label
        self._fixed: dict[str, dict[str, Any]] = {}
        self._built: tuple[list[Entry], pd.DataFrame] | None = None

    def frame(self) -> pd.DataFrame:
        """The table as it is now. It is built again only if the store has changed."""
        entries = self._store.entries()
        if self._built is None or self._built[0] is not entries:
            self._built = entries, self._build(entries)
        return self._built[1].copy()

    def is_in(self, file: Path) -> bool:
        """Whether `file` is this table as it once stood, or as 0.1.0 wrote it.

        Names are compared without the quote that `csv_text` puts before what looks like a formula.
        """
        given = {
            (name.lstrip("'"), entry.answer, _timestamp(entry.answered))
            for entry in self._store.entries()
            for name in (entry.rater, self._store.name(entry.rater))
            if entry.answered
        }
        with file.open(encoding="utf-8", errors="replace", newline="") as lines:
            if (header := lines.readline().strip()) not in (COLUMNS, _EARLIER_COLUMNS):
                return False
            rows = csv.DictReader(lines, header.split(","))
            return all((r["rater"].lstrip("'"), r["answer"], r["time"]) in given for r in rows)

    def _build(self, entries: list[Entry]) -> pd.DataFrame:
        # No entry is ever removed, so a duel keeps its number.
        keys = dict.fromkeys(entry.question.duel_key for entry in entries)
        numbers = {key: number for number, key in enumerate(keys, 1)}
        answers = self._store.answers()
        reasons = exclusions(answers)
        names = {rater: self._store.name(rater) for rater in {entry.rater for entry in answers}}
        for entry in answers:
            if entry.id not in self._fixed:
                self._fixed[entry.id] = self._fixed_cells(entry)
        rows = [
            {
                "rater": names[entry.rater],
                "counted": entry.id not in reasons,
                "reason": reasons.get(entry.id),
                "duel": numbers[entry.question.duel_key],
                **self._fixed[entry.id],
            }
            for entry in answers
        ]
        return pd.DataFrame(rows, columns=COLUMNS.split(",")).astype({"counted": bool})

    def _fixed_cells(self, entry: Entry) -> dict[str, Any]:
        """The cells that nothing later can change."""
        assert entry.answered is not None
        question = entry.question
        file, start, end = self._speech.locate(question.clip)
        cells = {
            "kind": question.kind,
            "answer": entry.answer,
            "expected": question.expected,
            "time": _timestamp(entry.answered),
            "seconds": round(entry.seconds, 1),
            "speech": file.name,
            "start": round(start, 3),
            "end": round(end, 3),
            "score": None if question.kind == "check" else entry.score,
        }
        for side, candidate in zip(SIDES, question.shown, strict=True):
            moments = [f"{seconds:.2f}" for marked, seconds in entry.marks if marked == side]
            cells |= {side: self._label(candidate), f"{side}_marks": " ".join(moments) or None}
        return cells


def counted_rows(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """The rows of one `kind` that results rest on."""
    return table[table.counted & (table.kind == kind)]


def _timestamp(seconds: float) -> str:
    """A Unix time, as the table writes it."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
