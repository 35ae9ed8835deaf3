"""A table as a LaTeX float, ready for a paper."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from kinesica.runs.estimate import Score
from kinesica.runs.goals import Metric
from kinesica.runs.table import Cell, Table, is_baseline, is_best, parts_of

_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "≈": r"$\approx$", "†": r"$\dagger$", "–": "--", "\n": " "}
    | {"↓": r"$\downarrow$", "↑": r"$\uparrow$", "→": r"$\rightarrow$"}
)
_NARROW = 4  # the most columns that fit one column of a two-column paper


def as_latex(table: Table, name: str = "results") -> str:
    """A `table` environment in the style of the booktabs package, with the label `tab:NAME`.

    Its caption explains the signs, and comments below it say what was run. A table that is wider
    than the text is scaled to fit.
    """
    environment = "table" if len(table.header) <= _NARROW else "table*"
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    label = re.sub("[^A-Za-z0-9]+", "-", name)
    body = [r"\toprule", " & ".join(map(_heading, table.header)) + r" \\"]
    for section in table.sections:
        body.append(r"\midrule")
        for before, row in zip([section[0], *section], section, strict=False):
            body += [r"\addlinespace"] * (is_baseline(row) and not is_baseline(before))
            body.append(_line(row, table.labels))
    failures = [f"Failed: {failure}" for failure in table.failures]
    remarks = filter(None, [table.shared_line, *table.findings, *failures])
    lines = [
        r"% Needs \usepackage{booktabs}, and graphicx to scale a wide table to the text.",
        rf"\begin{{{environment}}}",
        r"\centering",
        rf"\caption{{{_caption(table)}}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip\setlength{\tabcolsep}{5pt}",
        r"\providecommand{\resizebox}[3]{#3}%",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{environment}}}",
        *(f"% {' '.join(remark.split())}" for remark in remarks),
    ]
    return "\n".join(lines) + "\n"


def _caption(table: Table) -> str:
    data = table.shared.get("dataset.path", table.shared.get("dataset"))
    opening = f"Results on {PurePath(data).name}." if data else "Results."
    warnings = [f"Warning: {warning}" for warning in table.warnings]
    return _escaped(" ".join([opening, *warnings, *table.key("Bold"), *table.notes]))


def _line(cells: Sequence[Cell], labels: int) -> str:
    texts = list(map(_cell, cells))
    if is_baseline(cells):  # its name takes the room of all the settings
        name = texts[0].replace(r"\_", " ")
        texts[: labels - 1] = [rf"\multicolumn{{{labels - 1}}}{{l}}{{{name}}}"]
    return " & ".join(texts) + r" \\"


def _heading(cell: Cell) -> str:
    if isinstance(cell, Metric) and cell.unit:  # on two lines, to keep the column narrow
        return rf"\shortstack[r]{{{_escaped(cell.title)}\\{_escaped(cell.hint)}}}"
    return _cell(cell)


def _cell(cell: Cell) -> str:
    if isinstance(cell, Metric):
        return _escaped(f"{cell.title} {cell.hint}".rstrip())
    if not isinstance(cell, Score):
        return _escaped(cell or "")
    mean, interval, signs = parts_of(cell)
    small = rf"{{\scriptsize\,{_escaped(interval.replace(' ', ''))}}}" * bool(interval)
    text = mean.replace("-", "$-$") + small
    # The signs hang in the margin, so that the digits of a column line up.
    hanging = rf"\rlap{{\textsuperscript{{{_escaped(signs)}}}}}" * bool(signs)
    return (rf"\textbf{{{text}}}" if is_best(cell) else text) + hanging


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)
