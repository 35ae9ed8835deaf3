"""Histories with gaps and uneven times, resampled to whole ticks."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.resample import Resampled, resample
from kinesica.crowd.model.detections import is_steady, measured_noise, smooth, without_jumps

_NEGLIGIBLE = 0.03  # strides of noise, about 1 cm: less than a walker's own sway


class Past(NamedTuple):
    """Tracks at whole ticks that end where each was last seen."""

    points: ndarray  # (tracks, steps, 2)
    observed: ndarray  # (tracks, steps) whether each is within half a tick of a detection
    lag: ndarray  # (tracks,) the ticks from the last detection to now
    noise: ndarray  # (tracks,) the last point's standard deviation, NaN if that is unknown


def recent_past(positions: ndarray, times: ndarray, steps: int) -> Past:
    """The last `steps` ticks of `positions` (tracks, n, 2), NaN where unseen, at `times` in ticks.

    Gaps are bridged by straight lines, and a short track is extended backwards at its mean
    velocity.
    """
    last_seen = np.where(np.isnan(positions[..., 0]), -np.inf, times).max(axis=1)
    points, offset, span = _ticks_until(last_seen, positions, times, steps)
    observed = np.minimum(abs(offset), abs(offset - span)) <= 0.5
    return Past(points, observed, times[:, -1] - last_seen, np.full_like(last_seen, np.nan))


def smoothed_past(
    positions: ndarray, times: ndarray, steps: int, covariances: ndarray | None = None
) -> Past:
    """`recent_past` of `positions` in strides, without jumps, and smoothed where they are noisy.

    `covariances` are (tracks, n, 2, 2), and NaN where they are not known.
    """
    if covariances is None and times.shape[1] >= steps and is_steady(positions, times):
        lag = np.zeros(len(times))
        return Past(positions[:, -steps:], np.ones((len(lag), steps), bool), lag, lag + np.nan)
    positions = without_jumps(positions, times, steps)
    past = recent_past(positions, times, steps)
    if covariances is None:
        if (times[:, 1:] - times[:, :-1] > 1 - 1e-6).all():  # at most one detection a tick
            return past
        covariances = np.full((*positions.shape, 2), np.nan)
    if np.isnan(covariances).any():
        measured = measured_noise(positions, times, steps)[:, None, None, None] ** 2 * np.eye(2)
        covariances = np.where(np.isnan(covariances), measured, covariances)
    rows = covariances.max((1, 2, 3)) > _NEGLIGIBLE**2  # which NaN is not
    if rows.any():
        given = positions[rows], times[rows], covariances[rows]
        past.points[rows], past.noise[rows] = smooth(*given, steps)
    return past


def evenly_spaced(history: ndarray, ticks: ndarray | None, steps: int) -> ndarray:
    """The last `steps` whole ticks (agents, steps, 2) of `history`, up to now and without NaN.

    `history` (agents, n, 2) is at `ticks` (agents, n), or at whole ticks if that is None.
    """
    if ticks is None and history.shape[1] >= steps and not np.isnan(history[:, -steps:]).any():
        return history[:, -steps:]
    clock = np.arange(history.shape[1], dtype=float) if ticks is None else ticks
    clock = np.broadcast_to(clock, history.shape[:2])
    return _ticks_until(clock[:, -1], history, clock, steps).points


def _ticks_until(ends: ndarray, points: ndarray, times: ndarray, steps: int) -> Resampled:
    seen = ~np.isnan(points[..., 0])
    counts = seen.sum(axis=1, keepdims=True)
    stops = counts.cumsum(axis=0)
    wanted = ends[:, None] + np.arange(1 - steps, 1, dtype=times.dtype)
    sightings = times[seen], points.reshape(-1, 2).compress(seen.ravel(), axis=0)
    return resample(*sightings, stops - counts, stops - 1, wanted)
