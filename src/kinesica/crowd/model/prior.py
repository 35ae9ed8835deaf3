"""The Gaussian process prior over a walker's path: one independent process for each axis."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import gpytorch
import torch
from gpytorch.constraints import Positive
from gpytorch.kernels import Kernel, LinearKernel, MaternKernel, RBFKernel, ScaleKernel
from gpytorch.likelihoods.noise_models import HomoskedasticNoise
from torch import Tensor

from kinesica.base.errors import InputError

KERNELS: dict[str, Callable[..., Kernel]] = {
    "matern": partial(MaternKernel, nu=2.5),
    "squared_exponential": RBFKernel,
}

# The logs of lengthscale, outputscale, slope variance and noise, over (a, b, c, d).
_POWERS = (1.0, 2.0, -2.0, 2.0)


class _ScaleKernel(ScaleKernel):
    """GPyTorch's own broadcasts its batch shape, which imports SymPy and slows every start."""

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size(self._batch_shape)


class Prior(gpytorch.Module):
    """A batch of zero-mean priors, k(t, u) = e²ᵇ κ(|t - u| / eᵃ) + e⁻²ᶜ (1 + t u) + e²ᵈ δ.

    `kernel` names κ in `KERNELS`. The leading axes of every argument broadcast with
    `batch_shape`, and a time of NaN is padding.
    """

    def __init__(self, kernel: str = "matern", batch_shape: Sequence[int] = ()) -> None:
        super().__init__()
        if kernel not in KERNELS:
            raise InputError(f"There is no kernel {kernel!r}: choose {' or '.join(KERNELS)}.")
        self.kernel = kernel
        self.batch_shape = torch.Size(batch_shape)
        shape = torch.Size([*batch_shape, 2])
        on_logs = partial(Positive, transform=torch.exp, inv_transform=torch.log)
        curve = KERNELS[kernel](batch_shape=shape, lengthscale_constraint=on_logs())
        self.curve = _ScaleKernel(curve, batch_shape=shape, outputscale_constraint=on_logs())
        self.line = LinearKernel(batch_shape=shape, variance_constraint=on_logs())
        self.jitter = HomoskedasticNoise(batch_shape=shape, noise_constraint=on_logs())
        self.double()

    def _raw_parameters(self) -> list[Tensor]:
        return [
            self.curve.base_kernel.raw_lengthscale,
            self.curve.raw_outputscale,
            self.line.raw_variance,
            self.jitter.raw_noise,
        ]

    @property
    def log_hyperparameters(self) -> Tensor:
        """(a, b, c, d) as (*batch_shape, 2 axes, 4). Assign to it to set them."""
        columns = [raw.reshape(*self.batch_shape, 2) for raw in self._raw_parameters()]
        return torch.stack(columns, -1).detach() / columns[0].new_tensor(_POWERS)

    @log_hyperparameters.setter
    def log_hyperparameters(self, values: Tensor) -> None:
        values = torch.as_tensor(values, dtype=torch.float64).expand(*self.batch_shape, 2, 4)
        with torch.no_grad():
            for raw, power, column in zip(
                self._raw_parameters(), _POWERS, values.unbind(-1), strict=True
            ):
                raw.copy_(power * column.reshape(raw.shape))

    def covariance(self, times: Tensor) -> Tensor:
        """The covariance (..., 2, n, n), noise included, of positions at `times` (..., n).

        Padding gets a row and column of the identity, so it touches nothing else.
        """
        real = ~times.isnan()[..., None, :]
        clock = times.double().nan_to_num()[..., None, :, None]
        affine = torch.cat([torch.ones_like(clock), clock], -1)
        signal = self.curve.forward(clock, clock) + self.line.forward(affine, affine).to_dense()
        signal = signal * (real[..., :, None] & real[..., None, :])
        return signal + torch.where(real, self.jitter.noise, 1.0).diag_embed()

    def root(self, times: Tensor) -> Tensor:
        """The covariance's lower Cholesky factor (..., 2, n, n)."""
        covariance = self.covariance(times)
        # Where a time repeats and the noise is tiny, rounding alone can make the matrix indefinite.
        margin = 1e-14 * covariance.diagonal(dim1=-2, dim2=-1).detach()
        return torch.linalg.cholesky(covariance + margin.diag_embed())

    def log_likelihood(self, times: Tensor, positions: Tensor) -> Tensor:
        """The log density (..., 2) of each axis of `positions` (..., n, 2) at `times` (..., n)."""
        real = ~times.isnan()[..., None, :]
        values = torch.where(real, positions.double().mT, 0.0)
        return (stepwise_log_density(self.root(times), values) * real).sum(-1)

    def condition(self, times: Tensor, seen: int) -> tuple[Tensor, Tensor]:
        """How positions at the first `seen` of `times` (..., n) predict those at the others.

        Given values y at the former, the latter are `gain @ y + root @ ε` with ε standard normal.
        Returns the gain (..., 2, n - seen, seen) and the root (..., 2, n - seen, n - seen).
        """
        root = self.root(times)
        past, link = root[..., :seen, :seen], root[..., seen:, :seen]
        gain = torch.linalg.solve_triangular(past, link, upper=False, left=False)
        return gain, root[..., seen:, seen:]


def stepwise_log_density(root: Tensor, values: Tensor) -> Tensor:
    """log p(yᵢ | y₁ … yᵢ₋₁) (..., n) for `values` y (..., n) drawn from N(0, root rootᵀ)."""
    white = torch.linalg.solve_triangular(root, values[..., None], upper=False)[..., 0]
    return normal_log_density(white, root.diagonal(dim1=-2, dim2=-1))


def normal_log_density(white: Tensor, deviation: Tensor) -> Tensor:
    """The log density of a normal with this standard deviation, `white` deviations off its mean."""
    return -0.5 * (white.square() + math.log(2 * math.pi)) - deviation.log()
