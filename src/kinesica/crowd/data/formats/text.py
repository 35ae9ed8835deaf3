"""A text file of tracks: its limits, its first lines and its cells."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, require_file
from kinesica.crowd.data.checks import MAX_ROWS

MAX_BYTES = 4 * 2**30
MAX_CELLS = 10 * MAX_ROWS
WHITESPACE = r"\s+"
HEAD = 2**16  # characters in which a format and its header must show


@dataclass(frozen=True)
class TextFile:
    """A UTF-8 file that is within the limits."""

    path: Path
    head: list[str]  # the first lines

    @classmethod
    def open(cls, path: PathLike) -> TextFile:
        path = require_file(path)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES >> 30} GB; split the recording")
        with _reading(path) as text:
            head = text.read(HEAD)
        if _longer_than(path, MAX_ROWS):
            raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows; split the recording")
        if "\0" in head:
            raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'")
        lines = head.split("\n")
        return cls(path, lines[:-1] if len(head) == HEAD else lines)

    @cached_property
    def comments(self) -> str:
        """The first lines that start with #."""
        return "\n".join(line for line in self.head if line.lstrip().startswith("#"))

    @cached_property
    def sample(self) -> list[list[str]]:
        """The words of the first lines that are neither comments nor empty."""
        rows = (words for line in self.head if (words := line.partition("#")[0].split()))
        return list(islice(rows, 500))

    @cached_property
    def width(self) -> int:
        """How many numbers the first row has; 0 if it has anything else."""
        words = self.sample[0] if self.sample else []
        return len(words) if all(re.fullmatch(r"[-+.\deE]+|nan", w, re.I) for w in words) else 0

    def cells(self, width: int, skip: int = 0, **parsing: Any) -> pd.DataFrame:
        """The lines after the first `skip` in `width` numbered columns; `parsing` is for pandas."""
        if _longer_than(self.path, MAX_CELLS // width):
            raise InputError(f"{self.path}: over the limit of {MAX_CELLS:,} cells; drop columns")
        with self.text() as text, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # or surplus cells are dropped
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            for _ in range(skip):  # pandas would let a quote in a title swallow rows
                text.readline()
            try:
                return pd.read_csv(
                    text, names=range(width), index_col=False, keep_default_na=False, **parsing
                )
            except (pd.errors.ParserWarning, pd.errors.ParserError, OverflowError) as error:
                raise InputError(f"{self.path}: {_explain(error, skip)}") from None

    def text(self) -> AbstractContextManager[TextIO]:
        """The open file. A fault in reading it becomes an `InputError`."""
        return _reading(self.path)

    def numbers(self, at_least: int, words: int = 0) -> pd.DataFrame:
        """Rows of numbers between spaces or tabs, `at_least` so many, and then `words` words."""
        width = len(self.sample[0]) if self.sample else 0
        if width < at_least + words:
            raise InputError(
                f"{self.path}: {width} columns where this format has {at_least + words}; "
                "check format="
            )
        table = self.cells(width, sep=WHITESPACE, comment="#", na_values=["nan", "NaN"])
        for index in range(width):
            cells = table[index]
            if cells.dtype.kind in "iuf" and index < width - words:
                continue
            if index < width - words:
                table[index] = pd.to_numeric(cells.astype(str), errors="coerce")
            if (bad := (cells == "") | table[index].isna() & cells.notna()).any():
                row = int(bad.argmax())
                fault = f"has {cells[row]!r} for a number" if cells[row] != "" else "is cut short"
                raise InputError(f"{self.path}: data row {row + 1} {fault}")
        return table


@contextmanager
def _reading(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as text:
            yield text
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _explain(error: Exception, skipped: int) -> str:
    surplus = "more cells than there are columns; a cell that holds the separator needs quotes"
    if isinstance(error, pd.errors.ParserWarning):
        return f"its rows have {surplus}"
    if line := re.search(r"fields in line (\d+)", str(error)):
        return f"line {int(line[1]) + skipped} has {surplus}"
    return str(error).split("C error:")[-1].strip()


def read_matrix(path: PathLike, columns: int) -> np.ndarray:
    """A small file of numbers, such as a homography, as (rows, columns)."""
    file = TextFile.open(path)
    rows = [" ".join(words).replace(",", " ").split() for words in file.sample]
    try:
        matrix = np.array(rows, dtype=float).reshape(len(rows), columns)
        return np.asarray_chkfinite(matrix)
    except ValueError:
        raise InputError(f"{file.path}: every line must hold {columns} numbers") from None


def declared_fps(text: str) -> float | None:
    """The rate in a comment such as "framerate: 25 fps"."""
    found = re.search(r"(?:frame ?rate|fps) ?[:=]\s*(\d+(?:[.,]\d+)?)", text, re.I)
    return (float(found[1].replace(",", ".")) or None) if found else None


def _longer_than(path: Path, lines: int) -> bool:
    if path.stat().st_size < lines:
        return False
    with path.open("rb") as file:
        for block in iter(partial(file.read, 2**20), b""):
            lines -= block.count(b"\n") or block.count(b"\r")
            if lines <= 0:
                return True
    return False
