"""Dates and times of day, as seconds."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

# Takes which rows are bad and what is wrong with them, and raises if any are.
Refusal = Callable[[np.ndarray, str], None]

_HOUR = 3600
_TIME_OF_DAY = r"\d{1,4}:\d\d:\d\d(?:\.\d+)?"
_ZONE = r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"
_ADVICE = "write it like 2024-05-31 14:30:00.4 (ISO)"


def to_seconds(cells: pd.Series, refuse: Refusal) -> np.ndarray:
    """Seconds since 1970, or since midnight for times without a date. No zone means UTC."""
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(dtype=float)
    if cells.dtype.kind == "M":
        return _since_1970(cells)
    codes, labels = pd.factorize(cells)  # a crowd shares its timestamps
    text = pd.Series(labels.astype(str)).str.strip().str.replace(r"(?<=:\d\d),", ".", regex=True)
    parse = _times_of_day if re.fullmatch(_TIME_OF_DAY, text[0]) else _dates
    seconds = parse(text, lambda bad, fault: refuse(bad[codes], fault))[codes]
    refuse(np.isnan(seconds), f"cannot be read; {_ADVICE}")
    return seconds


def _times_of_day(text: pd.Series, refuse: Refusal) -> np.ndarray:
    spans = pd.to_timedelta(text.where(text.str.fullmatch(_TIME_OF_DAY)), errors="coerce")
    seconds = spans.dt.total_seconds().to_numpy(dtype=float)
    early, late = seconds < _HOUR, seconds > 23 * _HOUR
    if late.any() and (np.diff(seconds) < -22 * _HOUR).any():
        refuse(early, "may be on either side of midnight; add a date column")
    return seconds


def _dates(text: pd.Series, refuse: Refusal) -> np.ndarray:
    """Seconds since 1970. Dates that could be read in two ways are refused."""
    zoned = text.str.contains(_ZONE).to_numpy(dtype=bool)
    refuse(zoned != zoned[0], "differs from the first: give a time zone in all rows or in none")
    if re.match(r"\d{4}\D", text[0]):
        return _since_1970(text.str.replace(" UTC", "Z"), "ISO8601")
    # With dots the day comes first everywhere; with slashes the dates themselves must tell.
    orders = [True] if re.match(r"\d\d?\.", text[0]) else [True, False]
    readings = [_in_layout_of_first(text, day_first) for day_first in orders]
    first, *others = [found for found in readings if not np.isnan(found).any()] or readings[:1]
    for other in others:
        refuse(other != first, f"may give the day or the month first; {_ADVICE}")
    return first


def _in_layout_of_first(text: pd.Series, day_first: bool) -> np.ndarray:
    fraction = r"(?<=:\d\d)(\.\d+)"  # apart, since a whole second is often written without one
    whole = text.str.replace(fraction, "", regex=True)
    with warnings.catch_warnings(action="ignore"):
        layout = guess_datetime_format(whole[0], dayfirst=day_first)
    if layout is None or "%S" not in layout:
        return np.full(len(text), np.nan)
    return (
        _since_1970(whole, layout)
        + text.str.extract(fraction)[0].astype(float).fillna(0).to_numpy()
    )


def _since_1970(stamps: pd.Series, layout: str | None = None) -> np.ndarray:
    moments = pd.to_datetime(stamps, format=layout, utc=True, errors="coerce").dt.tz_localize(None)
    return (moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
