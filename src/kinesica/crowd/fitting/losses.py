"""What the mixture is trained to make small. Lengths are in strides."""

import torch
from torch import Tensor

from kinesica.crowd.fitting.examples import Batch
from kinesica.crowd.model.goals import arrive
from kinesica.crowd.model.mixture import Mixture
from kinesica.crowd.model.prior import normal_log_density


def losses(
    mixture: Mixture, paths: Tensor, log_shares: Tensor, batch: Batch, steps: Tensor
) -> dict[str, Tensor]:
    """Each loss of a prediction for the future's `steps`, of which the first serves as a goal."""
    future, tracked = batch.future[..., steps], batch.tracked[..., steps]
    seen = ~future[:, 0].isnan()
    future, tracked = future.nan_to_num(), tracked.nan_to_num()
    on_the_way = seen[:, :1] & (steps[1:] < steps[0])

    errors = _distance(paths[..., 1:], future[:, None, :, 1:])
    ahead = seen[:, 1:].to(errors)
    mean_errors = (errors[:, 1:] * ahead[:, None]).sum(-1)
    least, closest = mean_errors.min(-1)
    guided = arrive(mixture, tracked[..., 0]).mean
    return {
        "density": -_mean(mixture.log_density(tracked)[:, 1:], ahead),
        "likelihood": -_path_log_likelihood(
            mixture, tracked, torch.cat([seen[:, :1], on_the_way], -1)
        ),
        "path": _mean(errors[:, 0], ahead),
        "guided": _mean(_distance(guided, future[..., 1:]) / steps[1:].add(1), on_the_way),
        "closest": least.sum() / ahead.sum().clamp_min(1),
        "closest_end": _mean(errors[:, 1:, -1].amin(-1), ahead[:, -1]),
        "shares": -_mean(log_shares.gather(1, closest[:, None])[:, 0], ahead[:, -1]),
    }


def _path_log_likelihood(mixture: Mixture, points: Tensor, counted: Tensor) -> Tensor:
    """The joint log density, for each step, of the leading steps of `points` that are `counted`."""
    roots = mixture.roots[0]  # a batch has one schedule
    residuals = ((points[:, None] - mixture.means) / mixture.scales).permute(1, 2, 3, 0)
    white = torch.linalg.solve_triangular(roots, residuals, upper=False).permute(3, 0, 1, 2)
    deviations = mixture.scales * roots.diagonal(dim1=-2, dim2=-1)
    each = (normal_log_density(white, deviations) * counted[:, None, None]).sum((-2, -1))
    return (mixture.log_weights + each).logsumexp(-1).sum() / counted.sum().clamp_min(1)


def _distance(first: Tensor, second: Tensor) -> Tensor:
    """Between local paths (..., 2, steps), with a slope even where they meet."""
    return ((first - second).square().sum(-2) + 1e-6).sqrt()


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp_min(1)
