"""The Gaussian process over a pedestrian's path: one independent process for each axis."""

import itertools
import threading
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import Kernel
from gpytorch.likelihoods import GaussianLikelihood
from gpytorch.means import ZeroMean
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.model.architecture import describe
from kinesica.crowd.model.conversion import Duration
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.goals import with_goals
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.kernels import EXPONENTS, TraftKernel, as_kernel, is_log_scale, log_scale
from kinesica.crowd.model.mixture import GaussianMixture, Prediction
from kinesica.crowd.model.query import MOST_TICKS, Query
from kinesica.crowd.model.trainable import TrainableForecaster

_FARTHEST = 1e5  # metres or pixels from the origin; no site or image is this large
_JITTER = 1e-14  # of the variance: where a time repeats, rounding can make a matrix indefinite
_SETTINGS = threading.Lock()  # GPyTorch's are global, and a live stream adapts in a thread


class PedestrianGP(gpytorch.models.ExactGP, TrainableForecaster):
    """An exact GP from time to each coordinate of a path, in the data's own coordinates.

    Its input is time in ticks of `step` seconds. It has GPyTorch's usual `mean_module` (zero),
    `covar_module` and `likelihood`, in float64. `forecast` conditions on each agent's own past, and
    reads no data given to `set_train_data`.

    Args:
        kernel: any GPyTorch kernel, which becomes `covar_module`. Both axes share one without a
            batch shape, and with `batch_shape=torch.Size([2])` each axis has its own parameters
            and noise. "matern" and "squared_exponential" give that `TraftKernel`.

    Attributes:
        memory: how many ticks of the past a live stream keeps for it.
    """

    memory = 8
    # These come from GPyTorch, which has no type hints.
    likelihood: Any
    named_constraints: Any
    named_parameters_and_constraints: Any
    named_priors: Any
    _clear_cache: Any

    def __init__(self, kernel: Kernel | str = "matern") -> None:
        kernel = as_kernel(kernel)
        shape = torch.Size(kernel.batch_shape)
        if len(shape) > 2 or shape[-1:] not in ((), (1,), (2,)):
            raise ArgumentError("kernel", f"has the batch shape {list(shape)}: give none, or [2].")
        # Some of the paper's noise levels lie below GPyTorch's default floor.
        floor = log_scale() if isinstance(kernel, TraftKernel) else None
        likelihood = GaussianLikelihood(noise_constraint=floor, batch_shape=shape)
        gpytorch.models.ExactGP.__init__(self, None, None, likelihood)
        self.mean_module, self.covar_module = ZeroMean(), kernel
        self._last_conditional: dict[object, list[Tensor]] = {}
        self.double()

    def forward(self, times: Tensor) -> MultivariateNormal:
        """The prior over noise-free positions at `times` (..., n, 1), in ticks."""
        times = (times[:, None] if times.ndim == 1 else times).to(self.likelihood.noise)
        return MultivariateNormal(self.mean_module(times), self.covar_module(times))

    def set_train_data(self, inputs: Any = None, targets: Any = None, strict: bool = True) -> None:
        """As in GPyTorch, except that the first data, which replaces none, may have any shape."""
        super().set_train_data(inputs, targets, strict and self.train_inputs is not None)

    @property
    def prior(self) -> "PedestrianGP":
        """The GP behind the forecasts: every crowd model has one, and this model is its own."""
        return self

    @property
    def is_trafts(self) -> bool:
        """Whether this is the paper's model with nothing added, constrained or frozen."""
        if type(self.covar_module) is not TraftKernel or self.covar_module.batch_shape != (2,):
            return False
        free = [
            raw.requires_grad and is_log_scale(constraint) and raw.numel() == 2
            for _, raw, constraint in self.named_parameters_and_constraints()
        ]
        zero_mean = isinstance(self.mean_module, ZeroMean)
        return free == [True] * len(EXPONENTS) and zero_mean and not any(self.named_priors())

    @property
    def log_hyperparameters(self) -> Tensor:
        """The (a, b, c) of a `TraftKernel` and d, the log of the noise's standard deviation.

        Its shape is (*batch_shape, 4). Assign to it to set them.
        """
        columns = [raw.reshape(self.covar_module.batch_shape) for raw in self._traft_parameters()]
        return torch.stack(columns, -1).detach() / columns[0].new_tensor(EXPONENTS)

    @log_hyperparameters.setter
    def log_hyperparameters(self, values: Tensor) -> None:
        raws = self._traft_parameters()
        logs = torch.as_tensor(values, dtype=torch.float64).expand(*raws[1].shape, 4)
        for raw, log, exponent in zip(raws, logs.unbind(-1), EXPONENTS, strict=True):
            raw.detach().copy_(exponent * log.detach().reshape(raw.shape))
        self._clear_cache()

    def _traft_parameters(self) -> list[Tensor]:
        if not isinstance(self.covar_module, TraftKernel):
            raise InputError("Only Traft's kernel has the hyperparameters (a, b, c, d).")
        if not all(is_log_scale(constraint) for _, constraint in self.named_constraints()):
            raise InputError("With constraints of your own, set each parameter by its name.")
        return [*self.covar_module.raw_parameters, self.likelihood.raw_noise]

    def marginal(self, times: Tensor) -> tuple[Tensor, Tensor]:
        """The mean (..., 2, n) and Cholesky factor (..., 2, n, n) of noisy positions at `times`.

        `times` (..., n) are in ticks. A NaN among them is padding: it gets a mean of zero and a row
        and column of the identity, so that it affects nothing else.
        """
        real = ~times.isnan()[..., None, :].expand(*times.shape[:-1], 2, -1)
        ticks = times.double().nan_to_num()[..., None, :, None]
        with _SETTINGS, gpytorch.settings.lazily_evaluate_kernels(False):
            signal = self.covar_module(ticks).to_dense() * (real[..., None] & real[..., None, :])
        covariance = signal + torch.where(real, self.likelihood.noise, 1.0).diag_embed()
        jitter = _JITTER * covariance.diagonal(dim1=-2, dim2=-1).detach()
        cholesky, failed = torch.linalg.cholesky_ex(covariance + jitter.diag_embed())
        if failed.any():
            raise InputError(
                "The GP's covariance is singular at these times: give it more noise, or use a "
                "clock that is nearer to zero."
            )
        # A `ZeroMean` would import SymPy to broadcast its zeros, which slows every start.
        mean = 0.0 if isinstance(self.mean_module, ZeroMean) else self.mean_module(ticks)
        return (mean * real.double()).expand(cholesky.shape[:-1]), cholesky

    def posterior(self, inputs: ModelInputs, ticks: Tensor) -> GaussianMixture:
        """Each agent's positions at `ticks` (agents, horizon), given that agent's past.

        A kernel with the batch shape (components, 2) gives that many components, equally likely.
        """
        grids, grid = _distinct_rows(torch.cat([inputs.times, ticks], -1))
        conditional = self._cached_conditional(grids, inputs.times.shape[-1])
        offset, gain, cholesky = (part.to(inputs.past) for part in conditional)
        if len(grids) > 1:
            offset, gain = offset[grid], gain[grid]
        means = offset + torch.einsum("akdhs,ads->akdh", gain, inputs.past)
        even = torch.zeros_like(means[..., 0, 0]).log_softmax(-1)
        return GaussianMixture(even, means, means.new_ones(()).expand_as(means), cholesky, grid)

    def _cached_conditional(self, grids: Tensor, steps: int) -> list[Tensor]:
        """A live stream asks for the same times at every frame, so the last result is kept."""
        if not torch.is_inference_mode_enabled() or len(grids) != 1:
            return self._conditional(grids, steps)
        state = itertools.chain([grids], self.parameters())
        key = steps, self.covar_module, *(part.detach().cpu().numpy().tobytes() for part in state)
        found = self._last_conditional.get(key) or self._conditional(grids, steps)
        self._last_conditional = {key: found}
        return found

    def _conditional(self, grids: Tensor, steps: int) -> list[Tensor]:
        """How positions y at the first `steps` times of `grids` (grids, n) predict the others.

        The future is `offset + gain @ y + cholesky @ ε`. Each starts with (grids, components, 2).
        """
        mean, cholesky = self.marginal(grids[:, None].to(self.likelihood.raw_noise.device))
        past, cross = cholesky[..., :steps, :steps], cholesky[..., steps:, :steps]
        gain = torch.linalg.solve_triangular(past, cross, upper=False, left=False)
        offset = mean[..., steps:] - (gain @ mean[..., :steps, None])[..., 0]
        return [offset, gain, cholesky[..., steps:, steps:]]

    def forecast(
        self,
        history: ArrayLike,
        dt: Duration = 0.4,
        horizon: int = 12,
        *,
        times: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        goals: ArrayLike | None = None,
        goal_times: ArrayLike | None = None,
        seed: int | None = 0,
    ) -> Forecast:
        """Forecast everyone in `history`, each alone and from their whole past.

        The arguments are those of `MixtureForecaster.forecast`, except for `destinations`.
        Numbers in `times` are the GP's own clock; otherwise now is its time 0.
        """
        query = Query.of(history, dt, horizon, times, groups, goals, goal_times, seed, self.step)
        if (query.times.abs() > MOST_TICKS).any():
            limit = f"{MOST_TICKS * self.step:g} s"
            raise ArgumentError("times", f"must be within {limit} of 0 for a GP: subtract a start.")
        if isinstance(self.mean_module, ZeroMean) and (query.positions.abs() > _FARTHEST).any():
            raise InputError("A GP with a mean of zero cannot forecast in map coordinates.")
        with torch.inference_mode():
            inputs = ModelInputs.in_world(query)
            ticks = inputs.now[:, None] + query.ahead / self.step
            if inputs.any_goal:
                ticks = torch.cat([inputs.arrival[:, None], ticks], -1)
            mixture = self.posterior(inputs, ticks)
            prediction = Prediction(mixture, mixture.mean[:, None], mixture.log_weights[:, :0])
            if inputs.any_goal:
                prediction = with_goals(prediction, inputs)
        return Forecast(prediction, inputs.frame, query.ahead, query.groups, query.seed)

    def settings(self) -> dict[str, Any]:
        parts = self.mean_module, self.covar_module, self.likelihood
        prior = dict(zip(("mean", "kernel", "likelihood"), map(describe, parts), strict=True))
        return super().settings() | {"prior": prior}


def _distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows, with NaN equal to NaN, and each row's index among them."""
    keys = rows.nan_to_num(torch.inf)
    if len(rows) == 0 or (keys == keys[:1]).all():
        return rows[:1], torch.zeros(len(rows), dtype=torch.long, device=rows.device)
    _, first, index = np.unique(keys.cpu().numpy(), True, True, axis=0)
    return rows[first], torch.as_tensor(index, device=rows.device)
