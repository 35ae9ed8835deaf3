"""A table as CSV or Markdown, and the choice of a format. Users' text stays text in each."""

import re
from collections.abc import Sequence
from pathlib import Path

from kinesica.base.errors import unknown
from kinesica.base.files import PathLike, csv_text
from kinesica.runs.estimate import Score
from kinesica.runs.latex import as_latex
from kinesica.runs.table import Cell, Table, is_best, text_of, with_hint

FORMATS = (".csv", ".md", ".tex", ".html")


def as_csv(table: Table) -> str:
    """Each estimate's mean under its own name, followed by its interval, count and rank."""
    import pandas as pd

    records = []
    for row in table.rows:
        record: dict[str, object] = {}
        for name, cell in zip(map(text_of, table.header), row, strict=True):
            if isinstance(cell, Score):
                parts = {"interval": cell.interval, "count": cell.count, "rank": cell.rank}
                record |= {name: cell.mean} | {f"{name} {k}": v for k, v in parts.items()}
            else:
                record[name] = text_of(cell)
        records.append(record)
    return csv_text(pd.DataFrame(records))


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&~$]|\b_|_\b)", r"\\\1", " ".join(text.split()))

    def line(cells: Sequence[Cell]) -> str:
        texts = [("**{}**" if is_best(c) else "{}").format(escaped(with_hint(c))) for c in cells]
        return f"| {' | '.join(texts)} |"

    rule = line(["---"] * table.labels + ["--:"] * (len(table.header) - table.labels))
    grid = "\n".join([line(table.header), rule, *map(line, table.rows)])
    remarks = [
        *(f"Warning: {warning}" for warning in table.warnings),
        table.shared_line,
        " ".join(table.key("Bold")),
        *table.notes,
        *table.findings,
        *(f"Failed: {failure}" for failure in table.failures),
    ]
    return "\n\n".join([grid, *map(escaped, filter(None, remarks))]) + "\n"


def as_text(table: Table, path: PathLike) -> str:
    """`table` in the format that `path` ends in, which is any of `FORMATS` but HTML."""
    if format_of(path) == ".tex":
        return as_latex(table, Path(path).stem)
    return {".csv": as_csv, ".md": as_markdown}[format_of(path)](table)


def format_of(path: PathLike) -> str:
    """The ending of `path`, if it is one of `FORMATS`."""
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise unknown("output format", suffix, FORMATS)
    return suffix
