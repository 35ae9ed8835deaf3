"""The votes as a table, for export."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from kinesica.rating.ledger import Entry
from kinesica.rating.speech import Speech
from kinesica.rating.statistics import inattentive

COLUMNS = "rater kind answer expected counted time seconds speech start end first second"


def vote_table(
    answers: Sequence[Entry], speech: Speech, label: Callable[[Any], str]
) -> pd.DataFrame:
    """A row for each answer. `first` is what was shown on the left, as `label` names it."""
    excluded = inattentive(answers)
    rows = []
    for entry in answers:
        assert entry.answered is not None
        question = entry.question
        file, start, end = speech.locate(question.clip)
        time = datetime.fromtimestamp(entry.answered, UTC).isoformat(timespec="seconds")
        rows.append(
            [
                *(entry.rater, question.kind, entry.answer, question.expected),
                *(entry.rater not in excluded, time, round(entry.answered - entry.asked, 1)),
                *(file.name, round(start, 3), round(end, 3), *map(label, question.shown)),
            ]
        )
    return pd.DataFrame(rows, columns=COLUMNS.split())
