"""Fitting any kernel, through GPyTorch's marginal likelihood and automatic differentiation.

Tracks run on the clock 1, 2, ..., so a short track's covariance is the leading block of a long
one's, and so is its Cholesky factor L. One factorisation serves tracks of all lengths.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import gpytorch
import torch
from gpytorch.constraints import Interval
from gpytorch.distributions import MultivariateNormal
from gpytorch.means import ZeroMean
from gpytorch.priors import UniformPrior
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kinesica.base.errors import InputError
from kinesica.crowd.fitting.optimizers import Bounds, Likelihood, Score
from kinesica.crowd.fitting.tracks import Tracks
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.mixture import normal_log_density

_NUDGE = 1e-4  # of θ, for the differences that give the information
_RADIUS = 1.0  # of a step: longer ones land on plateaus, where a term has stopped mattering
_GROWTHS = (2.0, 4.0)  # of the log of every positive parameter, at the further starts
_FIRST_NOISE = 0.1  # the noise's standard deviation there, in strides
_LARGEST_LOG = 30.0  # of a positive parameter or its inverse, which keeps products finite


class TrackMarginalLogLikelihood(gpytorch.mlls.ExactMarginalLogLikelihood):
    """GPyTorch's objective, for many independent tracks of any lengths on one clock.

    It is their summed log likelihood, plus the log priors once, and is not divided by the length.
    """

    def forward(self, function_dist: MultivariateNormal, target: Tensor) -> Tensor:
        """The objective for a `target` (2, steps, tracks) that is NaN after each track's end."""
        white, deviation = self.innovations(function_dist, target)
        return normal_log_density(white, deviation).sum() + self.log_prior()

    def innovations(self, function_dist: MultivariateNormal, target: Tensor) -> list[Tensor]:
        """Each point's standardised error given the earlier ones, and its standard deviation."""
        marginal = self.likelihood(function_dist)
        cholesky, failed = torch.linalg.cholesky_ex(marginal.covariance_matrix)
        residuals = target.nan_to_num() - marginal.mean[..., None]
        white = torch.linalg.solve_triangular(cholesky, residuals, upper=False)
        deviation = cholesky.diagonal(dim1=-2, dim2=-1)[..., None].expand_as(white)
        seen = ~target.isnan()
        return [white[seen], deviation[seen] * (math.nan if failed.any() else 1.0)]

    def log_prior(self) -> Tensor:
        """The part of the objective that does not depend on the tracks."""
        zero = self.likelihood.raw_noise.new_zeros(())
        try:
            return self._add_other_terms(zero, ())
        except ValueError:  # which torch raises outside a prior's support
            return zero - math.inf


class _Parameter(NamedTuple):
    """A parameter's coordinates are the logs of its values if it is positive, or else raw."""

    raw: Tensor
    positive: Interval | None  # its constraint, if that keeps it positive
    uniform: UniformPrior | None  # its prior, if that is uniform and so bounds it too
    scale: float  # the raw value of a coordinate of 1

    def coordinates(self) -> Tensor:
        values = self.positive.transform(self.raw).log() if self.positive else self.raw / self.scale
        return values.flatten()

    def raw_at(self, coordinates: Tensor) -> Tensor:
        values = coordinates.view(self.raw.shape)
        if self.positive:
            return self.positive.inverse_transform(values.exp())
        return values * self.scale

    def limits(self) -> Tensor:
        """(2, size), a little inside the constraint, whose own ends no raw value reaches."""
        if not self.positive:
            return self.raw.new_tensor([[-math.inf], [math.inf]]).expand(2, self.raw.numel())
        low, high = self.positive
        if self.uniform is not None:
            low, high = low.maximum(self.uniform.low), high.minimum(self.uniform.high)
        low, high = (end.log().expand_as(self.raw).flatten() for end in (low, high))
        return torch.stack([low + 2 * _NUDGE, high - 2 * _NUDGE]).clamp(-_LARGEST_LOG, _LARGEST_LOG)


