"""Results on a terminal."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from kinesica.runs.comparison import compare
from kinesica.runs.estimate import Score
from kinesica.runs.goals import Goals, Metric
from kinesica.runs.result import Result
from kinesica.runs.table import Cell, Table, is_baseline, is_beaten, is_best, pivoted, with_hint


def print_result(result: Result, goals: Goals) -> None:
    """The short table that ends a run: its headline metrics, beside the baselines'."""
    comparison = compare({Path(): result}, goals)
    shown = sum(len(row.estimates) for row in [*comparison.rows, *comparison.baselines])
    more = len(result.metrics) - shown
    notes = comparison.notes + [f"result.json holds {more} more."] * bool(more)
    print_table(replace(pivoted(comparison), notes=notes, shared={}, findings=[]))


def print_table(table: Table) -> None:
    # A pipe has no width to respect, and a figure split over two lines would mislead a script.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    for grid in _grids(table, console):
        console.print(grid)
    styles = {
        "dim": [table.shared_line, " ".join(table.key("*")), *table.notes],
        "none": table.findings,
        "yellow": [f"Warning: {warning}" for warning in table.warnings],
        "red": [f"Failed: {failure}" for failure in table.failures],
    }
    for style, lines in styles.items():
        for line in filter(None, lines):
            console.print(Text(line, style))


def _grids(table: Table, console: Console) -> Iterator[rich.table.Table]:
    """The table whole if it fits. Otherwise a few columns at a time, in cells of two lines."""

    def fits(grid: rich.table.Table) -> bool:
        unbounded = console.options.update(max_width=10_000)
        return console.measure(grid, options=unbounded).maximum <= console.width

    remaining = list(range(table.labels, len(table.header)))
    whole = _grid(table, remaining, stacked=False)
    if not remaining or not sys.stdout.isatty() or fits(whole):
        yield whole
        return
    while remaining:
        count = 1
        while count < len(remaining) and fits(_grid(table, remaining[: count + 1], stacked=True)):
            count += 1
        yield _grid(table, remaining[:count], stacked=True)
        remaining = remaining[count:]


def _grid(table: Table, scores: list[int], stacked: bool) -> rich.table.Table:
    """The labels, and the columns numbered `scores`."""
    columns = [*range(table.labels), *scores]
    grid = rich.table.Table(box=box.SIMPLE_HEAD, collapse_padding=stacked)
    for column in columns:
        grid.add_column(_styled(table.header[column], stacked), overflow="fold")
    for section in table.sections:
        for row in section:
            cells = (_styled(row[column], stacked) for column in columns)
            style = "italic" if is_baseline(row) else None
            grid.add_row(*cells, style=style, end_section=row is section[-1])
    return grid


def _styled(cell: Cell, stacked: bool) -> Text:
    text = with_hint(cell) + " *" * is_best(cell)
    if stacked and isinstance(cell, Metric | Score):
        text = text.replace(" ", "\n", 1)
    return Text(text, "bold green" if is_best(cell) else "red" if is_beaten(cell) else "")
