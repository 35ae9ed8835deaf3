"""The optimizers that maximise a GP's likelihood over its hyperparameters θ, within bounds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from kinesica.base.arguments import real_number, whole_number

# Levenberg-Marquardt's damping, in nats for each squared unit of θ.
_FIRST_DAMPING, _DAMPING_AFTER_FAILURE, _LEAST_DAMPING = 0.1, 0.2, 1e-6
_DAMPING_FACTOR = 4  # by which it falls after a good step, and rises after a poor one
_GOOD_SHARE = 0.25  # of the predicted gain, which a good step achieves


class Bounds(NamedTuple):
    """Where an optimizer may go."""

    low: Tensor  # (size,)
    high: Tensor  # (size,)
    radius: float = math.inf  # the most that a coordinate may move in one step

    def clamp(self, theta: Tensor) -> Tensor:
        return theta.clamp(self.low, self.high)


class Score(NamedTuple):
    """Log likelihoods and their derivatives with respect to θ."""

    value: Tensor  # (problems,) -inf where the covariance cannot be factorised
    gradient: Tensor  # (problems, size)
    information: Tensor  # (problems, size, size) an estimate of Fisher's


class Likelihood(Protocol):
    """Independent problems, each the log likelihood of some tracks as a function of its own θ."""

    @property
    def points(self) -> Tensor:
        """How many numbers (problems,) each problem has to explain."""

    def __getitem__(self, problems: Tensor) -> Self:
        """The problems with these indices."""

    def slope(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """The values and gradients at `theta` (problems, size)."""

    def score(self, theta: Tensor) -> Score:
        """The same, with the information."""


@dataclass(frozen=True)
class Optimizer(ABC):
    """Maximises many independent likelihoods at once, in at most `steps` steps."""

    steps: int

    def __post_init__(self) -> None:
        whole_number(self.steps, "steps")

    @abstractmethod
    def maximize(self, likelihood: Likelihood, start: Tensor, bounds: Bounds) -> list[Tensor]:
        """The iterates (problems, size) from `start` to the result."""


@dataclass(frozen=True)
class Scoring(Optimizer):
    """Fisher scoring with Levenberg-Marquardt damping. Each problem drops out as it converges.

    Args:
        steps: the most steps.
        tolerance: a problem has converged once a step is predicted to gain fewer nats than this.
    """

    steps: int = 50
    tolerance: float = 5e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        real_number(self.tolerance, "tolerance", least=0)

    @torch.inference_mode()
    def maximize(self, likelihood: Likelihood, start: Tensor, bounds: Bounds) -> list[Tensor]:
        iterates, score = [start], likelihood.score(start)
        active = torch.arange(len(start), device=start.device)
        damping = torch.full_like(score.value, _FIRST_DAMPING)
        for _ in range(self.steps):
            theta = iterates[-1][active]
            trial, gain = scoring_step(theta, score, damping, bounds)
            going = gain > self.tolerance
            if not going.any():
                break
            active, trial, damping = active[going], trial[going], damping[going]
            old, new = Score(*(part[going] for part in score)), likelihood[active].score(trial)
            share = (new.value - old.value) / gain[going]
            better = share > 0
            for kept, found in zip(old, new, strict=True):
                kept[better] = found[better]
            score = old
            raised = (damping * _DAMPING_FACTOR).clamp(min=_DAMPING_AFTER_FAILURE)
            damping = torch.where(share > _GOOD_SHARE, damping / _DAMPING_FACTOR, raised)
            iterates.append(iterates[-1].index_put((active[better],), trial[better]))
        return iterates


def scoring_step(
    theta: Tensor, score: Score, damping: Tensor, bounds: Bounds
) -> tuple[Tensor, Tensor]:
    """Where a damped step ends, and its predicted gain. What presses on a bound is held there."""
    free = torch.where(score.gradient > 0, theta < bounds.high, theta > bounds.low)
    information = score.information * (free[:, :, None] & free[:, None])
    while True:
        curvature = information + (damping[:, None] + _LEAST_DAMPING).expand_as(theta).diag_embed()
        step = torch.linalg.solve_ex(curvature, score.gradient * free).result
        too_long = step.abs().amax(-1) > bounds.radius
        if not too_long.any():
            return bounds.clamp(theta + step), 0.5 * (step * score.gradient).sum(-1)
        damping = torch.where(too_long, (damping + _LEAST_DAMPING) * _DAMPING_FACTOR, damping)


@dataclass(frozen=True)
class LBFGS(Optimizer):
    """SciPy's L-BFGS-B, one problem at a time.

    Args:
        steps: the most iterations.
    """

    steps: int = 200

    def maximize(self, likelihood: Likelihood, start: Tensor, bounds: Bounds) -> list[Tensor]:
        runs = [
            self._run(likelihood[index], theta, bounds)
            for index, theta in zip(torch.arange(len(start))[:, None], start, strict=True)
        ]
        length = max(map(len, runs))
        padded = np.stack([run + run[-1:] * (length - len(run)) for run in runs], axis=1)
        return list(start.new_tensor(padded))

    def _run(self, likelihood: Likelihood, start: Tensor, bounds: Bounds) -> list[np.ndarray]:
        from scipy.optimize import minimize

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = likelihood.slope(start.new_tensor(theta)[None])
            return min(-value.item(), 1e30), -gradient[0].cpu().numpy()  # SciPy cannot take inf

        iterates, (low, high) = [start.cpu().numpy()], (end.cpu().numpy() for end in bounds[:2])
        # The search keeps within the radius of its start, and starts again if it ends at that edge.
        while len(iterates) <= self.steps:
            centre, limit = iterates[-1], {"maxiter": self.steps + 1 - len(iterates)}
            box = np.clip([centre - bounds.radius, centre + bounds.radius], low, high).T
            minimize(loss, centre, jac=True, bounds=box, callback=iterates.append, options=limit)
            if not np.isclose(abs(iterates[-1] - centre), bounds.radius).any():
                break
        return iterates


@dataclass(frozen=True)
class Descent(Optimizer):
    """Any torch optimiser. It moves an offset from the start, so weight decay pulls toward that.

    Args:
        steps: the number of steps.
        make: gives the optimiser for a list of parameters.
    """

    steps: int = 500
    make: Callable[..., torch.optim.Optimizer] = field(kw_only=True)

    def maximize(self, likelihood: Likelihood, start: Tensor, bounds: Bounds) -> list[Tensor]:
        offset = torch.zeros_like(start, requires_grad=True)
        optimizer, iterates, points = self.make([offset]), [start], likelihood.points

        def loss() -> float:
            value, gradient = likelihood.slope(bounds.clamp(start + offset.detach()))
            offset.grad = -gradient.contiguous() / points[:, None]
            return -(value / points).sum().item()

        for _ in range(self.steps):
            optimizer.step(loss)
            offset.data.clamp_(bounds.low - start, bounds.high - start)
            iterates.append(start + offset.detach())
        return iterates
