"""The chance and the harm of touching someone, with the people's paths integrated out."""

from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.crowd.data.plane import as_complex
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.protocol import Samples

_MOST = 40  # Gaussians kept for each step: this bounds a planning step's time in any crowd
_NEGLIGIBLE = 1e-5  # a chance of contact under which a Gaussian is dropped
_LOGISTIC = 1.702  # the logistic curve with this slope is within 0.01 of the normal distribution's
_SOFTENING = 1e-3  # m² added to squared distances, which single precision could take below zero
_DEPTH = 12.0  # a contact at someone's very centre counts as this many more
_BOND_BLUR = 0.1  # metres by which the space between companions fades out


class Marginals(NamedTuple):
    """A mixture of Gaussians for each person's position at each step."""

    weights: ndarray  # (people, components)
    means: ndarray  # (people, components, steps) complex
    covariances: ndarray  # (people, components, steps, 3) xx, xy and yy
    radii: ndarray = np.zeros(0)  # (people,)
    watched: ndarray = np.zeros(0)  # (people,) the seconds for which each has been seen

    @classmethod
    def of(cls, forecast: Forecast | Samples) -> "Marginals":
        """Samples give one Gaussian of their mean and covariance, so a lone path has no spread."""
        if isinstance(forecast, Forecast):
            x, y = forecast.frame.axes.unbind(-1)
            products = torch.stack([x * x, x * y, y * y], -1)[:, None]
            covariances = forecast.mixture.deviations.square().mT @ products
            return cls(forecast.weights.numpy(), as_complex(forecast.means), covariances.numpy())
        x, y = (forecast.paths - forecast.mean).unbind(-1)
        covariances = torch.stack([x * x, x * y, y * y], -1).mean(0)[:, None]
        weights, means = np.ones((len(forecast), 1)), as_complex(forecast.mean)[:, None]
        return cls(weights, means, covariances.numpy())

    def at(self, times: ndarray, step: float) -> "Marginals":
        """Interpolate steps that are `step` seconds apart at each person's `times` (people, n).

        Means run straight between steps and beyond the last, and standard deviations grow in
        proportion to the time.
        """
        ticks, count = times / step, self.means.shape[-1]
        before = np.floor(ticks).clip(1, count - 1)[..., None]
        share, steps = ticks[..., None] - before, np.arange(1, count + 1)
        first, second = steps == before, steps == before + 1
        means = self.means @ (first * (1 - share) + second * share).mT
        share, growth = share.clip(0, 1), (ticks.clip(min=0.5)[..., None] / steps) ** 2
        blend = growth * (first * (1 - share) + second * share)
        return self._replace(means=means, covariances=blend[:, None] @ self.covariances)

    @property
    def paths(self) -> ndarray:
        """Everyone's expected path (people, steps)."""
        return (self.weights[:, None] @ self.means)[:, 0]


