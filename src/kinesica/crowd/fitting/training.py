"""Fitting the mixture and its network to all tracks at once."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from kinesica.base.errors import InputError, unknown, whole
from kinesica.base.files import atomic_write
from kinesica.base.progress import Log, track
from kinesica.crowd.data.scene import STANDARD_STEP, Scene
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.fitting.augmentation import Augmentation, Dice
from kinesica.crowd.fitting.examples import Batch, Examples
from kinesica.crowd.fitting.losses import losses
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.network import SIGHT, Network
from kinesica.crowd.model.prior import Prior

_ROUNDS = 10  # each ends with a validation and a checkpoint
_VALIDATION_EXAMPLES = 3000
_PRIOR_RATE = 5.0  # the kernels' few logs have further to go than the network's weights


@dataclass(frozen=True)
class MixtureTraining:
    """Stochastic gradient descent on the likelihood of the future given the past.

    Attributes:
        steps: the most updates to make.
        passes: the most times that the average sighting is drawn, which keeps small data quick.
        batch_size: examples in an update.
        balance: 0 draws every sighting equally often, and 1 every scene.
        weights: of each loss in `losses`.
        augmentation: how the examples are varied.
    """

    steps: int
    passes: float
    batch_size: int
    balance: float
    weights: Mapping[str, float]
    augmentation: Augmentation

    def __post_init__(self) -> None:
        whole(self.steps, "strategy.steps")
        whole(self.batch_size, "strategy.batch_size")
        if not self.passes > 0:
            raise InputError(f"strategy.passes must be positive, not {self.passes}.")
        if not all(self.augmentation.tempos):
            raise InputError("strategy.augmentation.tempos cannot hold 0.")

    def fit(
        self,
        model: Forecaster,
        train: Sequence[Scene],
        validation: Sequence[Scene],
        optimizer: Callable[..., Optimizer],
        seed: int = 0,
        checkpoint: Path | None = None,
        log: Log | None = None,
    ) -> Forecaster:
        """Train `model` in place, and keep the running average that does best on `validation`.

        If `checkpoint` exists, training goes on from it to the same result.
        """
        network = _measure(model, train)
        _initialise(model.prior, network, seed)
        tempos = [model.step * tempo for tempo in (1.0, *self.augmentation.tempos)]
        examples = Examples.cut(train, tempos, network, self.balance)
        held_out = Examples.cut(validation, tempos[:1], network, self.balance).draw(
            network.reach,
            Augmentation(told=self.augmentation.told),
            _dice(_VALIDATION_EXAMPLES, network, seed, _ROUNDS),
        )
        drawn = self.passes * sum(map(len, train)) / self.batch_size
        updates = math.ceil(min(self.steps, drawn) / _ROUNDS)
        state = _State(model, optimizer, updates * _ROUNDS)
        if checkpoint is not None and checkpoint.exists():
            state.restore(checkpoint)
        for round_ in track(range(len(state.scores), _ROUNDS), "Training the mixture"):
            dice = _dice(self.batch_size, network, seed, round_)
            for update in range(round_ * updates, (round_ + 1) * updates):
                goal = update % (2 * network.reach)
                batch = examples.draw(goal, self.augmentation, dice)
                loss = self._loss(model, batch, goal)["loss"]
                state.descend(loss, update)
            with torch.no_grad():
                scores = self._loss(state.average, held_out, goal=network.reach)
            state.keep_if_best(float(scores["loss"]))
            if log is not None:
                log("train/loss", loss.item(), update + 1)
                for name, score in scores.items():
                    log(f"validation/{name}", float(score), update + 1)
            if checkpoint is not None:
                state.store(checkpoint)
        model.load_state_dict(state.best)
        return model

    def _loss(self, model: Forecaster, batch: Batch, goal: int) -> dict[str, Tensor]:
        """Every loss and their weighted sum, with the future's step `goal` standing for a goal."""
        reach = batch.future.shape[-1] // 2
        steps = torch.tensor([goal, *range(reach)], device=batch.future.device)
        ticks = (steps + 1.0).expand(len(batch.future), -1)
        parts = losses(model.predict(batch.view, ticks), batch, steps)
        for name in self.weights.keys() - parts.keys():
            raise unknown("strategy.weights", name, parts)
        total = torch.stack([weight * parts[name] for name, weight in self.weights.items()]).sum()
        return {"loss": total, **parts}


