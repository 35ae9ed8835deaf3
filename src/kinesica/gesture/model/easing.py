"""Smooth curves and means, for blends that start and stop without a jolt."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, pad


def fade(time: np.ndarray) -> np.ndarray:
    """From 1 to 0 as `time` goes from 0 to 1, with the least jerk."""
    t = time.clip(max=1)
    return 1 - t**3 * (10 - 15 * t + 6 * t**2)


def coast(time: np.ndarray) -> np.ndarray:
    """From 0 with a slope of 1, and back to 0 as `time` reaches 1, with the least jerk."""
    t = time.clip(max=1)
    return t * (1 - t) ** 3 * (1 + 3 * t)


def ramp(frames: np.ndarray, length: float | np.ndarray) -> Tensor:
    """From 0 at frame 0 to 1 at frame `length`, with the least jerk."""
    return torch.from_numpy(1 - fade((frames / length).clip(min=0))).float()


def bell(frames: int) -> Tensor:
    """The weights of a smooth mean over `frames`."""
    weights = torch.hann_window(frames + 1)[1:]
    return weights / weights.sum()


def moving_mean(series: Tensor, frames: int) -> Tensor:
    """The mean of `series` (frames, channels) over an odd number of `frames` about each."""
    return avg_pool1d(pad(series.T, (frames // 2,) * 2, "replicate"), frames, 1).T