class Risk:
    """The Gaussians of a forecast that a robot could reach.

    A Gaussian puts about peak · Φ(m (r / d - 1)) of its mass within r of a point at distance d
    and Mahalanobis distance m, where peak = 1 - exp(-r² / 2√det Σ) is the mass around its mean.

    Args:
        people: Their positions at `times`.
        times: (steps,), the seconds from now.
        origin: Where the robot is, as a complex number.
        radius: The robot's.
        speed: The robot's greatest.
        blur: (steps,), the metres by which every Gaussian is widened.
        bonds: The centres (pairs, steps) and radii of the discs between companions.
        courtesy: What being in one of those counts as, where touching someone is 1.
    """

    def __init__(
        self,
        people: Marginals,
        times: ndarray,
        origin: complex,
        radius: float,
        speed: float,
        blur: ndarray,
        bonds: tuple[ndarray, ndarray],
        courtesy: float,
    ) -> None:
        self._origin, steps = origin, len(times)
        centres, spans = bonds
        round_ = np.broadcast_to([_BOND_BLUR**2, 0, _BOND_BLUR**2], (*centres.shape, 3))
        means = np.vstack([people.means.reshape(-1, steps), centres]).T - origin
        xx, xy, yy = np.vstack([people.covariances.reshape(-1, steps, 3), round_]).T
        xx, yy = xx + blur[:, None] ** 2, yy + blur[:, None] ** 2
        reach = np.append(np.repeat(people.radii + radius, people.weights.shape[1]), spans)
        weights = np.append(people.weights, np.full(len(spans), courtesy))
        determinant = np.maximum(xx * yy - xy**2, blur[:, None] ** 4)
        mass = -np.expm1(-(reach**2) / (2 * np.sqrt(determinant)))

        # Roughly the most that each Gaussian can add to any path that the robot can drive.
        beyond = (abs(means) - speed * times[:, None] - reach) / np.sqrt(xx + yy)
        bound = weights * mass / (1 + np.exp(_LOGISTIC * beyond.clip(max=50)))
        count = np.clip((bound > _NEGLIGIBLE).sum(axis=1).max(), 1, _MOST)
        columns = np.argpartition(-bound, count - 1)[:, :count]
        kept = np.arange(steps)[:, None], columns
        x, y, mass, peak = means.real[kept], means.imag[kept], mass[kept], (weights * mass)[kept]
        a, b, c = np.array([yy[kept], -xy[kept], xx[kept]]) / determinant[kept]

        # d², m² and the speed toward a mean times d are all linear in the features of `_terms`.
        forms = np.zeros((3, steps, count, 9), dtype=np.float32)
        for form, (p, q, r) in zip(forms, [(1, 0, 1), (a, b, c)], strict=False):
            u, v = p * x + q * y, q * x + r * y
            parts = u * x + v * y + _SOFTENING * (p + r) / 2, -2 * u, -2 * v, p, 2 * q, r
            for index, part in enumerate(parts):
                form[..., index] = part
        forms[1] *= _LOGISTIC**2
        forms[2, ..., 6], forms[2, ..., 7], forms[2, ..., 8] = x, y, -1
        self._forms = torch.from_numpy(forms)
        self._reach, self._depth = _tensor(reach[columns, None]), _tensor(_DEPTH * mass[..., None])
        self._peak = _tensor(peak[:, None])
        self._bodies = _tensor((peak * (columns < people.weights.size))[:, None])

    def chances(self, paths: ndarray) -> ndarray:
        """The expected number of people touched at each point of `paths` (steps, n)."""
        return (self._bodies @ self._terms(paths, 0 * paths)[0])[:, 0].double().numpy()

    def harm(self, paths: ndarray, velocities: ndarray, impact: float) -> ndarray:
        """The same, where a contact counts for more the deeper it is and the faster it is made.

        Each m/s of the robot's `velocities` toward someone adds `impact` times as much.
        """
        share, closeness, toward = self._terms(paths, impact * velocities)
        depth = closeness.reciprocal_().neg_().add_(1).relu_().mul_(self._depth)
        share.mul_(depth.add_(1)).mul_(toward.relu_().add_(1))
        return (self._peak @ share)[:, 0].numpy()

    def _terms(self, paths: ndarray, velocities: ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """(steps, gaussians, n) The share of each peak that is touched, r / d, and the speed."""
        offsets, velocities = (paths - self._origin).astype("F"), velocities.astype("F")
        x, y, u, v = offsets.real, offsets.imag, velocities.real, velocities.imag
        features = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y, u, v, u * x + v * y], 1)
        squared, mahalanobis, toward = (form @ torch.from_numpy(features) for form in self._forms)
        inverse = squared.clamp_(min=_SOFTENING).rsqrt_()
        toward, closeness = toward.mul_(inverse), inverse.mul_(self._reach)
        share = mahalanobis.clamp_(min=0).sqrt_().mul_(closeness - 1).clamp_(min=-30).sigmoid_()
        return share, closeness, toward


def _tensor(values: ndarray) -> Tensor:
    return torch.from_numpy(values.astype(np.float32))
