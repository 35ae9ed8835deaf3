"""Curves over time that are given at a few ticks, the knots, and run straight between them."""

import math
from functools import lru_cache

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

_NEAR = (1 / 12, 3 / 12, 6 / 12, 9 / 12, 1.0)  # the knots up to the reach, as shares of it
_FAR_RATIO = 1.35  # the most by which a later knot exceeds the one before
_LEAST_GAP = 1e-6  # ticks; the knots of a short reach coincide once they are rounded


def near_knots(reach: int) -> list[float]:
    """The knots up to `reach`."""
    return [reach * share for share in _NEAR]


def far_knots(reach: int, far_reach: int) -> list[int]:
    """Whole ticks after `reach` and up to `far_reach`, in even ratios."""
    ratio = max(far_reach / reach, 1)
    count = math.ceil(math.log(ratio, _FAR_RATIO))
    return sorted({round(reach * ratio ** ((n + 1) / count)) for n in range(count)} - {reach})


def interpolation(knots: Tensor, ticks: Tensor) -> Tensor:
    """Weights (..., knots, horizon) that give a curve at `ticks` (..., horizon), ending level."""
    weights = _weights(knots.numpy(force=True), ticks.numpy(force=True))
    return torch.as_tensor(weights, device=knots.device)


def bases(knots: Tensor, ticks: Tensor) -> list[Tensor]:
    """`interpolation` at `ticks` (agents, horizon), and the same times those ticks.

    The second turns mean velocities at the knots into distances. NaN counts as 0. For one row of
    ticks, which a stream repeats at every frame, they are (knots, horizon): change neither.
    """
    if ticks.shape[0] == 1:
        return _remembered(tuple(knots.tolist()), tuple(*ticks.tolist()), knots.dtype, knots.device)
    return [basis.to(knots) for basis in _bases(knots.numpy(force=True), ticks.numpy(force=True))]


@lru_cache(maxsize=8)
@torch.inference_mode(False)  # so that training can use them too
def _remembered(
    knots: tuple, ticks: tuple, dtype: torch.dtype, device: torch.device
) -> list[Tensor]:
    return [basis.to(device, dtype) for basis in _bases(np.array(knots), np.array(ticks))]


def _bases(knots: ndarray, ticks: ndarray) -> list[Tensor]:
    ticks = np.fmax(ticks, 0, dtype=np.float32)
    weights = _weights(knots.astype(np.float32), ticks)
    return [torch.from_numpy(weights), torch.from_numpy(ticks[..., None, :] * weights)]


def _weights(knots: ndarray, ticks: ndarray) -> ndarray:
    gaps = np.maximum(knots[1:] - knots[:-1], _LEAST_GAP)
    ramps = (ticks[..., None, :] - knots[:-1, None]) / gaps[:, None]
    ramps = np.minimum(np.maximum(ramps, 0), 1)
    edge = np.ones((*ticks.shape[:-1], 1, ticks.shape[-1]), ramps.dtype)
    ramps = np.concatenate([edge, ramps, 0 * edge], -2)
    return ramps[..., :-1, :] - ramps[..., 1:, :]
