"""The chance of touching someone, with the people's paths integrated out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.protocol import Samples

_MOST = 1500  # Gaussians kept, over all steps: this bounds a planning step's time in any crowd
_NEGLIGIBLE = 1e-5  # a chance of contact under which a Gaussian is dropped
_LOGISTIC = 1.702  # the logistic curve with this slope is within 0.01 of the normal distribution's


class Marginals(NamedTuple):
    """A mixture of Gaussians for each agent's position at each step of a forecast."""

    weights: Tensor  # (agents, components)
    means: Tensor  # (agents, components, steps, 2)
    covariances: Tensor  # (agents, components, steps, 2, 2)
    times: Tensor  # (steps,) seconds from now

    @classmethod
    def of(cls, forecast: Forecast | Samples) -> "Marginals":
        """Samples give one Gaussian of their mean and covariance, so a lone path has no spread."""
        if isinstance(forecast, Forecast):
            return cls(forecast.weights, forecast.means, forecast.covariances, forecast.times)
        mean, offsets = forecast.mean, forecast.paths - forecast.mean
        covariance = torch.einsum("nahi,nahj->ahij", offsets, offsets) / len(offsets)
        return cls(torch.ones(len(mean), 1), mean[:, None], covariance[:, None], forecast.times)

    def at(self, times: ndarray, positions: ndarray) -> "Marginals":
        """Interpolated to other `times`, for agents who are now at `positions` (agents, 2)."""
        # On an even grid, a step's share in a linear interpolation falls to 0 at its neighbours.
        apart = (torch.from_numpy(times)[:, None] - self.times).abs() / self.times[0]
        shares = (1 - apart).clamp(min=0)
        now = torch.from_numpy(positions)[:, None, None]
        means = now + torch.einsum("th,akhi->akti", shares, self.means - now)
        covariances = torch.einsum("th,akhij->aktij", shares, self.covariances)
        return Marginals(self.weights, means, covariances, torch.from_numpy(times))


@dataclass(frozen=True)
class Risk:
    """The Gaussians of a forecast that a robot could reach, in coordinates centred on the robot.

    A Gaussian puts about peak · Φ(m (r / d - 1)) of its mass within r of a point at distance d
    and Mahalanobis distance m, where peak = 1 - exp(-r² / 2√det Σ) is the mass around its mean.
    """

    distance: float  # r
    step: Tensor  # (gaussians,)
    mean: Tensor  # (2, gaussians, 1)
    whitening: Tensor  # (3, gaussians, 1) the entries of the inverse of Σ's Cholesky factor
    peak: Tensor  # (steps, gaussians) times the mixture's weight; zero at other steps

    @classmethod
    def around(
        cls,
        position: ndarray,
        forecast: Marginals,
        people: ndarray,
        distance: float,
        speed: float,
        blur: float,
    ) -> "Risk":
        """The risk of coming within `distance` of someone, from `position` at up to `speed`.

        `people` (agents,) masks the agents to avoid, and `blur` (metres) widens every Gaussian.
        """
        mean = (forecast.means[people] - torch.from_numpy(position)).float()
        covariance = forecast.covariances[people] + blur**2 * torch.eye(2)
        xx, xy, _, yy = covariance.float().flatten(-2).unbind(-1)
        area = (xx * yy - xy**2).clamp_(min=blur**4).sqrt_()
        weights = forecast.weights[people].float()[..., None]
        peak = weights * -torch.expm1(-(distance**2) / (2 * area))
        out_of_reach = mean.norm(dim=-1) - speed * forecast.times.float() - distance
        # Roughly the most that each Gaussian can add to any path that the robot can drive.
        bound = peak * torch.sigmoid(-_LOGISTIC * out_of_reach / (xx + yy).sqrt())
        count = min(_MOST, int((bound > _NEGLIGIBLE).sum()))
        kept, steps = bound.flatten().topk(count, sorted=False).indices, len(forecast.times)
        whitening = torch.stack([xx.rsqrt(), -xy / (xx.sqrt() * area), xx.sqrt() / area])
        return cls(
            distance,
            kept % steps,
            mean.reshape(-1, 2)[kept].T[..., None],
            whitening.flatten(1)[:, kept, None],
            peak.flatten()[kept] * (kept % steps == torch.arange(steps)[:, None]),
        )

    def __call__(self, paths: ndarray) -> ndarray:
        """(paths, steps) The expected number of people touched along `paths` (paths, steps, 2)."""
        points = torch.from_numpy(np.ascontiguousarray(paths.T, dtype=np.float32))
        x, y = points.index_select(1, self.step).sub_(self.mean)
        a, b, c = self.whitening
        inside = x.square().addcmul_(y, y).add_(1e-12).rsqrt_().mul_(self.distance).sub_(1)
        y.mul_(c).addcmul_(x, b)
        mahalanobis = x.mul_(a).square_().addcmul_(y, y).add_(1e-12).sqrt_()
        share = inside.mul_(mahalanobis).mul_(_LOGISTIC).clamp_(min=-30).sigmoid_()
        return (self.peak @ share).T.numpy()
