"""Dates and times of day, as seconds."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

_HOUR = 3600
_BLOCK = 2**18  # rows whose text is worked on at a time
_ZONE = r":\d\d[.\d]* ?(?:Z|UTC|[+-][\d:]+)$"
_ADVICE = "write it like 2024-05-31 14:30:00.4 (ISO)"


def to_seconds(cells: pd.Series, refuse: Callable[[np.ndarray, str], None]) -> np.ndarray:
    """Seconds since 1970, or since midnight for times without a date. No zone means UTC.

    All are read in the form of the first. `refuse` takes which rows are bad and what is wrong with
    them, and raises if any are.
    """
    if cells.dtype.kind in "mM":
        return _seconds(cells)
    if re.match(r"\s*\d+:", str(cells.iloc[0])):
        seconds = _in_blocks(_times_of_day, cells)
        wraps = (seconds > 23 * _HOUR).any() and (np.diff(seconds) < -22 * _HOUR).any()
        refuse(wraps & (seconds < _HOUR), "may be on either side of midnight; add a date column")
    else:
        zoned, *readings = _in_blocks(_zones_and_dates, cells)
        refuse(zoned != zoned[0], "differs from the first: give a time zone in all rows or in none")
        seconds = min(readings, key=lambda found: np.isnan(found).sum())
        differ = abs(readings[0] - readings[-1])
        refuse((differ > 0) & (differ >= 0).all(), f"may give the day or month first; {_ADVICE}")
    refuse(np.isnan(seconds), f"cannot be read; {_ADVICE}")
    return seconds


def _in_blocks(read: Callable[[pd.Series], np.ndarray], cells: pd.Series) -> np.ndarray:
    """(..., rows) What `read` makes of each text. It always gets the first row's first."""
    parts = []
    for start in range(0, len(cells), _BLOCK):
        block = pd.concat([cells.iloc[:1], cells.iloc[start : start + _BLOCK]])
        codes, stamps = pd.factorize(block)  # a crowd shares its timestamps
        text = pd.Series(stamps.astype(str)).str.strip()
        text = text.str.replace(r"(:\d\d),", r"\1.", regex=True)
        text = text.where(text.str.contains(r"\d:\d\d:\d\d|^\d{4}\D"), "")
        parts.append(read(text)[..., codes[1:]])
    return np.concatenate(parts, axis=-1)


def _times_of_day(text: pd.Series) -> np.ndarray:
    plain = text.str.fullmatch(r"[\d:.]*")  # no zone, AM or PM; hours may pass 24
    if plain[0]:
        return _seconds(pd.to_timedelta(text.where(plain, ""), errors="coerce"))
    return _seconds(_dates("1 Jan 1970 " + text))


def _zones_and_dates(text: pd.Series) -> np.ndarray:
    """Whether each has a time zone, and then its seconds in each order of day and month."""
    # With dots the day comes first everywhere; with slashes the dates themselves must tell.
    orders = {bool(re.match(rf"\d\d?{mark}", text[0])) for mark in (r"\.", r"\D")}
    readings = [_seconds(_dates(text, day_first)) for day_first in orders]
    return np.stack([text.str.contains(_ZONE).to_numpy(dtype=bool), *readings])


def _dates(text: pd.Series, day_first: bool = True) -> pd.Series:
    layout = "ISO8601" if text[0][:4].isdigit() else None
    if not layout:  # pandas goes by the first, so whole seconds need a fraction too
        text = text.str.replace(r"(\d:\d\d:\d\d)( |$|[-+Z])", r"\1.0\2", regex=True)
    text = text.str.replace(" UTC", "Z")
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(text, format=layout, dayfirst=day_first, utc=True, errors="coerce")


def _seconds(times: pd.Series) -> np.ndarray:
    if times.dtype.kind == "M":
        times = times - pd.Timestamp(0, unit="s", tz=times.dt.tz)
    return times.to_numpy() / np.timedelta64(1, "s")
