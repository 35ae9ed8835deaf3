"""Results on a terminal."""

import sys

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from kinesica.runs.estimate import Estimate
from kinesica.runs.goals import Goals
from kinesica.runs.result import Result
from kinesica.runs.table import Cell, Table, is_best, text_of


def print_result(result: Result, goals: Goals) -> None:
    """The short table that ends a run."""
    metrics, leading = result.metrics, goals.leading(result.metrics)
    columns = {"value": leading, goals.baseline: [f"{goals.baseline}/{name}" for name in leading]}
    columns = {title: names for title, names in columns.items() if metrics.keys() & names}
    rows: list[list[Cell]] = [
        [row[0], *(Estimate((metrics[name],)) if name in metrics else None for name in row)]
        for row in zip(*columns.values(), strict=True)
    ]
    more = len(metrics.keys() - {name for names in columns.values() for name in names})
    notes = result.notes + [f"result.json holds {more} more."] * bool(more)
    print_table(Table(["metric", *columns], 1, [rows], notes, []))


def print_table(table: Table) -> None:
    # A pipe has no width to respect, and a figure split over two lines would mislead a script.
    narrow = sys.stdout.isatty()
    grid = rich.table.Table(box=box.SIMPLE_HEAD)
    for name in table.header:
        grid.add_column(Text(name.replace("/", "/\n") if narrow else name), overflow="fold")
    for section in table.sections:
        for row in section:
            grid.add_row(*map(_styled, row), end_section=row is section[-1])
    console = Console(width=None if narrow else 10_000)
    console.print(grid)
    starred = any(is_best(cell) for row in table.rows for cell in row)
    for note in ["* The best."] * starred + table.notes:
        console.print(Text(note, "dim"))
    for failure in table.failures:
        console.print(Text(f"Failed: {failure}", "red"))


def _styled(cell: Cell) -> Text:
    return Text(f"{text_of(cell)} *", "bold green") if is_best(cell) else Text(text_of(cell))
