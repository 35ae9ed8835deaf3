"""The LightningModule: the bottom layer, then the top, then both through rollouts."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.optim.lr_scheduler import CosineAnnealingLR

from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import HFCRBM, HFCRBMRollout
from kinesica.gesture.model.kinds import row_rngs
from kinesica.gesture.model.rbm import RBM, contrastive_divergence, reconstruction_error
from kinesica.gesture.training.crops import CropData, Crops
from kinesica.gesture.training.recipe import PHASES, Phase
from kinesica.gesture.training.rollout_loss import rollout_loss, with_repeats
from kinesica.training.optimizers import OptimizerFactory, make_optimizer

ADAM = partial(torch.optim.Adam, lr=0.007, fused=True)
MAX_GRADIENT_NORM = 1.0  # a rollout now and then has a gradient that would undo the training


class GestureModule(pl.LightningModule):
    """Trains a generator in place, in `data.recipe.epochs` epochs.

    Each phase has an optimizer of its own, whose learning rate falls to zero along a cosine.

    Args:
        generator: One that holds an HFCRBM. It takes its pose space and any phrases from `data`
            at once.
        data: The crops, which the trainer must be given too.
        optimizer: Makes each phase's optimizer.
    """

    def __init__(
        self, generator: Generator, data: CropData, optimizer: OptimizerFactory = ADAM
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        # The whole generator is a child, so that controls tuned in a DDP process come back too.
        self.generator, self.optimizer_factory = generator, optimizer
        self.recipe, self.seed, self.sample = data.recipe, data.seed, data.sample
        data.fit_space(generator.cpu().model.space)
        self.model.collect(data.kept, data.whole_body)

    @property
    def model(self) -> HFCRBM:
        return self.generator.model

    @property
    def phase(self) -> Phase:
        return self.recipe.phase(self.current_epoch)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        network = self.model.network
        optimizers = [
            make_optimizer(self.optimizer_factory, part.parameters())
            for part in (network.bottom, network.top, network)
        ]
        steps = [len(self.recipe.span(phase)) * self.recipe.batches for phase in PHASES]
        return optimizers, list(map(CosineAnnealingLR, optimizers, steps))

    def on_train_epoch_start(self) -> None:
        # Nothing random outlives an epoch, so a resumed run repeats an unbroken one exactly.
        entropy = [self.seed, self.current_epoch, self.global_rank]
        self.epoch_seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        self.rng = torch.Generator().manual_seed(self.epoch_seed)
        self.means: dict[str, Any] = defaultdict(float)
        if self.current_epoch == self.recipe.span("top").start:
            poses = self.model.space.encode(self.sample.rotations.to(self.device))
            self.model.network.top.centre_on(self.model.network.encode(poses).flatten(0, 1))

    def training_step(self, crops: Crops, batch_idx: int) -> Tensor:
        phase = self.phase
        if phase == "rollout":
            # Rollouts run on from batch to batch, so it is the long-run motion that is trained.
            if batch_idx == 0:
                self.rollouts = self._warmed_up(crops, self.epoch_seed)
            terms = self._rollout_loss(crops, self.rollouts)
            loss = terms["loss"]
        else:
            rbm, data = self._rbm(crops)
            loss = contrastive_divergence(rbm, data, self.recipe.sweeps, self.rng)
            with torch.no_grad():
                terms = {"reconstruction": reconstruction_error(rbm, data)}

        optimizer = self.optimizers()[PHASES.index(phase)]  # type: ignore[index]
        optimizer.zero_grad()
        self.manual_backward(loss)
        if phase == "rollout":
            self.clip_gradients(optimizer, MAX_GRADIENT_NORM, "norm")  # type: ignore[arg-type]
        optimizer.step()
        self.lr_schedulers()[PHASES.index(phase)].step()  # type: ignore[index]

        # Logging every term at every step would take 7% of the time.
        for name, term in terms.items():
            self.means[f"{phase}/{name}"] += term.detach() / self.recipe.batches
        if self.trainer.is_last_batch:
            self.log_dict(self.means, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def validation_step(self, crops: Crops) -> dict[str, Tensor]:
        if self.phase == "rollout":
            loss = self._rollout_loss(crops, self._warmed_up(crops, self.seed))["loss"]
            self.log("validation/loss", loss, prog_bar=True, logger=False, batch_size=1)
        else:
            loss = reconstruction_error(*self._rbm(crops))
        self.log(f"{self.phase}/validation", loss, batch_size=1)
        return {"loss": loss}

    def _rbm(self, crops: Crops) -> tuple[RBM, Tensor]:
        """The layer in training, given each crop's past, and the last frame that it must model."""
        network, order = self.model.network, self.model.architecture.order
        poses = self.model.space.encode(crops.rotations[:, -2 * order - 1 :])
        if self.phase == "bottom":
            return network.bottom.given(poses[:, -order - 1 : -1]), poses[:, -1]
        codes = network.encode(poses).detach()
        gates = network.top.gates(crops.context[:, -1].flatten(1))
        return network.top.given(codes[:, :-1], gates), codes[:, -1]

    @torch.no_grad()
    def _warmed_up(self, crops: Crops, seed: int) -> HFCRBMRollout:
        """Rollouts that have already left the resting pose."""
        context = with_repeats(crops.context)
        rollouts = HFCRBMRollout(self.model, row_rngs(seed, len(context)))
        rollouts.poses(context)
        return rollouts

    def _rollout_loss(self, crops: Crops, rollouts: HFCRBMRollout) -> dict[str, Tensor]:
        poses = rollouts.poses(with_repeats(crops.context))
        recorded = self.model.space.encode(crops.rotations)
        terms = rollout_loss(self.model, poses, recorded, crops.context)
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}
