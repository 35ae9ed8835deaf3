"""Conditioning a forecast on where people are going.

Each mixture that comes in has one extra step before the others: the time of arrival at a goal, or
some seconds ahead for a destination. It is conditioned on that step, which is then dropped.
"""

import math
from dataclasses import replace

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.errors import ArgumentError
from kinesica.crowd.model.conversion import as_array
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.mixture import GaussianMixture, Prediction, normal_log_density

_WANDER = 0.12  # radians by which people stray from the straight line to their destination
_ELSEWHERE = 0.3  # the prior probability of heading for none of the destinations


def with_goals(
    prediction: Prediction, inputs: ModelInputs, arrived: Tensor | None = None
) -> Prediction:
    """The prediction given the goals in `inputs`, without the network's representative paths.

    At the steps that `arrived` (agents, horizon) marks, every mean is the goal itself.
    """
    mixture, has_goal = condition_on_goal(prediction.mixture, inputs.goal), ~inputs.arrival.isnan()
    if arrived is not None:
        there = torch.where(arrived[:, None, None], inputs.goal[:, None, :, None], mixture.means)
        mixture = replace(mixture, means=there)
    best = torch.where(has_goal[:, None, None], mixture.mean, prediction.paths[:, 0, :, 1:])
    return Prediction(mixture, best[:, None], prediction.log_shares[:, :0])


def as_destinations(destinations: ArrayLike) -> Tensor:
    """A user's `destinations` (places, 2), checked."""
    places = as_array(destinations, "destinations", ("places", 2))
    if not len(places) or places.isnan().any():
        raise ArgumentError("destinations", "must hold at least one place, and no NaN.")
    return places


def with_destinations(prediction: Prediction, inputs: ModelInputs, places: Tensor) -> Prediction:
    """The prediction when people without a goal tend to head for `places` (places, 2)."""
    local = inputs.frame.to_local(places).permute(2, 0, 1)
    mixture, chances = _condition_on_destinations(prediction.mixture, local, inputs.arrival.isnan())
    shift = mixture.mean - prediction.mixture.mean[..., 1:]
    paths = prediction.paths[..., 1:] + shift[:, None]
    return Prediction(mixture, paths, prediction.log_shares, chances)


def condition_on_goal(mixture: GaussianMixture, goals: Tensor) -> GaussianMixture:
    """The other steps, given that the first is at `goals` (agents, 2).

    An unknown goal is NaN. Its time must be NaN too, so that the GP took that step as padding.
    """
    evidence, means = _observe(mixture, goals[:, None], mixture.means.new_zeros(()))
    return GaussianMixture(
        (mixture.log_weights + evidence).log_softmax(-1),
        means,
        mixture.scales[..., 1:],
        mixture.cholesky[..., 1:, 1:],
        mixture.grid,
        mixture.later,
    )


def _condition_on_destinations(
    mixture: GaussianMixture, places: Tensor, free: Tensor
) -> tuple[GaussianMixture, Tensor]:
    """The other steps, given that the first probably lies on the way to one of some places.

    Each component keeps its own pace and spread. Its weight grows with how much likelier its
    bearing is toward a place than at random, and its mean bends toward that place.

    Args:
        mixture: in each agent's frame, so that the agent is at the origin.
        places: (places, agents, 2), in the same frames.
        free: (agents,), who has no goal, and so may head for a place.

    Returns:
        The mixture, and the probability of each place (agents, places).
    """
    travel, ways = mixture.means[..., 0], places[:, :, None]
    distance, remoteness = travel.norm(dim=-1), ways.norm(dim=-1).clamp_min(1e-9)
    # The tolerance widens for an agent who will have passed the place by then.
    tolerance = _WANDER * distance * (distance / remoteness).clamp_min(1.0)
    across = mixture.deviations[..., 1, 0].square() + tolerance.square()
    concentration = distance.square() / across  # of a von Mises distribution of the bearing
    cosine = torch.cosine_similarity(travel[None], ways, -1)
    fits = concentration * (cosine - 1) - torch.special.i0e(concentration).log()
    fits = (fits + math.log((1 - _ELSEWHERE) / len(places))).masked_fill(~free[:, None], -torch.inf)
    fits = torch.cat([fits, torch.full_like(fits[:1], math.log(_ELSEWHERE))])

    waypoints = ways * (distance / remoteness)[..., None]
    _, bent = _observe(mixture, waypoints, tolerance[..., None])
    choices, means = fits.softmax(0)[:-1], mixture.means[..., 1:]
    informed = replace(
        mixture,
        log_weights=(mixture.log_weights + fits.logsumexp(0)).log_softmax(-1),
        means=means + (choices[..., None, None] * (bent - means)).sum(0),
        scales=mixture.scales[..., 1:],
        cholesky=mixture.cholesky[..., 1:, :],
    )
    return informed, (choices * informed.log_weights.exp()).sum(-1).T


def _observe(mixture: GaussianMixture, targets: Tensor, tolerance: Tensor) -> tuple[Tensor, Tensor]:
    """Each component's log evidence and later means, given the first step with added noise.

    `targets` and the noise's deviation `tolerance` broadcast with (..., agents, components, 2).
    """
    column = mixture.scales * mixture.cholesky[..., 0][mixture.grid]
    own, cross = column[..., 0], column[..., 1:]
    known, deviation = ~targets.isnan(), own.hypot(tolerance)
    white = (targets.nan_to_num() - mixture.means[..., 0]) * known / deviation
    evidence = (normal_log_density(white, deviation) * known).sum(-1)
    return evidence, mixture.means[..., 1:] + cross * (white * own / deviation)[..., None]