class KernelSpace:
    """The coordinates θ (1, size) of all of a GP's parameters that are not frozen.

    Positive ones are searched and averaged as logs, so a step means the same in any unit.
    """

    def __init__(self, model: PedestrianGP, tracks: Tracks) -> None:
        self.model, self.tracks = model.double(), tracks
        self.objective = TrackMarginalLogLikelihood(model.likelihood, model)
        self.parameters, self.names = [], []
        uniform = {name: p for name, _, p, _, _ in model.named_priors() if type(p) is UniformPrior}
        for name, raw, limit in model.named_parameters_and_constraints():
            if raw.requires_grad:
                positive = limit is not None and limit.enforced and (limit.lower_bound >= 0).all()
                prior = uniform.get(name.replace(".raw_", ".") + "_prior")
                scale = tracks.extent if name.startswith("mean_module") else 1.0
                self.parameters.append(_Parameter(raw, limit if positive else None, prior, scale))
                name = name.replace("raw_", "log_") if positive else name
                self.names += [f"{name}/{index}" for index in range(raw.numel())]
        if not self.parameters:
            raise InputError("Every parameter of this GP is frozen, so there is nothing to fit.")
        self._start = self.current()[0]

    @cached_property
    def bounds(self) -> Bounds:
        if isinstance(self.model.mean_module, ZeroMean):
            self.tracks.require_near_origin()
        low, high = torch.cat([parameter.limits() for parameter in self.parameters], 1)
        return Bounds(low, high, _RADIUS)

    def current(self) -> Tensor:
        return torch.cat([parameter.coordinates() for parameter in self.parameters]).detach()[None]

    def raw_values(self, theta: Tensor) -> list[Tensor]:
        """Each raw parameter's value at `theta`."""
        return list(map(_Parameter.raw_at, self.parameters, self._split(theta)))

    @torch.no_grad()
    def assign(self, theta: Tensor) -> None:
        for (raw, *_), value in zip(self.parameters, self.raw_values(theta), strict=True):
            raw.copy_(value)

    def pooled(self, paths: Sequence[Tensor]) -> Likelihood:
        """One problem, over all `paths`."""
        return _Problems(self, [pad_sequence(list(paths), False, math.nan).permute(2, 0, 1)])

    def separate(self, paths: Sequence[Tensor]) -> Likelihood:
        """A problem for each of `paths`."""
        return _Problems(self, [path.T[..., None] for path in paths])

    def starts(self) -> list[Tensor]:
        """The model's own θ, and smoother GPs with larger scales and little noise.

        GPyTorch's default lengthscale and period are under one tick, where a path looks like noise.
        """
        points = [self._start]
        noise = 2 * self._start.new_tensor(_FIRST_NOISE * self.tracks.stride).log()
        for growth in _GROWTHS:
            points.append(point := self._start.clone())
            for (raw, positive, *_), part in zip(self.parameters, self._split(point), strict=True):
                if positive:
                    part[:] = noise if raw is self.model.likelihood.raw_noise else part + growth
        return [self.bounds.clamp(point)[None] for point in points]

    def _split(self, theta: Tensor) -> tuple[Tensor, ...]:
        return theta.flatten().split([raw.numel() for raw, *_ in self.parameters])


@dataclass(frozen=True)
class _Problems:
    """A `Likelihood` with one problem for each of `targets`, which are solved in turn."""

    space: KernelSpace
    targets: list[Tensor]

    @property
    def points(self) -> Tensor:
        return torch.stack([(~target.isnan()).sum() for target in self.targets])

    def __getitem__(self, problems: Tensor) -> "_Problems":
        return replace(self, targets=[self.targets[index] for index in problems.tolist()])

    def slope(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        values, gradients = zip(*map(self._slope, theta, self.targets), strict=True)
        return torch.stack(values), torch.stack(gradients)

    def score(self, theta: Tensor) -> Score:
        information = torch.stack(list(map(self._information, theta, self.targets)))
        return Score(*self.slope(theta), information)

    def _prior(self, theta: Tensor, target: Tensor) -> MultivariateNormal:
        self.space.assign(theta)
        with gpytorch.settings.lazily_evaluate_kernels(False):
            return self.space.model.forward(torch.arange(1.0, target.shape[1] + 1))

    @torch.inference_mode(False)
    @torch.enable_grad()
    def _slope(self, theta: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        theta, space = theta.clone().requires_grad_(), self.space
        value = space.objective(self._prior(theta, target), target)
        raws = [raw for raw, *_ in space.parameters]
        slopes = torch.autograd.grad(value, raws, materialize_grads=True)
        (gradient,) = torch.autograd.grad(space.raw_values(theta), theta, slopes)
        if value.isfinite() and gradient.isfinite().all():
            return value.detach(), gradient
        return torch.full_like(value, -math.inf), torch.zeros_like(gradient)

    def _information(self, theta: Tensor, target: Tensor) -> Tensor:
        """J Jᵀ, with J the slopes of every point's standardised error w and of its log σ.

        A normal's information is (∂μ / σ)² + 2 (∂ log σ)², which is the mean of
        (∂w)² + (∂ log σ)². The priors add their own curvature.
        """
        objective, nudges = self.space.objective, _NUDGE * torch.eye(len(theta)).to(theta)

        def terms(at: Tensor) -> Tensor:
            white, deviation = objective.innovations(self._prior(at, target), target)
            return torch.cat([white, deviation.log()])

        def log_priors(points: Tensor) -> Tensor:
            return torch.stack([self.space.assign(at) or objective.log_prior() for at in points])

        with torch.no_grad():
            slopes = (torch.stack([terms(at) for at in theta + nudges]) - terms(theta)) / _NUDGE
            information = slopes @ slopes.T
            if next(objective.model.named_priors(), None):
                above, below, here = map(log_priors, (theta + nudges, theta - nudges, theta[None]))
                information += ((2 * here - above - below) / _NUDGE**2).clamp_min(0).diag()
        return information.nan_to_num(0.0, 0.0, 0.0)
