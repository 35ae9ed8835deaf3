"""A file of tracks, unpacked and decoded: its limits, its first lines and its cells."""

import gzip
import io
import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import islice, takewhile
from typing import IO, Any

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.base.file_kinds import file_kind
from kinesica.base.files import PathLike, require_file
from kinesica.base.text import encoding_of
from kinesica.crowd.data.checks import MAX_ROWS
from kinesica.crowd.data.formats.numerals import MINUS, MISSING
from kinesica.crowd.data.scene import numbered

MAX_BYTES = 4 * 2**30
MAX_CELLS = 10 * MAX_ROWS
WHITESPACE = r"\s+"
HEAD = 2**16  # characters in which a format and its header must show
_NUMBER = re.compile(r'(?:^|[\s,;|"])[-+.]*\d')  # its start, at the start of a cell

log = logging.getLogger(__name__)


class TrackFile:
    """A file that is within the limits. `data` is its content, unpacked."""

    def __init__(self, path: PathLike) -> None:
        self.path = require_file(path)
        try:
            with self.path.open("rb") as file, self._unpacked(file) as stream:
                size = max(self.path.stat().st_size, 2**20)  # a plain file is one block
                blocks = iter(partial(stream.read, size), b"")
                self.data = b"".join(islice(blocks, MAX_BYTES // size))
                if stream.read(1):
                    raise InputError(f"{path}: over the limit of {MAX_BYTES >> 30} GB; split it")
        except (OSError, EOFError, RuntimeError, zipfile.error, zlib.error) as error:
            raise InputError(f"{self.path}: cannot be read or unpacked: {error}") from None

    def _unpacked(self, file: io.BufferedReader) -> Any:
        if not file.peek().startswith(b"PK\3\4"):
            return gzip.open(file) if file.peek().startswith(b"\x1f\x8b") else file
        archive = zipfile.ZipFile(file)  # macOS adds hidden files, for which pandas would refuse it
        names = [name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*$", name)]
        if len(names) != 1:
            raise self.refusal(f"a zip of {len(names)} files; unpack it, or zip only one")
        return archive.open(names[0])

    def refusal(self, fault: str) -> InputError:
        """The error for a file that is no table: what it is instead, or else the `fault`."""
        if (kind := file_kind(self.path)) not in (None, "an archive", "an empty file"):
            fault = f"it is {kind}, which is not read; save the tracks as CSV or Parquet"
        return InputError(f"{self.path}: {fault}")

    @cached_property
    def _encoding(self) -> str:
        # Where all is ASCII the start tells as much as the whole, which would be decoded in full.
        encoding = encoding_of(self.data[:HEAD] if self.data.isascii() else self.data)
        if encoding is None or "\0" in self.data[:HEAD].decode(encoding, "ignore"):
            raise self.refusal("not text in UTF-8 or Windows-1252; unpack it, or save it as UTF-8")
        return encoding

    def text(self) -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), self._encoding)

    @cached_property
    def head(self) -> list[str]:
        """The first lines."""
        self._limit_lines(MAX_ROWS, f"{MAX_ROWS:,} rows; split the recording")
        head = self.text().read(HEAD)
        lines = (head if head.isascii() else re.sub(rf"{MINUS}(?=\d)", "-", head)).split("\n")
        if len(head) == HEAD:
            lines.pop()  # it may go on
        if not "".join(lines).strip():
            raise self.refusal("the file is empty, or its first line is far too long")
        return lines

    @cached_property
    def comments(self) -> str:
        """The lines at the top that are empty or start with #."""
        return "".join(f"{line}\n" for line in takewhile(re.compile(r"\s*(#|$)").match, self.head))

    @cached_property
    def sample(self) -> list[list[str]]:
        """The words of the first lines that are neither comments nor empty."""
        rows = (words for line in self.head if (words := line.partition("#")[0].split()))
        return list(islice(rows, 500)) or [[""]]

    @cached_property
    def width(self) -> int:
        """How many numbers and gaps the first row has; 0 if it has anything else."""
        words = self.sample[0]
        numbers = (word in MISSING or re.fullmatch(r"[-+.\deE]+", word) for word in words)
        return len(words) if any(words) and all(numbers) else 0

    def cells(self, width: int, skip: int, sep: str, **parsing: Any) -> pd.DataFrame:
        """The lines after the first `skip`, indexed by their numbers. `parsing` is for pandas.

        A column whose `dtype` is object comes as categories of the texts that are written in it.
        """
        self._limit_lines(MAX_CELLS // width, f"{MAX_CELLS:,} cells; drop columns")
        # An id such as NA is no gap. Between spaces, only a short line leaves the last cell empty.
        types = parsing.get("dtype", {})
        texts = [*types, width - 1] if sep == WHITESPACE else types
        gaps = dict.fromkeys(range(width), MISSING) | dict.fromkeys(texts, ("",))
        parsing |= {"na_values": gaps, "keep_default_na": False, "skip_blank_lines": False}
        text = self.text()
        list(islice(text, skip))  # pandas would let a quote in a title swallow rows
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                warnings.simplefilter("error", pd.errors.ParserWarning)  # or cells are dropped
                frame = pd.read_csv(text, sep=sep, names=range(width), index_col=False, **parsing)
        except (pd.errors.ParserWarning, pd.errors.ParserError, OverflowError) as error:
            line = re.search(r"fields in line (\d+)|Length of header", str(error))
            surplus = "has more cells than there are columns; quote those that hold the separator"
            fault = f"line {int(line[1] or 1) + skip} {surplus}" if line else str(error).strip()
            raise InputError(f"{self.path}: {fault}") from None
        frame.index += skip + 1
        for place in (place for place in types if types[place] is object):
            frame[place] = _as_categories(frame[place].to_numpy())
        return self._without_short_lines(frame, sep == WHITESPACE)

    def _without_short_lines(self, frame: pd.DataFrame, spaced: bool) -> pd.DataFrame:
        """Refuse lines that lack cells, but for a last one that was cut off, which is left out.

        Between spaces an empty cell leaves no trace, and the cells after it slide left. Between
        other separators, a line that is all one cell must have had another separator.
        """
        if not (short := frame[frame.shape[1] - 1 if spaced else 1].isna()).any():
            return frame
        filled = frame[short].notna()
        short = filled[0] & (spaced | (filled.sum(axis=1) == 1))
        for number, *row in frame.loc[short.index[short]].itertuples():
            if is_data(" ".join(str(cell) for cell in row if not pd.isna(cell))):
                if spaced and number == frame.index[-1]:
                    log.warning("%s: left out line %d, which is cut short.", self.path, number)
                    return frame.iloc[:-1]
                fault = "lacks a cell or has another separator; write NaN for a gap"
                raise InputError(f"{self.path}: line {number} {fault}")
        return frame

    def numbers(self, names: Sequence[str]) -> pd.DataFrame:
        """The first columns of a file whose format fixes their order, as `names`."""
        width = len(self.sample[0])
        if width < len(names):
            raise InputError(f"{self.path}: too few columns for this format; check format=")
        frame = self.cells(width, self.comments.count("\n"), WHITESPACE, comment="#")
        return frame.iloc[:, : len(names)].set_axis(names, axis=1)

    def sequence_fps(self) -> float | None:
        """The frame rate in MOTChallenge's seqinfo.ini, beside the file or one folder up."""
        infos = (folder / "seqinfo.ini" for folder in self.path.resolve().parents[:2])
        return next((declared_fps(TrackFile(i).text().read()) for i in infos if i.is_file()), None)

    def _limit_lines(self, most: int, limit: str) -> None:
        if len(self.data) > most and max(map(self.data.count, b"\r\n")) >= most:
            raise InputError(f"{self.path}: over the limit of {limit}")


def _as_categories(cells: np.ndarray) -> pd.Categorical:
    """The `cells` as they are written, unless all are whole numbers and some have a point: 7.0."""
    codes, texts = numbered(cells)
    if "." in "".join(texts):
        numbers = pd.to_numeric(texts, errors="coerce").astype(float)
        if ((numbers % 1 == 0) & (abs(numbers) < 2**53)).all():
            return pd.Categorical(np.append(numbers, np.nan)[codes])
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object), validate=False)


def is_data(line: str) -> bool:
    """Whether `line` has three numbers, as a sighting does, and is no comment."""
    return not line.startswith("#") and len(_NUMBER.findall(line)) >= 3


def read_matrix(path: PathLike, columns: int) -> np.ndarray:
    """A small file of numbers, such as a homography, as (rows, columns)."""
    file = TrackFile(path)
    rows = [" ".join(words).replace(",", " ").split() for words in file.sample]
    try:
        return np.asarray_chkfinite(np.array(rows, dtype=float).reshape(len(rows), columns))
    except ValueError:
        raise InputError(f"{file.path}: every line must hold {columns} numbers") from None


def declared_fps(text: str) -> float | None:
    """The rate in a line such as "framerate: 25 fps"."""
    found = re.search(r"(?:frame ?rate|fps) ?[:=]\s*(\d+(?:[.,]\d+)?)", text, re.I)
    return (float(found[1].replace(",", ".")) or None) if found else None
