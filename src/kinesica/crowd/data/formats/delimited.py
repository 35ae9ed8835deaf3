"""A user's own CSV, as spreadsheets and trackers save it."""

import csv
import re
from collections.abc import Mapping
from functools import lru_cache

from kinesica.base.errors import InputError
from kinesica.base.file_kinds import file_kind
from kinesica.crowd.data.formats.columns import UNIT_OF, candidates, find_columns
from kinesica.crowd.data.formats.file import WHITESPACE, TrackFile, declared_fps, is_data
from kinesica.crowd.data.formats.numerals import MISSING, decimal_mark
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.table import TrackTable
from kinesica.crowd.data.options import ReadOptions

_HEADER_WITHIN = 100  # lines
_NEEDED = "id", "time frame", "x cx left", "y cy top bottom"
_TEXT_TYPES = {"id": object, "label": "category"}  # as a category, pandas 3.1 would read 007 as 7
_LETTER = re.compile(r"[^\W\deE]")  # other than an exponent's
_PHRASE = re.compile(r"[^\W\d]{2}.* [^\W\d]{2}")


def recognises(file: TrackFile) -> bool:
    # Jülich's comments list the columns too, but only its own reader finds their rate and unit.
    juelich = re.search(r"^#\s*(pers)?id\s+fr\w*\s+x\S*\s+y", file.comments, re.I | re.M)
    return not (file.width and juelich) and find_header(file, {})[0] == 4


def read(file: TrackFile, options: ReadOptions) -> Rows:
    given = options.use("columns")
    chosen = given if isinstance(given, Mapping) else {}
    named, skip = find_header(file, chosen)
    listed = [] if chosen else list(map(str, given or ()))
    if not (listed or named > 2 or (skip and file_kind(file.path) is None)):
        advice = "add one, or list the columns= in order, such as frame, id, x, y"
        raise file.refusal(f"found no header that names id, time, x and y; {advice}")
    body = [line for line in file.head[skip : skip + 200] if is_data(line)]
    first = body[0] if listed and body else file.head[skip - 1]
    names = split(first, sep := separator(first, [*body, first][0]))
    if listed and len(listed) not in (len(names), len(names) - (names[-1] == "")):
        raise InputError(f"{file.path}: its rows do not have the {len(listed)} listed columns=")
    columns = find_columns(listed or names, chosen, str(file.path))
    below = split("".join(file.head[skip : skip + 1]), sep)
    if len(below) == len(names) and not is_data(" ".join(below)):  # it may be a row of units
        units = [UNIT_OF.get(cell.strip("[]()").lower()) for cell in below]
        columns = {role: c._replace(unit=units[c.place] or c.unit) for role, c in columns.items()}
        skip += any(units[columns[role].place] for role in columns.keys() & {"x", "cx", "left"})

    rows = [row for line in body if len(row := split(line, sep)) >= len(names)]
    places = [columns[role].place for role in ("x", "y", "cx", "cy", "left") if role in columns]
    numerals = [row[place] for row in rows for place in places if row[place] not in MISSING]
    # "1,250" may be a decimal or a thousand. If every coordinate has a comma, it is a decimal.
    usual = "," if numerals and all("," in numeral for numeral in numerals) else "."
    clock = columns.get("time") or columns["frame"]
    decimal = decimal_mark(numerals + [row[clock.place] for row in rows], usual)
    texts = {columns[role].place: dtype for role, dtype in _TEXT_TYPES.items() if role in columns}
    padded = any(f"{sep} " in line for line in body)
    width = len(names) + any(row[len(names) :] == [""] for row in rows[:1])  # a last separator
    frame = file.cells(width, skip, sep, decimal=decimal, dtype=texts, skipinitialspace=padded)
    frame.columns = [*(listed or names), "", ""][:width]
    table = TrackTable(frame, columns, str(file.path), options, "line", decimal)
    return table.rows(declared_fps("\n".join(file.head[:skip])) or file.sequence_fps())


def find_header(file: TrackFile, chosen: Mapping[str, str]) -> tuple[int, int]:
    """How many of id, clock, x and y the header names, and its line; 0 if there is none.

    It is the last of the lines that name the most. Below a row of data, it must name three.
    """
    best, begun = (0, 0), False
    lines = file.head[:_HEADER_WITHIN]
    if not _LETTER.search("".join(lines)) and is_data(lines[0]):
        return best
    for number, line in enumerate(lines, start=1):
        named, data = 0, is_data(line)
        if _LETTER.search(line):
            row = next(filter(is_data, file.head[number:]), line)
            names = split(line, sep := separator(line, row))
            roles = candidates(names, chosen).keys()
            named = sum(not roles.isdisjoint(needed.split()) for needed in _NEEDED)
            if _PHRASE.search(line) and len(split(row, sep)) != len(names):
                data = False  # a title may have numbers too
        if named < 3 and data:
            if best[0] >= 3:
                break
            begun = True
        elif named >= 3 or (line.strip() and not begun):
            best = max(best, (named * (named > 1), number))
    return best


@lru_cache(maxsize=16)  # each format's test asks again
def separator(line: str, row: str) -> str:
    """What parts the cells of `line`, among the marks that a `row` of data has too."""
    row = row.replace(",\t", ",")
    marks = [m for m in ";\t|," if m in row and (m != "\t" or "\t\t" in row or "\t\t" not in line)]
    sniffer = csv.Sniffer()
    sniffer.preferred = [*marks, " "]
    return sniffer.sniff(f"{line} ", "".join(sniffer.preferred)).delimiter.replace(" ", WHITESPACE)


def split(line: str, sep: str) -> list[str]:
    line = line.removeprefix("#")
    if sep == WHITESPACE:  # a unit in brackets stays with its name
        line, sep = re.sub(r" (?=[(\[])", "", " ".join(line.split())), " "
    return [cell.strip() for cell in next(csv.reader([line], delimiter=sep, skipinitialspace=True))]
