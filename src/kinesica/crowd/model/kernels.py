"""Traft's kernel, and a way to give any kernel a batch shape."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from gpytorch.constraints import Positive
from gpytorch.kernels import Kernel, LinearKernel, MaternKernel, RBFKernel, ScaleKernel
from torch import Tensor, nn

from kinesica.base.arguments import one_of
from kinesica.base.errors import ArgumentError

KERNELS: dict[str, Callable[..., Kernel]] = {
    "matern": partial(MaternKernel, nu=2.5),
    "squared_exponential": RBFKernel,
}

# The logs of lengthscale, outputscale, linear variance and noise are these times (a, b, c, d).
EXPONENTS = (1.0, 2.0, -2.0, 2.0)

log_scale = partial(Positive, transform=torch.exp, inv_transform=torch.log)


def is_log_scale(constraint: object) -> bool:
    """Whether `constraint` is one that `log_scale` makes, so that its raw values are logs."""
    return isinstance(constraint, Positive) and constraint._transform is torch.exp


class _OwnBatchShape(Kernel):
    """GPyTorch broadcasts a kernel's batch shape with its parts', and imports SymPy to do it."""

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size(self._batch_shape)


class _ScaleKernel(_OwnBatchShape, ScaleKernel):
    pass


class TraftKernel(_OwnBatchShape):
    """k(t, u) = e²ᵇ κ(|t - u| / eᵃ) + e⁻²ᶜ (1 + t u): a smooth deviation from a straight walk.

    The two terms are the GPyTorch kernels `stationary` and `linear`, whose raw parameters are logs.

    Args:
        name: κ, either "matern" (with ν = 5/2) or "squared_exponential".
        batch_shape: by default each of the two axes has its own parameters, as in the paper.
    """

    def __init__(self, name: str = "matern", *, batch_shape: Sequence[int] = (2,)) -> None:
        shape = torch.Size(batch_shape)
        super().__init__(batch_shape=shape)
        self.name = one_of(name, "name", KERNELS)
        base = KERNELS[name](batch_shape=shape, lengthscale_constraint=log_scale())
        self.stationary = _ScaleKernel(base, batch_shape=shape, outputscale_constraint=log_scale())
        self.linear = LinearKernel(batch_shape=shape, variance_constraint=log_scale())

    @property
    def raw_parameters(self) -> list[Tensor]:
        """The logs of the lengthscale, the outputscale and the linear term's variance."""
        scaled, linear = self.stationary, self.linear
        return [scaled.base_kernel.raw_lengthscale, scaled.raw_outputscale, linear.raw_variance]

    def linear_term(self, x1: Tensor, x2: Tensor, diag: bool = False) -> Any:
        """e⁻²ᶜ (1 + t u), as a linear operator of rank two."""
        first, second = (nn.functional.pad(x, (1, 0), value=1.0) for x in (x1, x2))
        return self.linear.forward(first, second, diag=diag)

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        stationary = self.stationary.forward(x1, x2, diag=diag)
        return stationary + self.linear_term(x1, x2, diag).to_dense()


class KernelCopies(_OwnBatchShape):
    """A batch of independent copies of a kernel, which need not support batches itself.

    Args:
        kernel: a kernel without a batch shape. Every copy starts from its values.
        batch_shape: by default one copy for each of the two axes.
    """

    def __init__(self, kernel: Kernel, batch_shape: Sequence[int] = (2,)) -> None:
        super().__init__(batch_shape=torch.Size(batch_shape))
        if not isinstance(kernel, Kernel) or kernel.batch_shape:
            raise ArgumentError("kernel", "must be a GPyTorch kernel without a batch shape.")
        self.kernels = nn.ModuleList(copy.deepcopy(kernel) for _ in range(math.prod(batch_shape)))

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        batch = torch.broadcast_shapes(x1.shape[:-2], x2.shape[:-2], self.batch_shape)
        own = len(batch) - len(self.batch_shape)  # the first axis that runs over the copies
        inputs = (x.expand(*batch, -1, -1).flatten(own, -3).unbind(own) for x in (x1, x2))
        values = [
            kernel(first, second, diag=diag, **params).to_dense()
            for kernel, first, second in zip(self.kernels, *inputs, strict=True)
        ]
        return torch.stack(values, own).unflatten(own, self.batch_shape)


def as_kernel(kernel: object) -> Kernel:
    """`kernel` itself, or Traft's kernel if it is a name in `KERNELS`."""
    if isinstance(kernel, str) and kernel in KERNELS:
        return TraftKernel(kernel)
    if not isinstance(kernel, Kernel):
        names = ", ".join(KERNELS)
        raise ArgumentError("kernel", f"must be {names} or a GPyTorch kernel, not {kernel!r}.")
    for part in kernel, *kernel.sub_kernels():
        elsewhere = part.active_dims is not None and part.active_dims.any()
        if elsewhere or (part.ard_num_dims or 1) > 1:
            raise ArgumentError("kernel", "has one input, time: drop ard_num_dims and active_dims.")
    return kernel
