"""A comparison laid out as a table, for every output format to print."""

import math
from dataclasses import dataclass, field

from kinesica.runs.comparison import Comparison, Row
from kinesica.runs.estimate import Estimate, Score

Cell = str | Score | None


@dataclass(frozen=True)
class Table:
    """`sections` of rows whose first `labels` cells are text, and whose others are estimates."""

    header: list[str]
    labels: int
    sections: list[list[list[Cell]]]
    notes: list[str]
    failures: list[str]
    warnings: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for section in self.sections for row in section]


def by_configuration(comparison: Comparison) -> Table:
    """A row for each configuration, and a column for each metric."""
    sections: list[list[list[Cell]]] = [
        [
            [*row.settings.values(), str(row.runs), *map(row.estimates.get, comparison.metrics)]
            for row in contest
        ]
        for contest in _contests(comparison)
    ]
    header = [*comparison.keys, "runs", *comparison.metrics]
    return Table(
        header, len(comparison.keys) + 1, sections, _notes(comparison), comparison.failures
    )


def pivoted(comparison: Comparison) -> Table:
    """A row for each metric on each data set, and a column for each model."""
    contests = _contests(comparison)
    model_keys = [
        key
        for key in comparison.keys
        if any(len({row.settings[key] for row in contest}) > 1 for contest in contests)
    ]
    data_keys = [key for key in comparison.keys if key not in model_keys]
    models = list(dict.fromkeys(label(row, model_keys) for row in comparison.rows))
    sections: list[list[list[Cell]]] = []
    for contest in contests:
        columns = {label(row, model_keys): row.estimates for row in contest}
        data = [contest[0].settings[key] for key in data_keys]
        sections.append(
            [
                [*data, metric, *(columns.get(model, {}).get(metric) for model in models)]
                for metric in comparison.metrics
            ]
        )
    counts = " or ".join(map(str, sorted({row.runs for row in comparison.rows})))
    notes = [f"Columns: {', '.join(model_keys) or 'one model'}. Runs in each: {counts}."]
    header = [*data_keys, "metric", *models]
    return Table(
        header, len(data_keys) + 1, sections, notes + _notes(comparison), comparison.failures
    )


def label(row: Row, keys: list[str]) -> str:
    return ", ".join(row.settings[key] for key in keys) or "value"


def text_of(cell: Cell) -> str:
    """A cell in plain text. The best has no sign here, since each format has its own bold."""
    if not isinstance(cell, Score):
        return cell or ""
    decimals = 3
    if isinstance(cell, Estimate) and cell.mean != 0:  # a run's metric may be of any size
        decimals = min(6, max(3, 2 - math.floor(math.log10(abs(cell.mean)))))
    interval = "" if cell.interval is None else f" ± {cell.interval:.{decimals}f}"
    return f"{cell.mean:.{decimals}f}{interval}{' ≈' if cell.rank == 'tied' else ''}"


def is_best(cell: Cell) -> bool:
    return isinstance(cell, Score) and cell.rank == "best"


def _contests(comparison: Comparison) -> list[list[Row]]:
    numbers = dict.fromkeys(row.contest for row in comparison.rows)
    return [[row for row in comparison.rows if row.contest == number] for number in numbers]


def _notes(comparison: Comparison) -> list[str]:
    estimates = [estimate for row in comparison.rows for estimate in row.estimates.values()]
    notes = []
    if any(len(estimate.values) > 1 for estimate in estimates):
        notes.append("Mean ± 95% interval over seeds.")
    if any(estimate.rank == "tied" for estimate in estimates):
        notes.append("≈ The best's lead over this is within the noise (Welch's test, 5%).")
    if any(e.rank for e in estimates) and any(row.runs == 1 for row in comparison.rows):
        notes.append("A single seed cannot show whether a lead is noise: add seed=0,1,2.")
    return notes + comparison.notes
