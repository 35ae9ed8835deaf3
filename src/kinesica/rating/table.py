"""The votes as a table, for export."""

import csv
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from kinesica.rating.speech import SpeechClips
from kinesica.rating.statistics import inattentive
from kinesica.rating.store import Entry

COLUMNS = "rater kind answer expected counted time seconds speech start end first second"


def _timestamp(seconds: float) -> str:
    """A Unix time, as the table writes it."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def vote_table(
    answers: Sequence[Entry], speech: SpeechClips, label: Callable[[Any], str]
) -> pd.DataFrame:
    """A row for each answer. `first` is what was shown on the left, as `label` names it."""
    excluded = inattentive(answers)
    rows = []
    for entry in answers:
        assert entry.answered is not None
        question = entry.question
        file, start, end = speech.locate(question.clip)
        time = _timestamp(entry.answered)
        rows.append(
            [
                *(entry.rater, question.kind, entry.answer, question.expected),
                *(entry.rater not in excluded, time, round(entry.answered - entry.asked, 1)),
                *(file.name, round(start, 3), round(end, 3), *map(label, question.shown)),
            ]
        )
    return pd.DataFrame(rows, columns=COLUMNS.split())


def is_table_of(entries: Sequence[Entry], file: Path) -> bool:
    """Whether `file` is a table of votes with no answer but those of `entries`.

    Names are compared without the quote that `csv_text` puts before one that looks like a formula.
    """
    given = {(e.rater.lstrip("'"), e.answer, _timestamp(e.answered)) for e in entries if e.answered}
    with file.open(encoding="utf-8", errors="replace", newline="") as lines:
        if lines.readline().split() != [COLUMNS.replace(" ", ",")]:
            return False
        rows = csv.DictReader(lines, COLUMNS.split())
        return all((r["rater"].lstrip("'"), r["answer"], r["time"]) in given for r in rows)
