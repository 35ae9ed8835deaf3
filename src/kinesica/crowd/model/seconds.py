"""Times as seconds, whether they come as numbers, timedeltas or datetimes."""

from datetime import UTC, datetime, timedelta
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError

Duration = float | timedelta | np.timedelta64
Moment = Duration | datetime | np.datetime64
Kind = Literal["number", "timedelta", "datetime"]

_SECOND, _EPOCH = np.timedelta64(1, "s"), np.datetime64(0, "s")


class Seconds(NamedTuple):
    """Float64 `values` in seconds, and the `kind` that they came as. Datetimes count from 1970."""

    values: np.ndarray
    kind: Kind


def as_seconds(times: Any, name: str) -> Seconds:
    """One time or an array of times, from NumPy, pandas, torch or the standard library.

    NaT, None and masked entries become NaN. A datetime without a time zone is taken to be in UTC.

    Args:
        times: numbers of seconds, timedeltas or datetimes, but no mix of datetimes with the others.
        name: the argument's name, for a refusal.
    """
    try:
        array = np.asanyarray(times.detach().cpu() if isinstance(times, Tensor) else times)
        values, kind = _converted(np.ma.getdata(array))
    except (TypeError, ValueError) as error:
        raise ArgumentError(name, "must be seconds, timedeltas or datetimes, not mixed.") from error
    return Seconds(np.where(np.ma.getmask(array), np.nan, values), kind)


def duration(value: Any, name: str) -> float:
    """`value`, a positive number of seconds or a timedelta, in seconds."""
    if isinstance(value, timedelta | np.timedelta64):
        value = float(as_seconds(value, name).values)
    return real_number(value, name, above=0)


def _converted(array: np.ndarray) -> Seconds:
    if array.dtype.kind in "iuf":
        return Seconds(array.astype(np.float64), "number")
    if array.dtype.kind == "M":
        return Seconds((array - _EPOCH) / _SECOND, "datetime")
    if array.dtype.kind == "m" and np.datetime_data(array.dtype)[0] != "generic":
        return Seconds(array / _SECOND, "timedelta")
    if array.dtype.kind != "O":
        raise TypeError(array.dtype)
    items = [_converted_item(item) for item in array.flat]
    kinds = {kind for value, kind in items if not np.isnan(value)}
    if "datetime" in kinds and len(kinds) > 1:
        raise TypeError(kinds)
    values = np.array([value for value, _ in items], np.float64).reshape(array.shape)
    return Seconds(values, max(kinds, default="number"))


def _converted_item(item: Any) -> tuple[Any, Kind]:
    if item is None or item != item:  # NaN and NaT differ from themselves
        return np.nan, "number"
    if isinstance(item, datetime):
        return (item if item.tzinfo else item.replace(tzinfo=UTC)).timestamp(), "datetime"
    if isinstance(item, timedelta):
        return item.total_seconds(), "timedelta"
    if isinstance(item, np.datetime64 | np.timedelta64):
        return _converted(np.asarray(item))
    if not isinstance(item, Real):
        raise TypeError(item)
    return float(item), "number"
