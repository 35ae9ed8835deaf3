"""A pandas frame, whether a user's own or parsed from a CSV: its cells as numbers and times."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.data.formats.columns import Column, find_columns
from kinesica.crowd.data.formats.numerals import MISSING, decimal_mark, with_decimal_point
from kinesica.crowd.data.formats.rows import METRES, Rows
from kinesica.crowd.data.formats.timestamps import to_seconds
from kinesica.crowd.data.options import ReadOptions

_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60}  # in a second
_EPOCH_YEARS = (9e8, 5e9)  # 1998 to 2128, in seconds


def read(frame: pd.DataFrame, options: ReadOptions, source: str) -> Rows:
    if not isinstance(options.columns, Mapping | None):
        raise ArgumentError("columns", "must map roles to a frame's names, as in {'id': 'tag'}.")
    named_levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named_levels) if named_levels else frame
    names = [str(name) for name in frame.columns]
    columns = find_columns(names, options.use("columns") or {}, source)
    return TrackTable(frame, columns, source).rows(options)


@dataclass(frozen=True, eq=False)
class TrackTable:
    """A frame whose columns are known."""

    frame: pd.DataFrame  # its index numbers the source's lines or rows, for messages
    columns: dict[str, Column]  # by role
    source: str  # its name in messages
    counts: str = "row"  # what the index counts, "row" or "line"
    decimal: str = "."  # the decimal mark to assume where the numbers do not tell

    def rows(self, options: ReadOptions, fps: float | None = None) -> Rows:
        """The sightings. `fps` is the frame rate that the source itself declares."""
        position = np.column_stack([self._numbers("x"), self._numbers("y")])
        unseen = np.isnan(position[:, 0]) | np.isnan(position[:, 1])
        if unseen.any():  # gaps, empty rows and footers: their other cells may hold anything
            return replace(self, frame=self.frame[~unseen]).rows(options, fps)
        if self._ends_in_totals(position):
            return replace(self, frame=self.frame.iloc[:-1]).rows(options, fps)
        self._check_ground()
        ids = self._cells("id")
        self._refuse(ids.isna(), "id", "is missing")
        clock, in_seconds = self._clock(options)
        return Rows(ids, clock, position, fps, in_seconds, self._unit())

    def _ends_in_totals(self, position: np.ndarray) -> bool:
        """Whether the last row is a spreadsheet's sums, under a label that is nobody's id."""
        ids = self._cells("id")
        if len(ids) < 3 or not str(ids.iloc[-1])[:1].isalpha() or (ids == ids.iloc[-1]).sum() > 1:
            return False
        return np.allclose(position[-1], position[:-1].sum(axis=0), rtol=1e-3) and (
            len(ids) > 10 or "total" in str(ids.iloc[-1]).lower()  # a few rows can add up by chance
        )

    def _check_ground(self) -> None:
        """Game engines and motion capture keep the height in y, and the ground in x and z."""
        if (
            "z" in self.columns
            and self._cells("z").dtype.kind == self._cells("y").dtype.kind == "f"
        ):
            y, z = (self._cells(role).max() - self._cells(role).min() for role in "yz")
            if z > max(2, 5 * y):  # more than anyone's height, and far more than y
                names = [self.columns[role].name for role in "zy"]
                raise InputError(
                    f"{self.source}: z varies far more than y, which may be the height; say which "
                    f"is on the ground by mapping y to {names[0]!r} or {names[1]!r} in columns="
                )

    def _unit(self) -> str:
        x, y = self.columns["x"], self.columns["y"]
        units = {x.unit, y.unit} - {None} or {"m"}
        if len(units) > 1 or not units <= {*METRES, "px", "deg"}:
            raise InputError(f"{self.source}: {x.name!r} and {y.name!r} need one length unit")
        return str(units.pop())

    def _clock(self, options: ReadOptions) -> tuple[np.ndarray, bool]:
        """The clock's readings, and whether they are seconds rather than frames or other ticks."""
        role = "frame" if "frame" in self.columns and options.fps else "time"
        role = role if role in self.columns else "frame"
        cells, unit = self._cells(role), self.columns[role].unit
        self._refuse(cells.isna(), role, "is missing")
        dated = "date" in self.columns and bool(
            re.match(r"\s*\d+:", "".join(map(str, cells.iloc[:1])))
        )
        if isinstance(options.columns, Mapping) and "date" in options.columns and not dated:
            raise ArgumentError("columns", f"names a date, but {self.source} has no times of day.")
        if role == "time" and (cells.dtype.kind in "mM" or ":" in str(cells.iloc[:1].tolist())):
            return self._timestamps(dated), True
        ticks = self._numbers(role)
        self._refuse(np.isnan(ticks), role, "is missing")
        if role == "frame" or unit == "frames":
            return ticks, False
        rate = _TICKS.get(unit or "") or _epoch_rate(ticks)
        if rate is None and options.fps and (options.fps >= _TICKS["ms"] or not (ticks % 1).any()):
            return ticks, False
        # The rate is stated, or the times have fractions and are seconds: fps can only agree.
        rate = rate or 1.0
        return (ticks, False) if options.fps == rate else (ticks / rate, True)

    def _timestamps(self, dated: bool) -> np.ndarray:
        cells = self._cells("time")
        if dated:
            self._refuse(self._cells("date").isna(), "date", "is missing")
            cells = (
                self._cells("date").astype(str).str.strip() + " " + cells.astype(str).str.strip()
            )
        return to_seconds(cells, lambda bad, fault: self._refuse(bad, "time", fault))

    def _numbers(self, role: str) -> np.ndarray:
        cells = self._cells(role)
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(dtype=float, na_value=np.nan)
        # pandas parses a long file in chunks, so some of the cells may be numbers already.
        texts = [cell.strip() if isinstance(cell, str) else cell for cell in cells.tolist()]
        mark = decimal_mark(islice((t for t in texts if isinstance(t, str)), 1000), self.decimal)
        plain = [with_decimal_point(t, mark) if isinstance(t, str) else str(t) for t in texts]
        numbers = np.fromiter(map(_number, plain), float, len(plain))
        missing = np.array([text in MISSING for text in plain], dtype=bool)
        remark = self.frame.iloc[:, 1:].isna().all(axis=1)
        bad = np.isnan(numbers) & cells.notna() & ~missing & ~remark
        self._refuse(bad, role, f"is not a number like 1{mark}5")
        return numbers

    def _cells(self, role: str) -> pd.Series:
        return self.frame.iloc[:, self.columns[role].index]

    def _refuse(self, bad: np.ndarray | pd.Series, role: str, fault: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            cell = self._cells(role).iloc[row]
            value = "" if pd.isna(cell) else f" {str(cell)[:40]!r}"
            place = f"{self.source}: {self.counts} {self.frame.index[row]}"
            raise InputError(f"{place}: the {role}{value} {fault}")


def _epoch_rate(ticks: np.ndarray) -> float | None:
    """The ticks per second that would make the clock one that counts from 1970, if any."""
    earliest, latest = _EPOCH_YEARS
    rates = _TICKS["s"], _TICKS["ms"], _TICKS["us"], _TICKS["ns"]
    return next((r for r in rates if len(ticks) and earliest < ticks[0] / r < latest), None)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
