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


def losses(prediction: Prediction, batch: Batch, steps: Tensor) -> dict[str, Tensor]:
    """Each loss in `WEIGHTS`, for a prediction of the future's `steps`: the goal's, then 0, 1..."""
    mixture, paths, log_shares = prediction.mixture, prediction.paths, prediction.log_shares
    future, noisy = batch.future[..., steps], batch.noisy_future[..., steps]
    seen = ~future[:, 0].isnan()
    future, noisy = future.nan_to_num(), noisy.nan_to_num()
    has_goal = ~batch.inputs.arrival.isnan()[:, None]
    ahead = (seen[:, 1:] & ~has_goal).to(future)
    on_the_way = seen[:, :1] & (steps[1:] < steps[0])

    best, along, at_end, closest = _path_errors(paths, future, ahead)
    guided = condition_on_goal(mixture, noisy[..., 0])
    expected = torch.where(has_goal[..., None], guided.mean[..., :1], mixture.mean[..., 1:2])
    guided_weights = has_goal * on_the_way / steps[1:].add(1)  # the nearest steps count most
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
        "closest": _mean(along, ahead),
        "closest_end": _mean(at_end[:, -1], ahead[:, -1]),
        "shares": -_mean(log_shares.gather(1, closest)[:, 0], ahead[:, -1]),
    }


def _path_errors(paths: Tensor, future: Tensor, ahead: Tensor) -> list[Tensor]:
    """The errors (examples, reach) of three paths, and the second one's index (examples, 1).

    They are the best single path, the representative that is closest on average, and the one that
    is closest at the end. Only those get a gradient from an example: the winner takes all.
    """
    with torch.no_grad():
        errors = _distance(paths, future[:, None])[:, 1:, 1:]
        closest, closest_end = (errors @ ahead[..., None]).argmin(1), errors[..., -1:].argmin(1)
    chosen = torch.cat([torch.zeros_like(closest), 1 + closest, 1 + closest_end], 1)
    rows = chosen + paths.shape[1] * torch.arange(len(paths), device=paths.device)[:, None]
    winners = paths.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)
    errors = _distance(winners, future[:, None])
    return [*errors[..., 1:].unbind(1), closest]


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
