"""Conditioning a forecast on where people are going.

The mixtures that come in here have one extra step before the others: the time of arrival.
"""

import torch
from torch import Tensor

from kinesica.crowd.model.mixture import Mixture
from kinesica.crowd.model.prior import normal_log_density
from kinesica.crowd.model.view import View


def arrival_ticks(view: View, goals: Tensor) -> Tensor:
    """The ticks (agents,) from now until each reaches a local goal (agents, 2) at their own pace."""
    steps = torch.arange(view.past.shape[-1]).expand_as(view.times)
    ends = torch.stack(
        [
            steps.masked_fill(view.times.isnan(), len(steps.T)).amin(-1),
            (steps * view.observed).amax(-1),
        ],
        -1,
    )
    first, last = view.past.gather(-1, ends[:, None].expand(-1, 2, -1)).unbind(-1)
    start, end = view.times.gather(-1, ends).unbind(-1)
    # Someone who stands, or was seen once, sets off at the usual stride.
    speed = ((last - first).norm(dim=-1) / (end - start)).nan_to_num().clamp_min(1.0)
    return ((goals - last).norm(dim=-1) / speed - (view.now - end)).clamp_min(1.0)


def arrive(mixture: Mixture, targets: Tensor, tolerance: Tensor) -> Mixture:
    """Condition the first step on being within `tolerance` of `targets`, then drop that step.

    `targets` are (agents, components or 1, 2), NaN where unknown, and `tolerance` is a standard
    deviation that broadcasts with them.
    """
    roots = mixture.scales[..., None] * mixture.roots[mixture.schedule]
    own, link = roots[..., 0, 0], roots[..., 1:, 0]
    known, deviation = ~targets.isnan(), own.hypot(tolerance)
    white = ((targets - mixture.means[..., 0]) / deviation).nan_to_num()
    evidence = (normal_log_density(white, deviation) * known).sum(-1)
    means = mixture.means[..., 1:] + link * (white * own / deviation)[..., None]
    roots[..., 1:, 0] *= torch.where(known, tolerance / deviation, 1.0)[..., None]
    return Mixture(
        (mixture.log_weights + evidence).log_softmax(-1),
        means,
        torch.ones_like(means),
        roots[..., 1:, :],
        torch.arange(len(means)),
    )
