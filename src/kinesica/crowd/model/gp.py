"""The Gaussian process over a pedestrian's path: one independent process for each axis."""

import copy
import math
import threading
from functools import lru_cache, partial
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
from kinesica.base.threads import single_threaded
from kinesica.crowd.model.architecture import describe
from kinesica.crowd.model.conversion import Duration
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.goals import with_goals
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.kernels import EXPONENTS, TraftKernel, as_kernel, is_log_scale, log_scale
from kinesica.crowd.model.mixture import GaussianMixture, LaterColumns, Prediction
from kinesica.crowd.model.parts import divided, in_parts, require_memory
from kinesica.crowd.model.query import MOST_TICKS, Query
from kinesica.crowd.model.snapshot import Snapshot
from kinesica.crowd.model.trainable import TrainableForecaster

_FARTHEST = 1e5  # metres or pixels from the origin; no site or image is this large
_JITTER = 1e-14  # of the variance: where a time repeats, rounding can make a matrix indefinite
_MOST_KEPT = 2**24  # entries of Cholesky factors; more are made again when paths are drawn
_FIRST_COLUMNS = 2  # of a factor are always kept, to condition on a goal and on a destination
_COPIES = 8  # of its matrix that a kernel holds at once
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
        self._last_conditional: tuple[Snapshot, tuple, list[Tensor]] | None = None
        self.double()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_last_conditional": None}  # a copy makes its own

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

    def marginal(self, times: Tensor, columns: int | None = None) -> tuple[Tensor, Tensor]:
        """The mean (..., 2, n) and Cholesky factor (..., 2, n, n) of noisy positions at `times`.

        `times` (..., n) are in ticks. A NaN among them is padding: it gets a mean of zero and a row
        and column of the identity, so that it affects nothing else. With `columns`, only that many
        of the factor's first columns are made.
        """
        real = ~times.isnan()[..., None, :].expand(*times.shape[:-1], 2, -1)
        ticks, first = times.double().nan_to_num()[..., None, :, None], slice(columns)

        def signal(rows: Tensor) -> Tensor:
            values = self._kernel(ticks[..., rows, :], ticks[..., first, :])
            return (values * (real[..., rows, None] & real[..., None, first])).movedim(-2, 0)

        size = _COPIES * self._components * real[..., first].numel()
        rows = torch.arange(times.shape[-1], device=times.device)
        covariance = in_parts(signal, size, rows).movedim(0, -2)
        variance = covariance.diagonal(dim1=-2, dim2=-1)
        variance += torch.where(real[..., first], self.likelihood.noise, 1.0)
        variance += _JITTER * variance.detach()
        cholesky, failed = torch.linalg.cholesky_ex(covariance[..., first, :])
        if failed.any():
            raise InputError(
                "The GP's covariance is singular at these times: give it more noise, or use a "
                "clock that is nearer to zero."
            )
        if columns is not None and columns < len(rows):
            below = covariance[..., columns:, :]
            below = torch.linalg.solve_triangular(cholesky.mT, below, upper=True, left=False)
            cholesky = torch.cat([cholesky, below], -2)
        # A `ZeroMean` would import SymPy to broadcast its zeros, which slows every start.
        mean = 0.0 if isinstance(self.mean_module, ZeroMean) else self.mean_module(ticks)
        return (mean * real.double()).expand(cholesky.shape[:-1]), cholesky

    def _kernel(self, *ticks: Tensor, diag: bool = False) -> Tensor:
        with _SETTINGS, gpytorch.settings.lazily_evaluate_kernels(False):
            return self.covar_module(*ticks, diag=diag).to_dense()

    @property
    def _components(self) -> int:
        return math.prod(self.covar_module.batch_shape[:-1])

    def posterior(self, inputs: ModelInputs, ticks: Tensor) -> GaussianMixture:
        """Each agent's positions at `ticks` (agents, horizon), given that agent's past.

        A kernel with the batch shape (components, 2) gives that many components, equally likely.
        """
        (agents, horizon), steps, components = ticks.shape, inputs.times.shape[1], self._components
        shape = agents, components, 2, horizon
        require_memory(4 * 8 * math.prod(shape))  # for a forecast's curves
        grids, grid = _distinct_rows(inputs.times, ticks)
        whole = grids.shape[0] * components * 2 * horizon**2 <= _MOST_KEPT
        columns = steps + (horizon if whole else min(horizon, _FIRST_COLUMNS))
        means, cholesky, *rest = self._condition(inputs.past, grids, grid, columns)
        means = means.view(shape)
        later = None
        if rest:  # a copy of the GP makes them, so that more training changes no forecast
            make = partial(_later_columns, copy.deepcopy(self), grids, steps, columns)
            later = LaterColumns(rest[0], make)
        even, ones = _equal_components(shape, means.dtype, means.device)
        return GaussianMixture(even, means, ones, cholesky, grid, later)

    def _condition(self, past: Tensor, grids: Tensor, grid: Tensor, columns: int) -> list[Tensor]:
        """Each agent's flattened means, and then each grid's spread as `_conditional` gives it."""
        seen, steps = past.flatten(1), past.shape[-1]
        if grids.shape[0] == 1:
            offset, gain, *spread = self._shared_conditional(grids, steps, columns, past)
            return [torch.addmm(offset, seen, gain), *spread]
        means = past.new_empty(len(past), self._components * 2 * (grids.shape[1] - steps))

        def condition(times: Tensor, some: Tensor) -> tuple[Tensor, ...]:
            conditional = self._conditional(times, steps, columns)
            offset, gain, *spread = (part.to(past) for part in conditional)
            members = torch.isin(grid, some).nonzero()[:, 0]
            for (rows,) in divided(math.prod(gain.shape[1:]), members):
                own = torch.searchsorted(some, grid[rows])
                means[rows] = offset[own] + (gain[own] @ seen[rows, :, None])[..., 0]
            return tuple(spread)

        every = torch.arange(len(grids), device=grid.device)
        return [means, *in_parts(condition, self._size(grids, columns), grids, every)]

    def _size(self, grids: Tensor, columns: int) -> int:
        """The values that `_conditional` holds at once for each grid, its kernel's aside."""
        return 4 * self._components * 2 * grids.shape[1] * columns

    def _shared_conditional(
        self, grids: Tensor, steps: int, columns: int, like: Tensor
    ) -> list[Tensor]:
        """`_conditional` of one grid, with the gain as a right-hand factor, in the type of `like`.

        A live stream asks for the same times at every frame, so the last result is kept.
        """
        key = steps, columns, grids.numpy().tobytes(), like.dtype, like.device
        keep, last = torch.is_inference_mode_enabled(), self._last_conditional
        if keep and last is not None and last[1] == key and last[0].is_current():
            return last[2]
        snapshot = Snapshot(self) if keep else None
        offset, gain, *spread = (x.to(like) for x in self._conditional(grids, steps, columns))
        conditional = [offset, gain[0].T.contiguous(), *spread]
        if snapshot is not None:
            self._last_conditional = snapshot, key, conditional
        return conditional

    def _conditional(self, grids: Tensor, steps: int, columns: int) -> list[Tensor]:
        """How positions y at the first `steps` times of `grids` (grids, n) predict the others.

        The future's mean is `offset + gain @ y`, with its components, axes and steps flattened, as
        are y's axes and steps. Its spread is `cholesky` (grids, components, 2, horizon, rank). If
        `columns` of the joint factor are not all of it, the variance in the others follows.
        """
        require_memory(8 * self._size(grids, columns))
        times = grids[:, None].to(self.likelihood.raw_noise.device)
        mean, cholesky = self.marginal(times, columns)
        past, cross = cholesky[..., :steps, :steps], cholesky[..., steps:, :steps]
        gain = torch.linalg.solve_triangular(past, cross, upper=False, left=False)
        offset = mean[..., steps:] - (gain @ mean[..., :steps, None])[..., 0]
        gain = gain[..., None, :] * torch.eye(2).to(gain)[:, None, :, None]  # axes are independent
        gain = gain.flatten(-2).flatten(1, -2)
        conditional = [offset.flatten(1), gain, cholesky[..., steps:, steps:]]
        if columns < grids.shape[1]:
            ahead = times[..., None, steps:]
            variance = self._kernel(ahead.nan_to_num()[..., None], diag=True)
            variance = torch.where(ahead.isnan(), 1.0, variance + self.likelihood.noise)
            conditional.append((variance - cholesky[..., steps:, :].square().sum(-1)).clamp_min(0))
        return conditional

    @single_threaded()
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


