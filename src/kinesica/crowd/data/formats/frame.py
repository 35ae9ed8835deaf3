"""A pandas frame, whether a user's own or parsed from a CSV: its cells as numbers and times."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.columns import Column, find_columns
from kinesica.crowd.data.formats.numerals import MISSING, decimal_mark, with_decimal_point
from kinesica.crowd.data.formats.rows import METRES, Options, Rows

_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60}  # a second
_EPOCH_YEARS = (9e8, 5e9)  # 1998 to 2128, in seconds
_TIME_OF_DAY = r"\d{1,4}:\d\d:\d\d(?:\.\d+)?"
_ZONE = r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$"


def read(frame: pd.DataFrame, options: Options, source: str) -> Rows:
    if not isinstance(options.columns, Mapping | None):
        raise InputError(f"{source}: columns= must map roles to names, such as {{'id': 'tag'}}")
    named_levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named_levels) if named_levels else frame
    columns = find_columns([str(name) for name in frame.columns], options.columns or {}, source)
    return Table(frame, columns, f"{source}: row").rows(options)


@dataclass(frozen=True, eq=False)
class Table:
    """A frame whose columns are known. `place` and a row's label say where a bad cell is."""

    frame: pd.DataFrame
    columns: dict[str, Column]
    place: str
    decimal: str = "."

    def rows(self, options: Options, fps: float | None = None) -> Rows:
        position = np.column_stack([self._numbers("x"), self._numbers("y")])
        unseen = np.isnan(position[:, 0]) | np.isnan(position[:, 1])
        if unseen.any():  # gaps, empty rows and footers: their other cells may hold anything
            seen = Table(self.frame[~unseen], self.columns, self.place, self.decimal)
            return seen.rows(options, fps)
        ids = self._cells("id")
        self._refuse(ids.isna(), "id", "is missing")
        clock, in_seconds = self._clock(options.fps)
        return Rows(ids, clock, position, fps, in_seconds, self._unit())

    def _unit(self) -> str:
        x, y = self.columns["x"], self.columns["y"]
        units = {x.unit, y.unit} - {None} or {"m"}
        if len(units) > 1 or not units <= {*METRES, "px", "deg"}:
            raise InputError(
                f"{self.place} of headers: {x.name!r} and {y.name!r} need one length unit"
            )
        return str(units.pop())

    def _clock(self, fps: float | None) -> tuple[np.ndarray, bool]:
        """The clock's readings, and whether they are seconds rather than frames."""
        role = "frame" if "frame" in self.columns and fps else "time"
        role = role if role in self.columns else "frame"
        cells, unit = self._cells(role), self.columns[role].unit
        self._refuse(cells.isna(), role, "is missing")
        if role == "time" and (cells.dtype.kind in "mM" or ":" in str(cells.iloc[:1].tolist())):
            return self._timestamps(), True
        ticks = self._numbers(role)
        self._refuse(np.isnan(ticks), role, "is missing")
        if role == "frame" or unit == "frames":
            return ticks, False
        if unit in _TICKS:
            return ticks / _TICKS[unit], True
        for rate in (1, 1e3, 1e6, 1e9):
            if len(ticks) and _EPOCH_YEARS[0] < ticks[0] / rate < _EPOCH_YEARS[1]:
                return ticks / rate, True
        # A video's rate does not apply to times that are plainly seconds.
        counted = fps is not None and (fps >= _TICKS["ms"] or bool((ticks % 1 == 0).all()))
        return ticks, not counted

    def _timestamps(self) -> np.ndarray:
        """Seconds since 1970, or since midnight for times without a date."""
        cells = self._cells("time")
        if cells.dtype.kind == "m":
            return cells.dt.total_seconds().to_numpy(dtype=float)
        if cells.dtype.kind == "M":
            return _since_1970(cells)
        if "date" in self.columns and re.match(r"\s*\d+:", str(cells.iloc[0])):
            cells = (
                self._cells("date").astype(str).str.strip() + " " + cells.astype(str).str.strip()
            )
        codes, labels = pd.factorize(cells)  # a crowd shares its timestamps
        text = pd.Series(labels.astype(str)).str.strip().str.replace(",", ".")
        if re.fullmatch(_TIME_OF_DAY, text[0]):
            spans = pd.to_timedelta(text.where(text.str.fullmatch(_TIME_OF_DAY)), errors="coerce")
            seconds = spans.dt.total_seconds().to_numpy(dtype=float)
            if (
                np.nanmax(seconds, initial=0)
                > 23 * 3600
                > 3600
                > np.nanmin(seconds, initial=np.inf)
            ):
                self._refuse(seconds[codes] < 3600, "time", "may be either day; add a date column")
        else:
            zoned = text.str.contains(_ZONE).to_numpy(dtype=bool)
            self._refuse((zoned != zoned[0])[codes], "time", "breaks the rule: all zoned, or none")
            seconds = _since_1970(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))
        self._refuse(np.isnan(seconds)[codes], "time", "is not like 2024-05-31 14:30:00.4 (ISO)")
        return seconds[codes]

    def _numbers(self, role: str) -> np.ndarray:
        cells = self._cells(role)
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(dtype=float, na_value=np.nan)
        # Whatever was a number already stays one.
        text = cells.astype(object).map(lambda cell: cell.strip() if isinstance(cell, str) else "")
        mark = decimal_mark(text[text != ""][:1000], self.decimal)
        plain = text.map(lambda numeral: with_decimal_point(numeral, mark))
        plain = plain.astype(object).where(text != "", cells.astype(object))
        numbers = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        remark = self.frame.iloc[:, 1:].isna().all(axis=1)
        bad = np.isnan(numbers) & ~text.isin(MISSING) & ~remark
        self._refuse(bad, role, f"is not a number like 1{mark}5")
        return numbers

    def _cells(self, role: str) -> pd.Series:
        return self.frame.iloc[:, self.columns[role].index]

    def _refuse(self, bad: np.ndarray | pd.Series, role: str, fault: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            cell = self._cells(role).iloc[row]
            value = "" if pd.isna(cell) else f" {str(cell)[:40]!r}"
            raise InputError(f"{self.place} {self.frame.index[row]}: the {role}{value} {fault}")


def _since_1970(stamps: pd.Series) -> np.ndarray:
    since = pd.to_datetime(stamps, utc=True).dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")
    return since / np.timedelta64(1, "s")
