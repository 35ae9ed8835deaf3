"""Scores of single forecasts against what happened."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.protocol import Samples
from kinesica.crowd.simulation.social_force import TINY, close_pairs

LOG_DENSITY_FLOOR = -20.0  # the benchmark's, so that one wild miss cannot decide a mean
_DRAWS = 2**13  # of each step at a time, which stay in the processor's cache


def displacement_errors(paths: ndarray, truth: ndarray) -> ndarray:
    """(..., cases, 2) The mean and the final distance of `paths` (..., cases, steps, 2)."""
    error = paths - truth
    distance = np.hypot(error[..., 0], error[..., 1])
    return np.stack([distance.mean(axis=-1), distance[..., -1]], axis=-1)


def jointly_best(errors: ndarray, groups: ndarray) -> ndarray:
    """The least of `errors` (paths, cases, kinds) when a group's cases must share one choice."""
    totals = np.zeros((groups.max() + 1, len(errors), errors.shape[-1]))
    np.add.at(totals, groups, errors.transpose(1, 0, 2))
    return np.take_along_axis(errors, totals.argmin(axis=1)[None, groups], axis=0)[0]


def sampled_misses(
    forecast: Forecast | Samples, truth: ndarray, n: int, seed: int
) -> Iterator[Tensor]:
    """`n` draws of each step less the `truth`, as (2, cases, steps, n), a few cases at a time.

    A density is scored step by step, so a `Forecast` is spared whole paths: each step is drawn from
    its own marginal, on each walker's own axes.
    """
    if isinstance(forecast, Samples):
        yield (forecast.sample(n) - torch.from_numpy(truth)).permute(3, 1, 2, 0)
        return
    mixture, frame = forecast.mixture, forecast.frame
    generator = torch.Generator().manual_seed(seed)
    misses = mixture.means - frame.to_local(torch.from_numpy(truth))[:, None]
    table = frame.length * torch.stack([misses, mixture.deviations])
    table = table.permute(0, 3, 1, 4, 2).float()
    for rows in torch.arange(len(truth)).split(_DRAWS // n + 1):
        chosen = torch.multinomial(mixture.log_weights[rows].exp(), n, True, generator=generator)
        picks = table.new_zeros(len(rows), table.shape[-1], n).scatter_(1, chosen[:, None], 1.0)
        mean, deviation = (torch.stack([axis[rows] @ picks for axis in part]) for part in table)
        noise = torch.randn(2, len(rows), 1, n, generator=generator, dtype=mean.dtype)
        yield mean.addcmul_(deviation, noise)


def kde_nll(misses: Tensor) -> Tensor:
    """(cases,) The mean over steps of -log p(0), with p a kernel density estimate of `misses`.

    `misses` are (2, cases, steps, n). The kernel's covariance is their own times n^(-1/3):
    Scott's rule, which is SciPy's default.
    """
    (x, y), n = misses, misses.shape[-1]
    along, across = x - x.mean(-1, keepdim=True), y - y.mean(-1, keepdim=True)
    # Whiten by taking from y what x explains, which stays exact for a long, thin cloud.
    slope = _dot(along, across) / _dot(along, along).clamp(min=TINY)
    across.addcmul_(along, slope, value=-1)
    width, height = (
        (_dot(v, v) * n ** (-1 / 3) / (n - 1)).clamp(min=1e-12) for v in (along, across)
    )
    exponent = y.addcmul(x, slope, value=-1).square_().div_(-2 * height)
    exponent.addcmul_(x.square(), -0.5 / width)
    # Anything under the clamp ends under the floor, and would be a slow denormal on its way there.
    mass = exponent.clamp_(min=-60).exp_().mean(-1, keepdim=True)
    log_density = (mass / (2 * math.pi * (width * height).sqrt())).log()
    return -log_density.clamp(min=LOG_DENSITY_FLOOR).mean((-2, -1))


def collisions(paths: ndarray, groups: ndarray, distance: float) -> ndarray:
    """(cases,) Whose path (cases, steps, 2) comes within `distance` of another in its group.

    People walk straight from step to step, so those who pass through each other between two count.
    """
    start, end = paths, np.concatenate([paths[:, 1:], paths[:, -1:]], axis=1)
    steps = paths.shape[1]
    moments = (groups[:, None] * steps + np.arange(steps)).ravel()
    start, end = start.reshape(-1, 2), end.reshape(-1, 2)
    # Each moment has its own reach, or one wild step would bring up every pair at every moment.
    longest = np.zeros(moments.max() + 1)
    np.maximum.at(longest, moments, np.linalg.norm(end - start, axis=-1))
    reach = distance + longest[moments, None]
    one, other = pairs = close_pairs((start + end) / 2 / reach, 1.0, moments)
    hit = closest_approach(start[one] - start[other], end[one] - end[other]) < distance
    return np.isin(np.arange(len(paths)), pairs[:, hit] // steps)


def closest_approach(start: ndarray, end: ndarray) -> ndarray:
    """(...) The least length of an offset that changes evenly from `start` to `end` (..., 2)."""
    change = end - start
    share = -(start * change).sum(axis=-1) / np.maximum((change**2).sum(axis=-1), TINY)
    return np.linalg.norm(start + share.clip(0, 1)[..., None] * change, axis=-1)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return torch.linalg.vecdot(first, second)[..., None]
