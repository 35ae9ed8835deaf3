"""Linear interpolation of many tracks at once."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Resampled(NamedTuple):
    """Points on lines through two sightings each: the anchor, and a second one."""

    points: ndarray  # (..., 2)
    offset: ndarray  # (...) each point's time less its anchor's
    span: ndarray  # (...) the second sighting's time less the anchor's


def resample(
    time: ndarray,
    position: ndarray,
    first: ndarray | int,
    last: ndarray | int,
    wanted: ndarray,
    tolerance: float = 0.0,
    max_gap: float = np.inf,
) -> Resampled:
    """The positions of tracks at the times `wanted`.

    A point's anchor is the next sighting, and the second is the one before that. Past its end a
    track goes on at its last velocity, and before its start it is led in at its mean velocity.

    Args:
        time: (rows,), one track after another, rising within each.
        position: (rows, 2).
        first: the first row that each wanted time may be read from; broadcast to `wanted`.
        last: the last such row, of the same track. Later rows have no effect on the result.
        wanted: (...) times.
        tolerance: a sighting this near in time is taken as it is.
        max_gap: sightings this far apart are not joined, and the point stays at the anchor.
    """
    # With the tracks laid end to end on one rising clock, a single search serves them all.
    clock = np.zeros_like(time)
    np.subtract(time[:-1], time[1:], out=clock[1:], where=time[1:] < time[:-1])
    shift = clock.cumsum(out=clock)[first] + tolerance
    clock += time
    before = np.searchsorted(clock, wanted + shift, side="right") - 1
    before = np.minimum(np.maximum(before, first), last)
    anchor = np.minimum(before + (wanted - time[before] > tolerance), last)
    second = np.where(anchor > first, anchor - 1, last)
    anchor_time = time[anchor]
    offset, span = wanted - anchor_time, time[second] - anchor_time
    moving = (abs(offset) > tolerance) & (span != 0) & (abs(span) < max_gap)
    share = np.divide(offset, span, out=np.zeros_like(offset), where=moving)
    start, points = position.take(anchor, axis=0), position.take(second, axis=0)
    points -= start
    points *= share[..., None]
    points += start
    return Resampled(points, offset, span)