class _State:
    """All that changes in training: the model, its optimiser, its running average and the best."""

    def __init__(
        self, model: Forecaster, optimizer: Callable[..., Optimizer], updates: int
    ) -> None:
        self.model, self.updates = model, updates
        self.average = copy.deepcopy(model)
        self.best = copy.deepcopy(model.state_dict())
        self.scores: list[float] = []
        network = [p for name, p in model.named_parameters() if name.startswith("network")]
        self.optimizer = optimizer(
            [{"params": network}, {"params": list(model.prior.parameters()), "weight_decay": 0.0}]
        )
        self.pairs = list(self.average.parameters()), list(model.parameters())

    def descend(self, loss: Tensor, update: int) -> None:
        """One update, at a rate that rises quickly and then falls to zero."""
        progress = (update + 1) / (self.updates + 1)
        rate = self.optimizer.defaults["lr"] * min(progress / 0.03, 1 - progress)
        for group, factor in zip(self.optimizer.param_groups, (1.0, _PRIOR_RATE), strict=True):
            group["lr"] = rate * factor
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.pairs[1], 2.0, foreach=True)
        self.optimizer.step()
        with torch.no_grad():
            for average, current in zip(*self.pairs, strict=True):
                average.lerp_(current, 10 / (update + 10))

    def keep_if_best(self, score: float) -> None:
        if not math.isfinite(score):
            raise InputError("Training diverged: lower optimizer.lr.")
        if score < min(self.scores, default=math.inf):
            self.best = copy.deepcopy(self.average.state_dict())
        self.scores.append(score)

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "average": self.average, "optimizer": self.optimizer}

    def store(self, path: Path) -> None:
        states = {name: part.state_dict() for name, part in self._parts().items()}
        with atomic_write(path) as temporary:
            torch.save({**states, "best": self.best, "scores": self.scores}, temporary)

    def restore(self, path: Path) -> None:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        for name, part in self._parts().items():
            part.load_state_dict(stored[name])
        self.best, self.scores = stored["best"], stored["scores"]


def _measure(model: Forecaster, scenes: Sequence[Scene]) -> Network:
    """Take the clock and the lengths from `scenes`."""
    network = model.network
    if network is None:
        raise InputError("strategy=mixture trains a network, which only model=mixture has.")
    model.step = scenes[0].dt * max(1, round(STANDARD_STEP / scenes[0].dt))
    windows = cut_windows(scenes, model.step, observed=1, horizon=1)
    strides = np.linalg.norm(windows.future - windows.history, axis=-1)
    if not np.nansum(strides) > 0:
        raise InputError(f"{scenes[0].name}: nobody moves in the training tracks.")
    stride = float(np.nanmean(strides))
    here = torch.from_numpy(windows.history[:, 0])
    closest = nearest(here[None], torch.from_numpy(windows.window), 1, SIGHT * stride)[0, :, 0]
    gaps = (here - here[closest]).norm(dim=-1).numpy()
    network.stride.fill_(stride)
    social = network.neighbours and gaps.any()
    network.clearance.fill_(np.quantile(gaps[gaps > 0], 0.01) if social else 0.0)
    return network


def _initialise(prior: Prior, network: Network, seed: int) -> None:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        fresh = Network(**network.settings)
    with torch.no_grad():
        for parameter, start in zip(network.parameters(), fresh.parameters(), strict=True):
            parameter.copy_(start)
    # From smooth walkers seen exactly to erratic ones seen through noise.
    smooth, rough = torch.tensor([2.8, 0.5, 0.0, -4.5]), torch.tensor([2.0, 1.0, 0.0, -1.8])
    shares = torch.linspace(0, 1, network.components)[:, None, None]
    prior.log_hyperparameters = smooth.lerp(rough, shares)


def _dice(size: int, network: Network, seed: int, round_: int) -> Dice:
    """Each round has its own random numbers, so that a resumed run draws the same ones."""
    generator = torch.Generator(network.stride.device)
    return Dice(size, generator.manual_seed(seed * (_ROUNDS + 1) + round_))
