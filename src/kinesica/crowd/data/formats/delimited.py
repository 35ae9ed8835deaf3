"""A user's own CSV, as spreadsheets and trackers save it."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.columns import Column, find_columns, roles_named
from kinesica.crowd.data.formats.dataframe import TrackTable
from kinesica.crowd.data.formats.numerals import MISSING, decimal_mark
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.text import WHITESPACE, TextFile, declared_fps
from kinesica.crowd.data.options import ReadOptions

_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_HEADER_WITHIN = 100  # lines


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    lines: int  # up to and including the header


def recognises(file: TextFile) -> bool:
    header = _find_header(file, {})
    if roles_named(header.names, {}) < 4:  # id, clock, x and y
        return False
    # Jülich's comments list the columns too, but only its own reader finds their rate and unit.
    juelich = re.search(r"^#\s*(pers)?id\s+fr\w*\s+x\S*\s+y", file.comments, re.I | re.M)
    return not (file.width and juelich)


def read(file: TextFile, options: ReadOptions) -> Rows:
    given = options.use("columns")
    chosen = given if isinstance(given, Mapping) else {}
    header = _find_header(file, chosen)
    if given and not chosen:
        header = _name_columns(file, [str(name) for name in given], header)
    elif not roles_named(header.names, chosen) and not any(map(str.isalpha, header.names)):
        raise InputError(
            f"{file.path}: found no header that names id, time, x and y; add one, or list the "
            "columns= in order, such as frame, id, x, y"
        )
    columns = find_columns(header.names, chosen, str(file.path))
    body, width = file.head[header.lines :], len(header.names)
    decimal = _decimal_mark([_split(line, header.separator) for line in body[:200]], columns)
    frame = file.cells(
        width,
        skip=header.lines,
        sep=header.separator,
        skip_blank_lines=False,
        skipinitialspace=any(f"{header.separator} " in line for line in body),
        decimal=decimal,
        dtype={columns["id"].index: "category"},
        na_values=dict.fromkeys(range(width), MISSING) | {columns["id"].index: [""]},
    )
    frame.index += header.lines + 1
    _refuse_misfits(file, header, set(frame.index[frame[width - 1].isna() & frame[0].notna()]))
    table = TrackTable(frame, columns, str(file.path), "line", decimal)
    return table.rows(options, declared_fps("\n".join(file.head[: header.lines])))


def _decimal_mark(rows: list[list[str]], columns: dict[str, Column]) -> str:
    x, y, clock = (
        [row[index] for row in rows if index < len(row) and row[index] not in MISSING]
        for index in (
            columns[role].index for role in ("x", "y", "time" if "time" in columns else "frame")
        )
    )
    # "1,250" may be a decimal or a thousand. If every coordinate has a comma, it is a decimal.
    return decimal_mark(x + y + clock, "," if x and all("," in cell for cell in x + y) else ".")


def _find_header(file: TextFile, chosen: Mapping[str, str]) -> _Header:
    """The line and separator that name the most roles; of equals, the first that fits its rows."""
    best, best_score = _Header([], ",", 0), (0, False)
    for count, line in enumerate(file.head[:_HEADER_WITHIN], start=1):
        for separator in _SEPARATORS if re.search(r"[^\W\d_eE]", line) else ():
            names = _split(line.removeprefix("#"), separator)
            score = roles_named(names, chosen), _fits(file, count, separator, names)
            if score > best_score:
                best, best_score = _Header(names, separator, count), score
    return best


def _fits(file: TextFile, lines: int, separator: str, names: list[str]) -> bool:
    """Whether the next line with data has the header's width, and numbers: a title's has not."""
    row = next((line for line in file.head[lines:] if re.search(r"\w", line)), "")
    cells = _split(row, separator)
    return len(cells) == len(names) > 3 and sum(bool(re.search(r"\d", c)) for c in cells) >= 3


def _name_columns(file: TextFile, names: list[str], found: _Header) -> _Header:
    """The user's names for all columns, in place of a header if there is one."""
    lines = found.lines if sum(bool(re.match(r"[-+]?\d", n)) for n in found.names) < 2 else 0
    for separator in (";", "\t", ",", "|", WHITESPACE):
        if _fits(file, lines, separator, names):
            return _Header(names, separator, lines)
    raise InputError(f"{file.path}: its rows do not have the {len(names)} columns= that are listed")


def _split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:  # a unit in brackets stays with its name
        line, separator = re.sub(r" (?=[(\[])", "", " ".join(line.split())), " "
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _refuse_misfits(file: TextFile, header: _Header, suspects: set[int]) -> None:
    """Of the lines that leave the last column empty, refuse those that would be misread."""
    if not suspects:
        return
    with file.text() as text:
        for number, line in enumerate(text, start=1):
            if number not in suspects or line.startswith("#"):
                continue
            words = re.split(r"[,;|\s]+", line.strip())
            is_data = sum(bool(re.fullmatch(r"[-+]?[\d.]+", word)) for word in words) >= 3
            # Between spaces an empty cell leaves no trace, and the cells after it slide left.
            needed = len(header.names) if header.separator == WHITESPACE else 2
            if is_data and len(_split(line, header.separator)) < needed:
                raise InputError(
                    f"{file.path}: line {number} lacks a cell or has another separator; "
                    "write NaN for a gap"
                )
