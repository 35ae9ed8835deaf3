"""Results on a terminal."""

import sys
from dataclasses import replace
from pathlib import Path

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from kinesica.runs.comparison import compare
from kinesica.runs.goals import Goals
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
    narrow = sys.stdout.isatty()
    grid = rich.table.Table(box=box.SIMPLE_HEAD)
    for name in map(with_hint, table.header):
        grid.add_column(Text(name.replace("/", "/\n") if narrow else name), overflow="fold")
    for section in table.sections:
        for row in section:
            style = "italic" if is_baseline(row) else None
            grid.add_row(*map(_styled, row), style=style, end_section=row is section[-1])
    console = Console(width=None if narrow else 10_000)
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


def _styled(cell: Cell) -> Text:
    if is_best(cell):
        return Text(f"{with_hint(cell)} *", "bold green")
    return Text(with_hint(cell), "red" if is_beaten(cell) else "")
