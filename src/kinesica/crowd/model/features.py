"""What the network reads of each agent, as numbers of about unit size.

Nothing here is learned, so it is done in NumPy, whose small operations cost a third of torch's.
Lengths are in strides, times are in ticks, and points are complex numbers in the agent's frame.

In the constants, a factor scales a feature, an addend keeps a log or a quotient finite at rest,
and asinh or tanh tames a tail. Saved weights depend on every one of them.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.plane import as_complex
from kinesica.crowd.model.inputs import ModelInputs

SOCIAL_FEATURES, GOAL_FEATURES, TRACKER_FEATURES = 14, 7, 5


class Features(NamedTuple):
    """The network's inputs."""

    own: ndarray  # (agents, 5 * memory - 4)
    tracker: ndarray  # (agents, TRACKER_FEATURES)
    social: ndarray  # (agents, neighbours, SOCIAL_FEATURES)
    goal: ndarray | None  # (agents, GOAL_FEATURES), if anyone has one
    present: ndarray  # (agents, neighbours) false where there are too few neighbours
    pace: ndarray  # (agents, 1)

    @classmethod
    def of(cls, inputs: ModelInputs) -> "Features":
        """Those of `inputs`, which may be on any device."""
        given = inputs.past, inputs.others, inputs.observed, inputs.present, inputs.noise
        path, paths, observed, present, noise = (part.numpy(force=True) for part in given)
        past, others = as_complex(path.mT), as_complex(paths.mT)
        speed, pace = (part.numpy(force=True)[:, None] for part in (inputs.speed, inputs.pace))
        goal = None
        if inputs.any_goal:
            place, arrival = (part.numpy(force=True) for part in (inputs.goal, inputs.arrival))
            goal = _goal(past, as_complex(place)[:, None], arrival[:, None], pace)
        return cls(
            _own(path, observed, speed, pace),
            _tracker(others, present, noise),
            _social(past[:, None], others, pace[:, None]),
            goal,
            present,
            pace,
        )


def _own(path: ndarray, observed: ndarray, speed: ndarray, pace: ndarray) -> ndarray:
    """Velocities, accelerations, gaps, speed, and the mean acceleration, which measures noise."""
    velocity = _diff(path)
    change = _diff(velocity)
    velocity, change = (np.concatenate([x[:, 0], x[:, 1]], -1) for x in (velocity, change))
    return np.concatenate(
        [
            velocity * (2 / pace),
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
    heeded = present & unknown[:, None]
    count = heeded.sum(-1)
    share = 1 / (count + 0.5)
    columns = [
        ~unknown,
        np.where(unknown, 0, 0.7 * np.log(noise + 0.02) + 1.7),
        share * count,
        share * np.vecdot(heeded, rough + 3),
        3 * share * np.vecdot(heeded, zigzag),
    ]
    return np.array(columns).T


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
            np.arcsinh(velocities.view(float) * (3 / pace), dtype=np.float32),
            (miss * (2 / (abs(miss) + 1))).view(float),
            meeting / 6,
            0.5 * np.log(speeds[..., 2:] + 0.02),
            np.tanh(abs(others[..., -1:] - others[..., -3:-2]) / 2),  # over the ground
        ],
        -1,
        dtype=np.float32,
    )


def _velocities(paths: ndarray, *spans: int) -> ndarray:
    """The mean velocities (..., spans) over the last few ticks of `paths` (..., steps)."""
    ticks = np.array(spans)
    return (paths[..., -1:] - paths.take(-1 - ticks, -1)) * (1 / ticks)


def _diff(values: ndarray) -> ndarray:
    return values[..., 1:] - values[..., :-1]


def _mean_size(values: ndarray) -> ndarray:
    return abs(values).sum(-1) / values.shape[-1]
