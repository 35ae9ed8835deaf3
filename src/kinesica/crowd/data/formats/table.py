"""The sightings in a table, whether a user's pandas frame or one parsed from a file."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.data.classes import class_columns, classes_by_size
from kinesica.crowd.data.formats.columns import Column, find_columns
from kinesica.crowd.data.formats.numerals import MISSING, decimal_mark, with_decimal_point
from kinesica.crowd.data.formats.rows import METRES, Rows
from kinesica.crowd.data.formats.timestamps import to_seconds
from kinesica.crowd.data.options import ReadOptions

_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60}  # in a second
_EPOCH_YEARS = (9e8, 5e9)  # 1998 to 2128, in seconds

log = logging.getLogger(__name__)


def read_frame(frame: pd.DataFrame, options: ReadOptions, name: object) -> Rows:
    """A user's own pandas frame."""
    if not isinstance(options.use("columns"), Mapping | None):
        raise ArgumentError("columns", "must map roles to a frame's names, as in {'id': 'tag'}.")
    frame = frame.reset_index([n for n in frame.index.names if n and n not in frame])
    columns = find_columns(list(map(str, frame.columns)), options.use("columns") or {}, str(name))
    return TrackTable(frame, columns, str(name), options).rows()


def read_named(frame: pd.DataFrame, options: ReadOptions, name: object) -> Rows:
    """The lines of a file whose format fixes the columns, which are named after their roles."""
    columns = {role: Column(place, role, None) for place, role in enumerate(frame.columns)}
    return TrackTable(frame, columns, str(name), options, "line").rows()


