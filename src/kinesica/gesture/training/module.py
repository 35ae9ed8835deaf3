"""The LightningModule: the bottom layer, then the top, then both through rollouts."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from kinesica.base.errors import InputError
from kinesica.gesture.model.generator import Generator, State
from kinesica.gesture.model.rbm import Machine, contrastive_divergence, reconstruction_error
from kinesica.gesture.training.crops import Crops
from kinesica.gesture.training.likeness import Movement, twice, unlikeness
from kinesica.gesture.training.recipe import STAGES, Recipe, Stage

MakeOptimizer = Callable[[Iterable[nn.Parameter]], Optimizer]
Log = Callable[[str, float, int], None]
"""Takes a tag, a value and the epoch."""

GRADIENT_LIMIT = 1.0  # a rollout now and then has a gradient that would undo the training


class GestureTraining(pl.LightningModule):
    """Trains `generator` in place, and leaves it with the rollout epoch that validated best.

    `sample` is a fixed batch of training crops. `validation` is held out, and may be None.
    """

    def __init__(
        self,
        generator: Generator,
        recipe: Recipe,
        optimizer: MakeOptimizer,
        sample: Crops,
        validation: Crops | None,
        seed: int,
        log: Log,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.generator = generator
        self.recipe = recipe
        self.make_optimizer = optimizer
        self.sample = sample
        self.validation = validation
        self.seed = seed
        self.record = log
        self.best: dict[str, Any] = {"loss": math.inf, "weights": None}

    def configure_optimizers(self) -> list[Optimizer]:
        optimizers = [self.make_optimizer(self._learner(stage).parameters()) for stage in STAGES]
        self.rate = optimizers[0].param_groups[0]["lr"]
        return optimizers

    def on_train_epoch_start(self) -> None:
        # Nothing random outlives an epoch, so a resumed run repeats an unbroken one exactly.
        entropy = [self.seed, self.current_epoch, self.global_rank]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        self.random = torch.Generator().manual_seed(seed)
        self.stage = self.recipe.stage(self.current_epoch)
        self.totals: dict[str, Tensor] = {}
        with torch.no_grad():
            if self.current_epoch == self.recipe.span("top").start:
                network, space = self.generator.network, self.generator.space
                poses = space.encode(self.sample.rotations.to(self.device))
                network.top.centre_on(network.encode(poses).flatten(0, 1))
            if self.stage == "rollout":
                self.chains = self._warm_chains(self.sample, self.recipe.rollouts, seed)

    def training_step(self, crops: Crops, batch: int) -> None:
        if self.stage == "rollout":
            # The chains run on from batch to batch, so it is the long-run motion that is trained.
            curves = self._unlikeness(crops, self.chains)
            loss = curves["loss"] = torch.stack(list(curves.values())).sum()
        else:
            machine, data = self._machine(crops)
            loss = contrastive_divergence(machine, data, self.recipe.sweeps, self.random)
            with torch.no_grad():
                curves = {"reconstruction": reconstruction_error(machine, data)}
        self._descend(loss, batch)
        for name, value in curves.items():
            self.totals[name] = self.totals.get(name, 0) + value.detach()

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        curves = {name: float(total) / self.recipe.batches for name, total in self.totals.items()}
        if not all(map(math.isfinite, curves.values())):
            raise InputError(f"Training diverged in its {self.stage} stage: lower optimizer.lr.")
        if self.validation is not None:
            curves["validation"] = self._validate(
                Crops(*(t.to(self.device) for t in self.validation))
            )
        if self.trainer.is_global_zero:
            for name, value in curves.items():
                self.record(f"{self.stage}/{name}", value, self.current_epoch)
        if self.current_epoch == self.recipe.epochs - 1 and self.best["weights"] is not None:
            self.generator.load_state_dict(self.best["weights"])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["best"] = self.best

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.best = checkpoint["best"]

    def _learner(self, stage: Stage) -> nn.Module:
        network = self.generator.network
        return {"bottom": network.bottom, "top": network.top, "rollout": network}[stage]

    def _machine(self, crops: Crops) -> tuple[Machine, Tensor]:
        """The layer in training, given each crop's past, and the last frame that it must model."""
        network, order = self.generator.network, self.generator.architecture.order
        poses = self.generator.space.encode(crops.rotations[:, -2 * order - 1 :])
        if self.stage == "bottom":
            return network.bottom.given(poses[:, -order - 1 : -1]), poses[:, -1]
        codes = network.encode(poses).detach()
        gates = network.top.gates(crops.context[:, -1].flatten(1))
        return network.top.given(codes[:, :-1], gates), codes[:, -1]

    def _warm_chains(self, crops: Crops, rows: int, seed: int) -> State:
        """Rollouts that have already left the resting pose."""
        chains = self.generator.start(rows, seed)
        context = crops.context[torch.arange(rows) % len(crops.context)]
        self.generator.advance(context.to(self.device), chains)
        return chains

    def _unlikeness(self, crops: Crops, chains: State) -> dict[str, Tensor]:
        generator = self.generator
        made = Movement.of(generator, generator.advance(twice(crops.context), chains))
        human = Movement.of(generator, generator.space.encode(crops.rotations))
        return unlikeness(made, human, crops.context)

    def _descend(self, loss: Tensor, batch: int) -> None:
        """One step, at a rate that falls to zero along a cosine in each stage."""
        optimizer = self.optimizers()[STAGES.index(self.stage)]  # type: ignore[index]
        span = self.recipe.span(self.stage)
        done = (self.current_epoch - span.start + batch / self.recipe.batches) / len(span)
        optimizer.param_groups[0]["lr"] = self.rate * (1 + math.cos(math.pi * done)) / 2
        optimizer.zero_grad()
        self.manual_backward(loss)
        if self.stage == "rollout":
            nn.utils.clip_grad_norm_(self.generator.network.parameters(), GRADIENT_LIMIT)
        optimizer.step()

    def _validate(self, crops: Crops) -> float:
        if self.stage != "rollout":
            return float(reconstruction_error(*self._machine(crops)))
        chains = self._warm_chains(crops, len(crops.context), self.seed)
        loss = float(sum(self._unlikeness(crops, chains).values()))
        if loss < self.best["loss"]:
            weights = {name: t.clone() for name, t in self.generator.state_dict().items()}
            self.best = {"loss": loss, "weights": weights}
        return loss
