"""What the network reads of each agent, as numbers of about unit size.

Nothing here is learned, so it is done in NumPy, whose small operations cost a third of torch's.
Lengths are in strides, times are in ticks, and points are complex numbers in the agent's frame.

In the constants, a factor scales a feature, an addend keeps a log or a quotient finite at rest,
and asinh or tanh tames a tail. Saved weights depend on every one of them.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

SOCIAL_FEATURES, GOAL_FEATURES, TRACKER_FEATURES = 14, 7, 5
_PACE_FLOOR = 0.5  # strides a tick
_GAIN = 0.1  # of the outputs that shift paths, so that training starts near the GPs' means


class Features(NamedTuple):
    """The network's inputs, in single precision."""

    own: Tensor  # (agents, 5 * memory - 4)
    tracker: Tensor  # (agents, TRACKER_FEATURES)
    social: Tensor  # (agents, neighbours, SOCIAL_FEATURES)
    priors: Tensor  # (agents, neighbours, 1) attention's first score for each; -inf if absent
    gain: Tensor  # (agents, 1) of the outputs that shift paths
    log_pace: Tensor  # (agents, 1) added to those that scale the spread
    goal: Tensor | None = None  # (agents, GOAL_FEATURES), if anyone has one

    @classmethod
    def of(
        cls,
        past: ndarray,
        observed: ndarray,
        goal: ndarray | None,
        arrival: ndarray,
        others: ndarray,
        present: ndarray,
        noise: ndarray,
    ) -> "Features":
        """From the fields of `ModelInputs`, with complex points. `goal` is (agents, 1) or None."""
        speed = abs(past[:, -1:] - past[:, -3:-2]) / 2
        pace = speed + _PACE_FLOOR
        columns = [
            _own(past, observed, speed, pace),
            _tracker(others, present, noise),
            _social(past[:, None], others, pace[:, None]),
            np.where(present[..., None], -2.0, -np.inf),  # below nobody, whose score is 0
            _GAIN * pace,
            np.log(pace),
        ]
        if goal is not None:
            columns.append(_goal(past, goal, arrival[:, None], pace))
        return cls(*[torch.from_numpy(x.astype(np.float32, copy=False)) for x in columns])

    @property
    def pace(self) -> Tensor:
        """The speed over the last two ticks (agents,), with a floor added."""
        return self.gain[:, 0] / _GAIN

    def to(self, like: Tensor) -> "Features":
        """The same on the device of `like`, and in its precision."""
        return Features(*[column.to(like) for column in self if column is not None])

    def select(self, agents: slice) -> "Features":
        """Those of some of the agents."""
        return Features(*[column[agents] for column in self if column is not None])


def _own(past: ndarray, observed: ndarray, speed: ndarray, pace: ndarray) -> ndarray:
    """Velocities, accelerations, gaps, speed, and the mean acceleration, which measures noise."""
    velocity = _diff(past)
    change = _diff(velocity)
    change, quickness = np.concatenate([change.real, change.imag], -1), velocity * (2 / pace)
    return np.concatenate(
        [
            quickness.real,
            quickness.imag,
            0.5 * np.arcsinh(change / 0.03),
            ~observed,
            0.5 * np.log(speed + 0.02),
            0.5 * np.log(_mean_size(change)[:, None] + 0.002) + 1.5,
        ],
        -1,
    )


def _tracker(others: ndarray, present: ndarray, noise: ndarray) -> ndarray:
    """The noise if it is known, or else the neighbours' roughness, which hints at it."""
    unknown = np.isnan(noise)
    change = _diff(_diff(others)).view(float)  # x and y by turns
    rough = np.log(_mean_size(change) + 0.005)
    # Noise makes one acceleration undo the last; a turn does not.
    zigzag = np.vecdot(change[..., 2:], change[..., :-2]) / (np.vecdot(change, change) + 1e-4)
    heeded = (present & unknown[:, None]).astype(float)
    count = np.vecdot(heeded, heeded)
    features = np.zeros((len(noise), TRACKER_FEATURES))
    features[:, 2], features[:, 3] = count, np.vecdot(heeded, rough + 3)
    features[:, 4] = 3 * np.vecdot(heeded, zigzag)
    features /= count[:, None] + 0.5
    if np.count_nonzero(known := ~unknown):
        features[known, 0], features[known, 1] = 1, 0.7 * np.log(noise[known] + 0.02) + 1.7
    return features


def _goal(past: ndarray, goal: ndarray, arrival: ndarray, pace: ndarray) -> ndarray:
    """The change of velocity needed to arrive on time, and that time; zero without a goal."""
    ticks = np.maximum(arrival, 1.0, dtype=float)
    changes = (goal * (1 / ticks) - _velocities(past, 1, 3)).view(float)
    timing = [np.minimum(ticks, 1.0), 2 / ticks, np.tanh(ticks / 12)]
    return np.nan_to_num(np.concatenate([np.arcsinh(3 * changes / pace), *timing], -1))


def _social(past: ndarray, others: ndarray, pace: ndarray) -> ndarray:
    """Where each neighbour is, how alike the two move, and how close they are set to pass."""
    apart = others - past
    place, velocities = apart[..., -1:], _velocities(apart, 1, 2, past.shape[-1] - 1)
    recent, distance, speeds = velocities[..., 1:2], abs(place), abs(velocities)
    closing = (place * recent.conj()).real / (-0.01 - speeds[..., 1:2] ** 2)
    meeting = np.minimum(np.maximum(closing, 0), 12)
    miss = place + meeting * recent
    return np.concatenate(
        [
            (place * (2 / (distance + 2))).view(float),
            3 / (distance + 1.5),
            np.arcsinh(velocities.view(float) * (3 / pace)),
            (miss * (2 / (abs(miss) + 1))).view(float),
            meeting / 6,
            0.5 * np.log(speeds[..., 2:] + 0.02),
            np.tanh(abs(others[..., -1:] - others[..., -3:-2]) / 2),  # over the ground
        ],
        -1,
    )


def _velocities(paths: ndarray, *spans: int) -> ndarray:
    """The mean velocities (..., spans) over the last few ticks of `paths` (..., steps)."""
    starts = paths.take([-1 - span for span in spans], -1)
    return (paths[..., -1:] - starts) * [1 / span + 0j for span in spans]


def _diff(values: ndarray) -> ndarray:
    return values[..., 1:] - values[..., :-1]


def _mean_size(values: ndarray) -> ndarray:
    return abs(values).sum(-1) / values.shape[-1]
