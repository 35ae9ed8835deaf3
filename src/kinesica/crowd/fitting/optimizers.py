"""What maximises the likelihood of the paper's GP, within bounds that keep it from degenerating."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import whole
from kinesica.crowd.fitting.likelihood import Likelihood, Score


class Bounds(NamedTuple):
    """The least and the greatest (a, b, c, d), each (4,)."""

    low: Tensor
    high: Tensor


class Optimizer(ABC):
    """Climbs many independent likelihoods at once."""

    steps: int  # the most

    def __post_init__(self) -> None:
        whole(self.steps, "optimizer.steps")

    @abstractmethod
    def climb(
        self, likelihood: Likelihood, start: Tensor, bounds: Bounds, steps: int | None = None
    ) -> list[Tensor]:
        """The iterates (problems, 4) from `start` to the result. `steps` stops it early."""


@dataclass(frozen=True)
class Scoring(Optimizer):
    """Fisher scoring with Levenberg-Marquardt damping. Each problem drops out as it converges."""

    steps: int = 50
    tolerance: float = 5e-3  # nats still to gain

    @torch.inference_mode()
    def climb(
        self, likelihood: Likelihood, start: Tensor, bounds: Bounds, steps: int | None = None
    ) -> list[Tensor]:
        iterates, score = [start], likelihood.score(start)
        active = torch.arange(len(start), device=start.device)
        damping = torch.full_like(score.value, 0.1)
        for _ in range(steps or self.steps):
            theta = iterates[-1][active]
            trial, promise = self._propose(theta, score, damping, bounds)
            going = promise > self.tolerance
            if not going.any():
                break
            active, trial, damping = active[going], trial[going], damping[going]
            old, new = Score(*(part[going] for part in score)), likelihood[active].score(trial)
            share = (new.value - old.value) / promise[going]
            better = share > 0
            for kept, found in zip(old, new, strict=True):
                kept[better] = found[better]
            score = old
            damping = torch.where(share > 0.25, damping / 4, (damping * 4).clamp(min=0.2))
            iterates.append(iterates[-1].index_put((active[better],), trial[better]))
        return iterates

    def _propose(
        self, theta: Tensor, score: Score, damping: Tensor, bounds: Bounds
    ) -> tuple[Tensor, Tensor]:
        """The damped step's end and the gain it promises. A bound holds whatever presses on it."""
        free = torch.where(score.gradient > 0, theta < bounds.high, theta > bounds.low)
        curvature = score.information * (free[:, :, None] & free[:, None])
        curvature = curvature + (damping[:, None] + 1e-6).expand(-1, 4).diag_embed()
        step = torch.linalg.solve(curvature, score.gradient * free)
        return (theta + step).clamp(*bounds), 0.5 * (step * score.gradient).sum(-1)


@dataclass(frozen=True)
class LBFGS(Optimizer):
    """SciPy's L-BFGS-B, one problem at a time."""

    steps: int = 200

    def climb(
        self, likelihood: Likelihood, start: Tensor, bounds: Bounds, steps: int | None = None
    ) -> list[Tensor]:
        runs = [
            self._climb_one(likelihood[index : index + 1], theta, bounds, steps or self.steps)
            for index, theta in enumerate(start)
        ]
        length = max(map(len, runs))
        padded = np.stack([run + run[-1:] * (length - len(run)) for run in runs], axis=1)
        return list(start.new_tensor(padded))

    def _climb_one(
        self, likelihood: Likelihood, start: Tensor, bounds: Bounds, steps: int
    ) -> list[np.ndarray]:
        from scipy.optimize import minimize

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            score = likelihood.score(start.new_tensor(theta)[None])
            return min(-score.value.item(), 1e30), -score.gradient[0].cpu().numpy()

        iterates = [start.cpu().numpy()]
        box, limit = torch.stack(bounds, 1).tolist(), {"maxiter": steps}
        minimize(loss, iterates[0], jac=True, bounds=box, callback=iterates.append, options=limit)
        return iterates


@dataclass(frozen=True)
class Descent(Optimizer):
    """Any torch optimiser. It moves an offset from the start, so weight decay pulls toward that."""

    make: Callable[..., torch.optim.Optimizer]
    steps: int = 500

    def climb(
        self, likelihood: Likelihood, start: Tensor, bounds: Bounds, steps: int | None = None
    ) -> list[Tensor]:
        offset = torch.zeros_like(start, requires_grad=True)
        optimizer, iterates = self.make([offset]), [start]

        def loss() -> float:
            score = likelihood.score((start + offset.detach()).clamp(*bounds))
            offset.grad = -score.gradient.contiguous() / likelihood.counts.sum(1)[:, None]
            return -(score.value / likelihood.counts.sum(1)).sum().item()

        for _ in range(steps or self.steps):
            optimizer.step(loss)
            offset.data.clamp_(bounds.low - start, bounds.high - start)
            iterates.append(start + offset.detach())
        return iterates