@torch.inference_mode()
def _later_columns(gp: PedestrianGP, grids: Tensor, steps: int, kept: int, some: Tensor) -> Tensor:
    """The columns of the posterior's factor, for `some` of `grids`, after the `kept` joint ones."""
    asked = grids[some], steps, grids.shape[1]
    _, _, cholesky = (
        gp._shared_conditional(*asked, grids) if len(some) == 1 else gp._conditional(*asked)
    )
    return cholesky[..., kept - steps :].cpu()


@lru_cache(maxsize=8)
@torch.inference_mode(False)  # so that training can use them too
def _equal_components(shape: tuple, dtype: torch.dtype, device: torch.device) -> list[Tensor]:
    """The log weights and the scales of a mixture whose means have this `shape`."""
    one = torch.ones((), dtype=dtype, device=device)
    return [(-math.log(shape[1]) * one).expand(shape[:2]), one.expand(shape)]


def _distinct_rows(*columns: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows of `columns` side by side, with NaN equal to NaN, and each row's index.

    The rows are on the CPU, and the index is on the device of `columns`.
    """
    rows = np.concatenate([part.numpy(force=True) for part in columns], -1)
    keys = np.fmin(rows, np.inf)
    distinct, index = rows[:1], np.zeros(len(rows), int)
    if np.count_nonzero(keys != keys[:1]):
        _, first, index = np.unique(keys, True, True, axis=0)
        distinct = rows[first]
    return torch.from_numpy(distinct), torch.from_numpy(index).to(columns[0].device)
