"""Histories with gaps and uneven times, resampled to whole ticks."""

from functools import partial

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.crowd.data.resample import Resampled, resample


def recent_past(positions: Tensor, times: Tensor, steps: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each track at `steps` whole ticks that end where it was last seen.

    `positions` (tracks, n, 2) are NaN where unseen, at `times` (tracks, n) in ticks. Gaps are
    bridged by straight lines, and a short track is extended backwards at its mean velocity.

    Returns:
        The points (tracks, steps, 2), whether each is within half a tick of an observation
        (tracks, steps), and the ticks from the last observation to now (tracks,).
    """
    points, stamps = positions.cpu().numpy(), times.cpu().numpy()
    last_seen = np.where(np.isnan(points[..., 0]), -np.inf, stamps).max(axis=1)
    past, offset, span = _ticks_until(last_seen, points, stamps, steps)
    observed = np.minimum(abs(offset), abs(offset - span)) <= 0.5
    move = partial(torch.as_tensor, device=positions.device)
    return move(past), move(observed), move(stamps[:, -1] - last_seen)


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
