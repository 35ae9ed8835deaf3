"""What the mixture is trained to make small. Lengths are in strides."""

import torch
from torch import Tensor

from kinesica.crowd.fitting.examples import Batch
from kinesica.crowd.model.goals import arrive
from kinesica.crowd.model.mixture import Mixture, Prediction
from kinesica.crowd.model.prior import normal_log_density


def losses(prediction: Prediction, batch: Batch, steps: Tensor) -> dict[str, Tensor]:
    """Each loss of a prediction for the future's `steps`, of which the first serves as a goal."""
    mixture, paths, log_shares = prediction.mixture, prediction.paths, prediction.log_shares
    future, tracked = batch.future[..., steps], batch.tracked[..., steps]
    seen = ~future[:, 0].isnan()
    future, tracked = future.nan_to_num(), tracked.nan_to_num()
    told = ~batch.view.arrival.isnan()[:, None]
    ahead = (seen[:, 1:] & ~told).to(future)
    on_the_way = seen[:, :1] & (steps[1:] < steps[0])

    best, along, at_end, closest = _path_errors(paths, future, ahead)
    guided = arrive(mixture, tracked[..., 0])
    expected = torch.where(told[..., None], guided.mean[..., :1], mixture.mean[..., 1:2])
    soon_and_told = told * on_the_way / steps[1:].add(1)
    density = mixture.log_density(tracked)
    counted = torch.cat([seen[:, :1], on_the_way], -1)
    # A goal that was told is no achievement to predict.
    likelihood = _path_log_likelihood(mixture, tracked, counted) - density[:, 0] * told[:, 0]
    return {
        "density": -_mean(density[:, 1:], ahead),
        "likelihood": -likelihood.sum() / counted.sum().clamp_min(1),
        "next": _mean(_distance(expected, future[..., 1:2]), seen[:, 1:2]),
        "path": _mean(best, ahead),
        "guided": _mean(_distance(guided.mean, future[..., 1:]), soon_and_told),
        "closest": _mean(along, ahead),
        "closest_end": _mean(at_end[:, -1], ahead[:, -1]),
        "shares": -_mean(log_shares.gather(1, closest)[:, 0], ahead[:, -1]),
    }


def _path_errors(paths: Tensor, future: Tensor, ahead: Tensor) -> list[Tensor]:
    """Errors (examples, reach) of the best path, the closest representative and the closest at the
    end; then the closest one's index (examples, 1). Only those three paths learn from an example.
    """
    with torch.no_grad():
        errors = _distance(paths, future[:, None])[:, 1:, 1:]
        closest, closest_end = (errors @ ahead[..., None]).argmin(1), errors[..., -1:].argmin(1)
    chosen = torch.cat([torch.zeros_like(closest), 1 + closest, 1 + closest_end], 1)
    errors = _distance(paths.take_along_dim(chosen[..., None, None], 1), future[:, None])
    return [*errors[..., 1:].unbind(1), closest]


def _path_log_likelihood(mixture: Mixture, points: Tensor, counted: Tensor) -> Tensor:
    """The joint log density (examples,) of the leading steps of `points` that are `counted`."""
    roots = mixture.roots[0]  # a batch has one schedule
    residuals = ((points[:, None] - mixture.means) / mixture.scales).permute(1, 2, 3, 0)
    white = torch.linalg.solve_triangular(roots, residuals, upper=False).permute(3, 0, 1, 2)
    deviations = mixture.scales * roots.diagonal(dim1=-2, dim2=-1)
    each = (normal_log_density(white, deviations) * counted[:, None, None]).sum((-2, -1))
    return (mixture.log_weights + each).logsumexp(-1)


def _distance(first: Tensor, second: Tensor) -> Tensor:
    """Between local paths (..., 2, steps), with a slope even where they meet."""
    return ((first - second).square().sum(-2) + 1e-6).sqrt()


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp_min(1)
