"""The mixture's training losses. Lengths are in strides."""

import math

import torch
from torch import Tensor

from kinesica.crowd.fitting.examples import Batch
from kinesica.crowd.model.goals import condition_on_goal
from kinesica.crowd.model.mixture import GaussianMixture, Prediction

WEIGHTS = {
    "density": 1.0,  # the negative log density of each future position
    "likelihood": 0.3,  # the same of the whole path
    "next": 10.0,  # the mean's error one step ahead
    "path": 1.0,  # the best path's error
    "guided": 1.0,  # the mean's error, given a goal
    "closest": 4.0,  # the closest representative path's mean error
    "closest_end": 2.0,  # the closest representative path's final error
    "shares": 0.1,  # the cross-entropy of which representative is the closest
}


def losses(prediction: Prediction, batch: Batch, reach: int) -> dict[str, Tensor]:
    """Each loss in `WEIGHTS`, for a prediction at `batch.ticks`.

    The representative paths are judged over the first `reach` ticks alone.
    """
    mixture, log_shares = prediction.mixture, prediction.log_shares
    seen, arrival, ticks = ~batch.future[:, 0].isnan(), batch.ticks[0], batch.ticks[1:]
    future, noisy = batch.future.nan_to_num(), batch.noisy_future.nan_to_num()
    has_goal = ~batch.inputs.arrival.isnan()
    ahead = (seen[:, 1:] & ~has_goal[:, None]).to(future)
    on_the_way = seen[:, :1] & (ticks < arrival)

    near, end = ahead[:, :reach], ahead[:, reach - 1]
    best, along, at_end, closest = _path_errors(prediction.paths, future, near)
    told = has_goal.nonzero()[:, 0]
    guided = condition_on_goal(mixture[told], noisy[told, :, 0]).mean
    expected = (mixture.log_weights.exp()[..., None] * mixture.means[..., 1]).sum(1)
    expected = expected.index_copy(0, told, guided[..., 0])[..., None]
    counted = torch.cat([seen[:, :1], on_the_way], -1)
    density, likelihood = _log_densities(mixture, noisy, counted)
    # Where the goal is known, this is the likelihood given the goal: its density is taken out.
    likelihood = likelihood - density[:, 0] * has_goal
    return {
        "density": -_mean(density[:, 1:], ahead),
        "likelihood": -likelihood.sum() / counted.sum().clamp_min(1),
        "next": _mean(_distance(expected, future[..., 1:2]), seen[:, 1:2]),
        # Errors grow with time, and the far ones must not outweigh the rest.
        "path": _mean(best * (reach / ticks).clamp_max(1), ahead),
        # The nearest steps count most.
        "guided": _mean(_distance(guided, future[told, :, 1:]), on_the_way[told] / ticks),
        "closest": _mean(along[:, :reach], near),
        "closest_end": _mean(at_end[:, reach - 1], end),
        "shares": -_mean(log_shares.gather(1, closest)[:, 0], end),
    }


def _path_errors(paths: Tensor, future: Tensor, near: Tensor) -> list[Tensor]:
    """The errors (examples, steps) of three of `paths`, and the second's index (examples, 1).

    They are the best path, the representative that is closest on average over the steps that count
    in `near` (examples, reach), and the one that is closest at the last of those steps. No other
    gets a gradient from an example: the winner takes all.
    """
    with torch.no_grad():
        errors = _distance(paths, future[:, None])[:, 1:, 1 : 1 + near.shape[1]]
        closest, closest_end = (errors @ near[..., None]).argmin(1), errors[..., -1:].argmin(1)
    chosen = torch.cat([torch.zeros_like(closest), 1 + closest, 1 + closest_end], 1)
    rows = chosen + paths.shape[1] * torch.arange(len(paths), device=paths.device)[:, None]
    winners = paths.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)
    return [*_distance(winners, future[:, None])[..., 1:].unbind(1), closest]


def _log_densities(
    mixture: GaussianMixture, points: Tensor, counted: Tensor
) -> tuple[Tensor, Tensor]:
    """Of each of `points` (examples, steps), and of the leading `counted` ones jointly (examples,).

    All examples have the same times, and so one Cholesky factor L. With the examples on the last
    axis, a single product whitens them all.
    """
    cholesky = mixture.cholesky[0]
    means, scales, points, log_weights, counted = (
        part.movedim(0, -1).contiguous()
        for part in (mixture.means, mixture.scales, points, mixture.log_weights, counted)
    )
    residuals = (points - means) * scales.reciprocal()  # (components, 2, steps, examples)
    log_peaks = -scales.log().sum(1) - math.log(2 * math.pi)

    def each_step(white: Tensor, deviations: Tensor) -> Tensor:
        unscaled = log_peaks - deviations.log().sum(1)[..., None]
        return unscaled.add((white * white).sum(1), alpha=-0.5)

    identity = torch.eye(cholesky.shape[-1], dtype=torch.float64, device=cholesky.device)
    whiten = torch.linalg.solve_triangular(cholesky.double(), identity, upper=False).to(cholesky)
    marginal = cholesky.norm(dim=-1)
    alone = each_step(residuals * marginal.reciprocal()[..., None], marginal)
    in_turn = each_step(whiten @ residuals, cholesky.diagonal(dim1=-2, dim2=-1))
    jointly = log_weights + (in_turn * counted).sum(1)
    return (log_weights[:, None] + alone).logsumexp(0).T, jointly.logsumexp(0)


def _distance(first: Tensor, second: Tensor) -> Tensor:
    """Between local paths (..., 2, steps), smoothed so that it has a gradient at 0."""
    along, across = (first - second).square().unbind(-2)
    return (along + across + 1e-6).sqrt()


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp_min(1)