@dataclass(frozen=True, eq=False)
class TrackTable:
    """A frame whose columns are known."""

    frame: pd.DataFrame  # its index numbers the source's lines or rows, for messages
    columns: dict[str, Column]  # by role
    source: str  # its name in messages
    options: ReadOptions
    counts: str = "row"  # what the index counts, "row" or "line"
    decimal: str = "."  # the decimal mark to assume where the numbers do not tell

    def rows(self, fps: float | None = None) -> Rows:
        """The sightings. `fps` is the frame rate that the source itself declares."""
        position, unit = self._position()
        seen = ~(np.isnan(position[:, 0]) | np.isnan(position[:, 1]))
        seen[-1:] &= not self._totals(position)
        # Gaps, empty rows and footers go first, since their other cells may hold anything.
        table = self if seen.all() else replace(self, frame=self.frame[seen])
        clock, in_seconds = table._clock()
        ids = table._cells("id") if "id" in self.columns else None
        position = position if table is self else position[seen]
        return Rows(ids, clock, position, fps, in_seconds, unit, table._labels())

    def _labels(self) -> pd.Series | None:
        named = self._cells("label") if "label" in self.columns else None
        if self._chosen("label"):
            return named
        if named is None and self.columns.keys() >= {"length", "width"}:  # as in inD's tracks
            named = classes_by_size(self._cells("length"), self._cells("width"))
        ids = self._cells("id").name if "id" in self.columns else None
        return next((cells for cells in class_columns(self.frame) if cells.name != ids), named)

    def _position(self) -> tuple[np.ndarray, str]:
        """Each row's point, or else its box's foot point, and their unit."""
        has, get = self.columns.keys(), self._numbers
        x, y = (axis if axis in has else f"c{axis}" for axis in "xy")
        edged = has >= {"left", "right", "bottom"} or has >= {"left", "top", "width", "height"}
        point = np.column_stack([get(x), get(y)]) if has >= {x, y} else np.zeros((0, 2))
        # Where they know only the box, trackers write -1 or 0 for x and y.
        if edged and not (x == "x" and point[abs(point + 1) > 0].any()):
            if has >= {"right", "bottom"}:
                width, bottom = get("right") - get("left"), get("bottom")
            else:
                width, bottom = get("width"), get("top") + get("height")
            middle = np.where(width == -1, np.nan, get("left") + width / 2)
            return np.column_stack([middle, bottom]), self._unit("left", "left", "px")
        if edged:
            point[(point == -1).all(axis=1)] = np.nan
        # In metres or in three dimensions, a width and a height are the body's own.
        flat = has >= {"width", "height"} and has.isdisjoint(("z", "length", "left"))
        usual = "px" if self.options.converts else "m"
        if flat and not self._chosen("x") and self._unit(x, y, usual) == "px":
            if x == "x":
                advice = "if they are its centre, map cx and cy to them in columns="
                log.warning("%s: x and y count as a box's top left corner; %s", self.source, advice)
            share = [0.5, 1] if x == "x" else [0, 0.5]
            return point + share * np.column_stack([get("width"), get("height")]), "px"
        # Game engines and motion capture keep the height in y, and the ground in x and z.
        if "z" in has and self._cells("z").dtype.kind == self._cells(y).dtype.kind == "f":
            depth, height = (self._cells(r).max() - self._cells(r).min() for r in ("z", y))
            if depth > max(2, 5 * height):  # more than anyone's height, and far more than y
                names = " or ".join(repr(self.columns[role].name) for role in ("z", y))
                raise InputError(
                    f"{self.source}: z varies far more than y, which may be the height; say which "
                    f"is on the ground by mapping y to {names} in columns="
                )
        return point, self._unit(x, y, "m")

    def _totals(self, position: np.ndarray) -> bool:
        """Whether the last row is a spreadsheet's sums, under a label that is nobody's id."""
        label = str(self._cells("id").iloc[-1]) if "id" in self.columns and len(position) else ""
        if not label[:1].isalpha() or (len(position) <= 10 and "total" not in label.lower()):
            return False  # a few rows can add up by chance
        sums = np.nansum(position[:-1], axis=0)
        return np.allclose(position[-1], sums, rtol=1e-3) and (self._cells("id") == label).sum() < 2

    def _unit(self, x: str, y: str, usual: str) -> str:
        units = {self.columns[x].unit, self.columns[y].unit} - {None} or {usual}
        if len(units) > 1 or not units <= {*METRES, "px", "deg"}:
            names = " and ".join(repr(self.columns[role].name) for role in sorted({x, y}))
            raise InputError(f"{self.source}: {names} must be in one length unit")
        return str(units.pop())

    def _clock(self) -> tuple[np.ndarray, bool]:
        """The clock's readings, and whether they are seconds rather than frames or other ticks."""
        fps, has = self.options.fps, self.columns.keys()
        role = "frame" if "frame" in has and (fps or "time" not in has) else "time"
        cells, unit = self._cells(role), self.columns[role].unit
        self._refuse(cells.isna(), role, "is missing")
        first = "".join(map(str, cells.iloc[:1]))
        if "date" in has and re.match(r"\s*\d+:", first):
            self._refuse(self._cells("date").isna(), "date", "is missing")
            cells = self._cells("date").astype(str) + " " + cells.astype(str)
        elif self._chosen("date"):
            raise ArgumentError("columns", f"names a date, but {self.source} has no times of day.")
        if role == "time" and (cells.dtype.kind in "mM" or ":" in first):
            return to_seconds(cells, lambda bad, fault: self._refuse(bad, role, fault)), True
        ticks = self._numbers(role)
        self._refuse(np.isnan(ticks), role, "is missing")
        if role == "frame" or unit == "frames" or fps in _TICKS.values():
            return ticks, False
        earliest, latest = _EPOCH_YEARS
        since_1970 = (r for r in (1, 1e3, 1e6, 1e9) if first and earliest < ticks[0] / r < latest)
        rate = _TICKS.get(unit or "") or next(since_1970, None)
        if rate is None and fps and (fps > _TICKS["ms"] or not (ticks % 1).any()):
            return ticks, False
        return ticks / rate if rate else ticks, True  # times with fractions are seconds

    def _numbers(self, role: str) -> np.ndarray:
        cells = self._cells(role)
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(dtype=float, na_value=np.nan)
        # pandas parses a long file in chunks, so some of the cells may be numbers already.
        texts = [cell.strip() if isinstance(cell, str) else cell for cell in cells.tolist()]
        mark = decimal_mark([t for t in texts if isinstance(t, str)][:1000], self.decimal)
        plain = [_parsable(text, mark) for text in texts]
        numbers = pd.to_numeric(np.array(plain, dtype=object), errors="coerce").astype(float)
        remark = self.frame.iloc[:, 1:].isna().all(axis=1)
        bad = np.isnan(numbers) & cells.notna() & ~pd.Index(texts).isin(MISSING) & ~remark
        self._refuse(bad, role, f"is not a number like 1{mark}5")
        return numbers

    def _chosen(self, role: str) -> bool:
        return isinstance(self.options.columns, Mapping) and role in self.options.columns

    def _cells(self, role: str) -> pd.Series:
        return self._by_place[self.columns[role].place]

    @cached_property
    def _by_place(self) -> list[pd.Series]:
        return [cells for _, cells in self.frame.items()]  # names may repeat

    def _refuse(self, bad: np.ndarray | pd.Series, role: str, fault: str) -> None:
        if bad.any():
            cell = self._cells(role).iloc[row := int(bad.argmax())]
            value = "" if pd.isna(cell) else f" {str(cell)[:40]!r}"
            place = f"{self.source}: {self.counts} {self.frame.index[row]}"
            raise InputError(f"{place}: the {role}{value} {fault}")


def _parsable(cell: object, mark: str) -> str | float:
    if isinstance(cell, str):
        return with_decimal_point(cell, mark)
    return cell if isinstance(cell, float) else str(cell)
