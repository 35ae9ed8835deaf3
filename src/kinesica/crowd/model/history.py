"""The positions that a forecast starts from, checked, and resampled to a model's clock."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.resample import resample
from kinesica.crowd.model.seconds import as_seconds


@dataclass(frozen=True)
class History:
    """`positions` (agents, steps, 2), NaN where unseen, at `times` (agents, steps).

    Times rise, and the last is now. Only agents in one of `groups` (agents,) see each other.
    """

    positions: Tensor
    times: Tensor
    groups: Tensor

    @classmethod
    def checked(
        cls, history: ArrayLike, dt: float, times: ArrayLike | None, groups: ArrayLike | None
    ) -> "History":
        """A user's arguments as a history, or an `InputError` that says what is wrong."""
        positions = as_array(history, "history", ("agents", "steps", 2))
        agents, steps, _ = positions.shape
        unseen = positions.isnan().any(-1)
        if unseen.all(-1).any():
            agent = int(unseen.all(-1).nonzero()[0])
            raise InputError(f"history has no position for agent {agent}: leave that row out.")
        if not steps:
            raise InputError("history needs at least one step, even with nobody in it.")
        if times is None:
            stamps = dt * torch.arange(1 - steps, 1, dtype=torch.float64)
        else:
            seconds, kind = as_seconds(times, "times")
            stamps = as_array(seconds, "times", (steps,), (agents, steps))
            if kind == "datetime":  # a calendar has no origin that a model could use
                stamps = stamps - stamps[..., -1:]
            if stamps.isnan().any() or (stamps.diff() <= 0).any():
                raise InputError("times must rise from each step of history to the next.")
        labels = torch.zeros(agents, dtype=torch.long)
        if groups is not None:
            labels = as_array(groups, "groups", (agents,)).unique(return_inverse=True)[1]
        return cls(
            positions.masked_fill(unseen[..., None], torch.nan),
            stamps.expand(agents, steps),
            labels,
        )


def as_array(values: ArrayLike, name: str, *shapes: tuple[int | str, ...]) -> Tensor:
    """`values` as a float64 tensor of one of `shapes`, in which a word stands for any size."""
    try:
        source = values.detach().cpu() if isinstance(values, Tensor) else values
        given = np.asanyarray(source)
        if given.dtype.kind in "mM":  # NumPy would cast these to counts of some unit of time
            raise TypeError(given.dtype)
        array = torch.from_numpy(np.ma.filled(given.astype(np.float64, order="C"), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers, with NaN for gaps.") from error
    if not any(_fits(array.shape, shape) for shape in shapes):
        wanted = " or ".join(str(shape).replace("'", "") for shape in shapes)
        raise InputError(f"{name} must have the shape {wanted}, not {tuple(array.shape)}.")
    if array.isinf().any():
        raise InputError(f"{name} holds an infinite value: use NaN for what is unknown.")
    return array


def _fits(actual: torch.Size, wanted: tuple[int | str, ...]) -> bool:
    return len(actual) == len(wanted) and all(
        isinstance(size, str) or size == found for found, size in zip(actual, wanted, strict=True)
    )


def recent_past(positions: Tensor, times: Tensor, steps: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each track at `steps` whole ticks that end where it was last seen.

    `positions` (tracks, n, 2) are NaN where unseen, at `times` (tracks, n) in ticks. Gaps are
    bridged by straight lines, and a short track is extended backwards at its mean velocity.

    Returns:
        The points (tracks, steps, 2), whether each is within half a tick of an observation
        (tracks, steps), and the ticks from the last observation to now (tracks,).
    """
    points, stamps = positions.cpu().numpy(), times.cpu().numpy()
    seen = ~np.isnan(points[..., 0])
    counts = seen.sum(1, keepdims=True)
    last = counts.cumsum(0) - 1
    sightings = stamps[seen], points.reshape(-1, 2).compress(seen.ravel(), axis=0)
    ticks = sightings[0][last] + np.arange(1 - steps, 1, dtype=stamps.dtype)
    past, offset, span = resample(*sightings, last + 1 - counts, last, ticks)
    observed = np.minimum(abs(offset), abs(offset - span)) <= 0.5
    lag = stamps[:, -1] - ticks[:, -1]
    move = partial(torch.as_tensor, device=positions.device)
    return move(past), move(observed), move(lag)
