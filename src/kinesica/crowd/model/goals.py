"""Conditioning a forecast on where people are going.

The mixtures that come in here have one extra step before the others: the time of arrival.
"""

import torch
from torch import Tensor

from kinesica.crowd.model.mixture import Mixture
from kinesica.crowd.model.prior import normal_log_density
from kinesica.crowd.model.view import View


def arrival_ticks(view: View, goals: Tensor) -> Tensor:
    """Ticks (agents,) from now until each reaches a local goal (agents, 2) at their own pace."""
    seen = view.observed.int()
    ends = torch.stack([seen.argmax(-1), seen.cumsum(-1).argmax(-1)], -1)
    first, last = view.past.gather(-1, ends[:, None].expand(-1, 2, -1)).unbind(-1)
    start, end = view.times.gather(-1, ends).unbind(-1)
    # Someone who stands, or was seen once, sets off at the usual stride.
    speed = ((last - first).norm(dim=-1) / (end - start)).nan_to_num().clamp_min(1.0)
    return ((goals - last).norm(dim=-1) / speed - (view.now - end)).clamp_min(1.0)


def arrive(mixture: Mixture, goals: Tensor) -> Mixture:
    """The other steps, given that the first is at `goals` (agents, 2).

    An unknown goal is NaN. So must its time have been, which keeps it apart from the other steps.
    """
    log_weights, means = _observe(mixture, goals[:, None], mixture.means.new_zeros(()))
    return Mixture(
        log_weights.log_softmax(-1),
        means,
        mixture.scales[..., 1:],
        mixture.roots[..., 1:, 1:],
        mixture.schedule,
    )


def _observe(mixture: Mixture, targets: Tensor, tolerance: Tensor) -> tuple[Tensor, Tensor]:
    """Unnormalised log weights and the later means, after a noisy look at the first step.

    `targets` and the noise's deviation `tolerance` broadcast with (..., agents, components, 2).
    """
    column = mixture.scales * mixture.roots[..., 0][mixture.schedule]
    own, link = column[..., 0], column[..., 1:]
    known, deviation = ~targets.isnan(), own.hypot(tolerance)
    white = (targets.nan_to_num() - mixture.means[..., 0]) * known / deviation
    evidence = (normal_log_density(white, deviation) * known).sum(-1)
    shift = link * (white * own / deviation)[..., None]
    return mixture.log_weights + evidence, mixture.means[..., 1:] + shift
