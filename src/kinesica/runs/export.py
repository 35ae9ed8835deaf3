"""A table as CSV, Markdown or LaTeX. Users' text stays text in each."""

import re
from collections.abc import Sequence
from pathlib import Path

from kinesica.base.errors import unknown
from kinesica.base.files import PathLike, csv_text
from kinesica.runs.estimate import Score
from kinesica.runs.table import Cell, Table, is_best, text_of

_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " "}
    | {"±": r"$\pm$", "≈": r"$\approx$", "–": "--"}
)


def as_csv(table: Table) -> str:
    """Each estimate's mean under its own name, followed by its interval, count and rank."""
    import pandas as pd

    records = []
    for row in table.rows:
        record: dict[str, object] = {}
        for name, cell in zip(table.header, row, strict=True):
            if isinstance(cell, Score):
                parts = {"interval": cell.interval, "count": cell.count, "rank": cell.rank}
                record |= {name: cell.mean} | {f"{name} {k}": v for k, v in parts.items()}
            else:
                record[name] = cell
        records.append(record)
    return csv_text(pd.DataFrame(records))


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&~$]|\b_|_\b)", r"\\\1", " ".join(text.split()))

    def line(cells: Sequence[Cell]) -> str:
        texts = [("**{}**" if is_best(c) else "{}").format(escaped(text_of(c))) for c in cells]
        return f"| {' | '.join(texts)} |"

    rule = line(["---"] * table.labels + ["--:"] * (len(table.header) - table.labels))
    grid = "\n".join([line(table.header), rule, *map(line, table.rows)])
    return "\n\n".join([grid, *map(escaped, _remarks(table))]) + "\n"


def as_latex(table: Table) -> str:
    """A `tabular` in the style of the booktabs package, with the notes as comments."""

    def line(cells: Sequence[Cell]) -> str:
        forms = [r"\textbf{{{}}}" if is_best(cell) else "{}" for cell in cells]
        texts = [f.format(text_of(c).translate(_LATEX)) for f, c in zip(forms, cells, strict=True)]
        return " & ".join(texts) + r" \\"

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.header)]
    for section in table.sections:
        lines += [r"\midrule", *map(line, section)]
    lines += [r"\bottomrule", r"\end{tabular}"]
    lines += [f"% {' '.join(remark.split())}" for remark in _remarks(table)]
    return "\n".join(lines) + "\n"


TEXT_FORMATS = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
FORMATS = (*TEXT_FORMATS, ".html")


def format_of(path: PathLike) -> str:
    """The ending of `path`, if it is one of `FORMATS`."""
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise unknown("output format", suffix, FORMATS)
    return suffix


def _remarks(table: Table) -> list[str]:
    failures = [f"Failed: {failure}" for failure in table.failures]
    return [*(f"Warning: {warning}" for warning in table.warnings), *table.notes, *failures]
