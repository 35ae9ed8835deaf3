"""The mixture's training losses. Lengths are in strides."""

import torch
from torch import Tensor

from kinesica.crowd.fitting.examples import Batch
from kinesica.crowd.model.goals import condition_on_goal
from kinesica.crowd.model.mixture import GaussianMixture, Prediction, normal_log_density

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
    mixture, paths, log_shares = prediction.mixture, prediction.paths, prediction.log_shares
    seen, arrival, ticks = ~batch.future[:, 0].isnan(), batch.ticks[0], batch.ticks[1:]
    future, noisy = batch.future.nan_to_num(), batch.noisy_future.nan_to_num()
    has_goal = ~batch.inputs.arrival.isnan()[:, None]
    ahead = (seen[:, 1:] & ~has_goal).to(future)
    on_the_way = seen[:, :1] & (ticks < arrival)

    near, end = slice(1, 1 + reach), ahead[:, reach - 1]
    along, at_end, closest = _closest(paths[:, 1:, :, near], future[..., near], ahead[:, :reach])
    # Errors grow with time, and the far ones must not outweigh the rest.
    best = _distance(paths[:, 0], future)[:, 1:] * (reach / ticks).clamp_max(1)
    guided = condition_on_goal(mixture, noisy[..., 0])
    expected = torch.where(has_goal[..., None], guided.mean[..., :1], mixture.mean[..., 1:2])
    guided_weights = has_goal * on_the_way / ticks  # the nearest steps count most
    density = mixture.log_density(noisy)
    counted = torch.cat([seen[:, :1], on_the_way], -1)
    # Where the goal is known, this is the likelihood given the goal: its density is taken out.
    likelihood = _path_log_likelihood(mixture, noisy, counted) - density[:, 0] * has_goal[:, 0]
    return {
        "density": -_mean(density[:, 1:], ahead),
        "likelihood": -likelihood.sum() / counted.sum().clamp_min(1),
        "next": _mean(_distance(expected, future[..., 1:2]), seen[:, 1:2]),
        "path": _mean(best, ahead),
        "guided": _mean(_distance(guided.mean, future[..., 1:]), guided_weights),
        "closest": _mean(along, ahead[:, :reach]),
        "closest_end": _mean(at_end[:, -1], end),
        "shares": -_mean(log_shares.gather(1, closest)[:, 0], end),
    }


def _closest(paths: Tensor, future: Tensor, ahead: Tensor) -> list[Tensor]:
    """The errors (examples, reach) of two of `paths`, and the first one's index (examples, 1).

    They are the one that is closest on average, and the one that is closest at the end. Only those
    get a gradient from an example: the winner takes all.
    """
    with torch.no_grad():
        errors = _distance(paths, future[:, None])
        closest, closest_end = (errors @ ahead[..., None]).argmin(1), errors[..., -1:].argmin(1)
    chosen = torch.cat([closest, closest_end], 1)
    winners = paths.take_along_dim(chosen[..., None, None], 1)
    return [*_distance(winners, future[:, None]).unbind(1), closest]


def _path_log_likelihood(mixture: GaussianMixture, points: Tensor, counted: Tensor) -> Tensor:
    """The joint log density (examples,) of the leading steps of `points` that are `counted`."""
    cholesky = mixture.cholesky[0]  # all examples have the same times
    residuals = ((points[:, None] - mixture.means) / mixture.scales).permute(1, 2, 3, 0)
    white = torch.linalg.solve_triangular(cholesky, residuals, upper=False).permute(3, 0, 1, 2)
    deviations = mixture.scales * cholesky.diagonal(dim1=-2, dim2=-1)
    each = (normal_log_density(white, deviations) * counted[:, None, None]).sum((-2, -1))
    return (mixture.log_weights + each).logsumexp(-1)


def _distance(first: Tensor, second: Tensor) -> Tensor:
    """Between local paths (..., 2, steps), smoothed so that it has a gradient at 0."""
    along, across = (first - second).square().unbind(-2)
    return (along + across + 1e-6).sqrt()


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp_min(1)
