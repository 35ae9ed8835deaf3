"""A user's arrays and times, checked and turned into float64 numbers."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.data.checks import MAX_MAGNITUDE

Duration = float | timedelta | np.timedelta64
Moment = Duration | datetime | np.datetime64

_SECOND, _EPOCH = np.timedelta64(1, "s"), np.datetime64(0, "s")


def as_array(values: ArrayLike, name: str, *shapes: tuple[int | str, ...]) -> Tensor:
    """`values` as a float64 tensor of one of `shapes`, in which a word stands for any size."""
    return torch.from_numpy(as_ndarray(values, name, *shapes))


def as_ndarray(values: ArrayLike, name: str, *shapes: tuple[int | str, ...]) -> np.ndarray:
    """`as_array` in NumPy. The result is a copy."""
    try:
        given = _numpy(values)
        if given.dtype.kind in "mM":  # NumPy would cast these to counts of some unit of time
            raise TypeError(given.dtype)
        array = given.astype(np.float64, order="C")
        if type(array) is not np.ndarray:
            array = np.asarray(np.ma.filled(array, np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers, with NaN for gaps.") from error
    _require_shape(array, name, *shapes)
    if np.count_nonzero(np.isinf(array)):
        raise InputError(f"{name} holds an infinite value: use NaN for what is unknown.")
    return array


def as_labels(values: ArrayLike, name: str, count: int) -> np.ndarray:
    """`count` numbers, names or dates as whole numbers from 0, which are equal where those are."""
    try:
        labels = np.unique_inverse(_numpy(values)).inverse_indices
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers or of names, not mixed.") from error
    _require_shape(labels, name, (count,))
    return labels


def as_covariances(noise: Tensor, deviations: bool) -> Tensor:
    """The covariances (..., 2, 2) in `noise`, or those of its standard `deviations` (...)."""
    if deviations:
        noise = (noise * noise.abs())[..., None, None] * torch.eye(2)  # which keeps a wrong sign
    xx, xy, yx, yy = noise.flatten(-2).unbind(-1)
    rounding = 1e-6 * (xx + yy)
    valid = (xx >= 0) & (yy >= 0) & ((xy - yx).abs() <= rounding)
    valid &= xy * yx <= xx * yy + rounding * (xx + yy)
    if not (valid | noise.isnan().flatten(-2).all(-1)).all():
        raise ArgumentError("noise", "must hold standard deviations of 0 or more, or covariances.")
    return noise


def as_seconds(times: Any, name: str) -> tuple[np.ndarray, bool]:
    """The seconds in one time or an array of times, and whether those are datetimes.

    They may come from NumPy, pandas, torch or the standard library. Datetimes count from 1970, in
    UTC unless they have a time zone. NaT, None and masked entries become NaN.
    """
    try:
        array = _numpy(times)
        values = np.ma.getdata(array)
        known = ~np.ma.getmask(array) & (values == values)  # NaN and NaT differ from themselves
        if values.dtype == object:
            known &= np.not_equal(values, None)  # type: ignore[call-overload]
            given = np.array([_datetime_or_number(item) for item in values[known]])
        else:
            given = values[known]
        if dated := given.dtype.kind == "M":
            given = given - _EPOCH
        if given.dtype.kind == "m" and np.datetime_data(given.dtype)[0] != "generic":
            given = given / _SECOND
        if given.dtype.kind not in "iuf":
            raise TypeError(given.dtype)
    except (TypeError, ValueError) as error:
        raise ArgumentError(name, "must be seconds, timedeltas or datetimes, not mixed.") from error
    if (abs(given) > MAX_MAGNITUDE).any():
        raise ArgumentError(name, "is too large for seconds: divide it, or give datetimes.")
    seconds = np.full(values.shape, np.nan)
    seconds[known] = given
    return seconds, dated


def duration(value: Any, name: str, most: float = np.inf) -> float:
    """`value`, a timedelta or a number of seconds above 0 and up to `most`, in seconds."""
    if isinstance(value, timedelta | np.timedelta64):
        value = float(as_seconds(value, name)[0])
    return real_number(value, name, above=0, most=most)


def _numpy(values: Any) -> np.ndarray:
    return np.asanyarray(values.detach().cpu() if isinstance(values, Tensor) else values)


def _require_shape(array: np.ndarray, name: str, *shapes: tuple[int | str, ...]) -> None:
    if not any(_fits(array.shape, shape) for shape in shapes):
        wanted = " or ".join(str(tuple(shape)).replace("'", "") for shape in shapes)
        raise InputError(f"{name} must have the shape {wanted}, not {array.shape}.")


def _fits(actual: tuple[int, ...], wanted: tuple[int | str, ...]) -> bool:
    return len(actual) == len(wanted) and all(
        isinstance(size, str) or size == found for found, size in zip(actual, wanted, strict=True)
    )


def _datetime_or_number(item: Any) -> Any:
    if isinstance(item, datetime):
        return np.datetime64(item.astimezone(UTC).replace(tzinfo=None) if item.tzinfo else item)
    if isinstance(item, timedelta | np.timedelta64):
        return np.timedelta64(item) / _SECOND
    return item
