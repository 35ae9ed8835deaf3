"""Conditioning a forecast on where people are going.

The mixtures that come in here have one extra step before the others: the time of arrival
at a goal, or some seconds ahead for a destination.
"""

import math
from dataclasses import replace

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.model.history import History, as_array, recent_past
from kinesica.crowd.model.mixture import Mixture, Prediction
from kinesica.crowd.model.prior import normal_log_density
from kinesica.crowd.model.view import View

_WANDER = 0.12  # radians by which people stray from the straight line to their destination
_ELSEWHERE = 0.3  # the prior probability of heading for none of the destinations


def checked_goals(
    history: History, goals: ArrayLike | None, seconds: ArrayLike | None, step: float, stride: float
) -> Tensor:
    """Each agent's goal and the ticks from now until arrival (agents, 3), all NaN if unknown.

    Where `seconds` has no time, people keep their pace, or set off at the usual `stride`.
    """
    agents = len(history.groups)
    if goals is None:
        if seconds is not None:
            raise InputError("goal_times needs goals.")
        return history.times.new_full((agents, 3), torch.nan)
    places = as_array(goals, "goals", (agents, 2))
    past, _, lag = recent_past(history.positions, history.times, steps=4)
    speed = (past[:, -1] - past[:, 0]).norm(dim=-1) / 3
    speed = torch.where(speed < stride / 2, stride, speed)
    arrival = ((places - past[:, -1]).norm(dim=-1) / speed - lag).round().clamp_min(1.0)
    if seconds is not None:
        given = as_array(seconds, "goal_times", (agents,)) / step
        if (given[~places.isnan().any(-1)] < 0).any():
            raise InputError("goal_times are seconds from now, and cannot be negative.")
        arrival = torch.where(given.isnan(), arrival, given)
    known = torch.cat([places, arrival[:, None]], -1)
    return torch.where(known.isfinite().all(-1, keepdim=True), known, torch.nan)


def with_goals(prediction: Prediction, view: View, arrived: Tensor) -> Prediction:
    """The prediction for people who reach the view's goals. Its shortlist no longer holds.

    At the steps that `arrived` (agents, horizon) marks, every mean is the goal itself.
    """
    mixture, told = arrive(prediction.mixture, view.goal), ~view.arrival.isnan()
    there = torch.where(arrived[:, None, None], view.goal[:, None, :, None], mixture.means)
    mixture = replace(mixture, means=there)
    best = torch.where(told[:, None, None], mixture.mean, prediction.paths[:, 0, :, 1:])
    return Prediction(mixture, best[:, None], prediction.log_shares[:, :0])


def with_destinations(prediction: Prediction, view: View, destinations: ArrayLike) -> Prediction:
    """The prediction when people without a goal tend to head for `destinations` (places, 2)."""
    places = as_array(destinations, "destinations", ("places", 2))
    if not len(places) or places.isnan().any():
        raise InputError("destinations must hold at least one place, and no NaN.")
    local = view.frame.to_local(places).permute(2, 0, 1)
    mixture, chances = _head_for(prediction.mixture, local, view.arrival.isnan())
    shift = mixture.mean - prediction.mixture.mean[..., 1:]
    return Prediction(
        mixture, prediction.paths[..., 1:] + shift[:, None], prediction.log_shares, chances
    )


def arrive(mixture: Mixture, goals: Tensor) -> Mixture:
    """The other steps, given that the first is at `goals` (agents, 2).

    An unknown goal is NaN. So must its time have been, which keeps it apart from the other steps.
    """
    evidence, means = _observe(mixture, goals[:, None], mixture.means.new_zeros(()))
    return Mixture(
        (mixture.log_weights + evidence).log_softmax(-1),
        means,
        mixture.scales[..., 1:],
        mixture.roots[..., 1:, 1:],
        mixture.schedule,
    )


def _head_for(mixture: Mixture, places: Tensor, free: Tensor) -> tuple[Mixture, Tensor]:
    """The other steps, given that the first probably lies on the way to one of some places.

    Agents are at the origin, see the places at `places` (places, agents, 2), and heed them if
    `free` (agents,). Each component keeps its own pace and spread. Its weight grows with how
    well its bearing fits a place's, against a bearing at random, and its mean bends that way.
    Also returns the probability of each place (agents, places).
    """
    travel, ways = mixture.means[..., 0], places[:, :, None]
    distance, remoteness = travel.norm(dim=-1), ways.norm(dim=-1).clamp_min(1e-9)
    # Near a place, the line to it says little about where one will be beyond it.
    tolerance = _WANDER * distance * (distance / remoteness).clamp_min(1.0)
    sharpness = distance.square() / (mixture.deviations[..., 1, 0].square() + tolerance.square())
    cosine = torch.cosine_similarity(travel[None], ways, -1)
    fits = sharpness * (cosine - 1) - torch.special.i0e(sharpness).log()  # a von Mises ratio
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
        roots=mixture.roots[..., 1:, :],
    )
    return informed, (choices * informed.log_weights.exp()).sum(-1).T


def _observe(mixture: Mixture, targets: Tensor, tolerance: Tensor) -> tuple[Tensor, Tensor]:
    """Each component's log evidence and later means, after a noisy look at the first step.

    `targets` and the noise's deviation `tolerance` broadcast with (..., agents, components, 2).
    """
    column = mixture.scales * mixture.roots[..., 0][mixture.schedule]
    own, link = column[..., 0], column[..., 1:]
    known, deviation = ~targets.isnan(), own.hypot(tolerance)
    white = (targets.nan_to_num() - mixture.means[..., 0]) * known / deviation
    evidence = (normal_log_density(white, deviation) * known).sum(-1)
    return evidence, mixture.means[..., 1:] + link * (white * own / deviation)[..., None]
