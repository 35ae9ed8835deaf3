"""SOAP (Vyas et al. 2024): AdamW along the principal axes of each weight matrix's gradients."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError

_EPSILON = 1e-8  # as in AdamW
_REFRESH = 20  # steps after which the axes are found anew


class SOAP(torch.optim.Optimizer):
    """AdamW on Uᵀ G V for a matrix's gradient G, with U and V the eigenvectors of G Gᵀ and Gᵀ G.

    Along those axes a layer's weights hardly depend on each other, so it needs fewer steps.
    Parameters that are no matrices get plain AdamW.

    Args:
        params: the parameters, or groups of them.
        lr: the learning rate.
        betas: the decay rates of the mean gradient, and of its squares and products.
        weight_decay: as in AdamW.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 0.012,
        betas: Sequence[float] = (0.95, 0.99),
        weight_decay: float = 0.05,
    ) -> None:
        if not isinstance(betas, Sequence) or len(betas) != 2:
            raise ArgumentError("betas", f"must be two numbers, not {betas!r}.")
        defaults = {
            "lr": real_number(lr, "lr", least=0),
            "betas": [real_number(beta, "betas", least=0, below=1) for beta in betas],
            "weight_decay": real_number(weight_decay, "weight_decay", least=0),
        }
        super().__init__(params, defaults)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        direction = self._direction(parameter.grad, self.state[parameter], group)
                        parameter.mul_(1 - group["lr"] * group["weight_decay"])
                        parameter.sub_(direction, alpha=group["lr"])
        return loss

    def _direction(self, gradient: Tensor, state: dict, group: dict) -> Tensor:
        """Adam's step. Its `mean` and `square` of the gradients are kept along the axes."""
        first, second = group["betas"]
        if not state:
            state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        state["step"] = step = state["step"] + 1
        if gradient.ndim == 2:
            # At first the axes change quickly, so they are also found at each power of two.
            due = step.bit_count() == 1 if step < _REFRESH else step % _REFRESH == 0
            _follow_axes(gradient, state, second, due)
            gradient = state["left"].T @ gradient @ state["right"]
        mean = state["mean"].lerp_(gradient, 1 - first)
        square = state["square"].lerp_(gradient.square(), 1 - second)
        scale = (square / (1 - second**step)).sqrt_().add_(_EPSILON).mul_(1 - first**step)
        return _turned_back(mean / scale, state)


def _follow_axes(gradient: Tensor, state: dict, decay: float, refresh: bool) -> None:
    """Add `gradient` to the running products, and with `refresh` take their eigenvectors."""
    for name, rows in ("rows", gradient), ("columns", gradient.T):
        if name not in state:
            state[name] = rows.new_zeros(len(rows), len(rows))
        state[name].addmm_(rows, rows.T, beta=decay, alpha=1 - decay)
    if refresh:
        # The axes come in the order of their eigenvalues, so `square` still fits them.
        mean = _turned_back(state["mean"], state)
        left, right = (_eigenvectors(state[name]) for name in ("rows", "columns"))
        state.update(left=left, right=right, mean=left.T @ mean @ right)


def _eigenvectors(products: Tensor) -> Tensor:
    # In single precision the search can fail. An overflow is the trainer's to report.
    return torch.linalg.eigh(products.double().nan_to_num(0, 0, 0))[1].to(products)


def _turned_back(values: Tensor, state: dict) -> Tensor:
    """`values` along the axes, if there are any, as values of the parameter's own entries."""
    return state["left"] @ values @ state["right"].T if "left" in state else values
