"""Training the mixture and its network on all tracks at once, with Lightning."""

import copy
import itertools
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import WeightAveraging
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from kinesica.base.arguments import random_seed, real_number, whole_number
from kinesica.base.errors import ArgumentError, InputError, unknown
from kinesica.base.files import checksum
from kinesica.crowd.data.sampling import allowances, rows_at
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, as_scenes
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.fitting.augmentation import Augmentation, BatchRng
from kinesica.crowd.fitting.examples import MOST_EXAMPLES, MOST_SEARCHED, Batch, Examples
from kinesica.crowd.fitting.losses import WEIGHTS, losses
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.network import NEIGHBOUR_RADIUS
from kinesica.training.batches import RandomBatches
from kinesica.training.callbacks import RestoreBest, diverged
from kinesica.training.optimizers import OptimizerFactory, describe_optimizer, make_optimizer
from kinesica.training.trainer import Trainer

log = logging.getLogger(__name__)

ADAMW = partial(torch.optim.AdamW, lr=0.005, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
EPOCHS = 10  # the steps are shared evenly among them, and each ends with a validation
VALIDATION_EXAMPLES = 3000
WARM_UP = 0.03  # the share of the steps over which the learning rate rises
KERNEL_LR_FACTOR = 5.0  # the kernels' few parameters have further to go than the network's
MAX_GRADIENT_NORM = 2.0
AVERAGING = 10  # the averaged weights mostly reflect the latest tenth of the steps
CLEARANCE_QUANTILE = 0.01  # of the distances to the nearest person: closer than that is too close


@dataclass(frozen=True)
class MixtureTraining:
    """Stochastic gradient descent on the likelihood of the future given the past.

    Args:
        steps: the most updates to make.
        passes: the most times that the average observation is drawn, which keeps small data quick.
        batch_size: examples in an update, for each process.
        balance: 0 draws every observation equally often, and 1 every scene.
        weights: of each term that `kinesica.crowd.fitting.losses.WEIGHTS` lists. One that is left
            out does not count.
        augmentation: how the examples are varied.
        most_searched: of more positions than this in all, only a sample is searched for
            precedents. Each million takes about 120 MB.
    """

    steps: int = 3000
    passes: float = 300
    batch_size: int = 512
    balance: float = 0.7
    weights: Mapping[str, float] = field(default_factory=WEIGHTS.copy)
    augmentation: Augmentation = field(default_factory=Augmentation)
    most_searched: int = MOST_SEARCHED[1]

    def __post_init__(self) -> None:
        whole_number(self.steps, "steps")
        real_number(self.passes, "passes", above=0)
        whole_number(self.batch_size, "batch_size")
        whole_number(self.most_searched, "most_searched")
        real_number(self.balance, "balance", least=0, most=1)
        for name, weight in self.weights.items():
            if name not in WEIGHTS:
                raise unknown("loss", name, WEIGHTS)
            real_number(weight, f"weights.{name}", least=0)
        if not any(self.weights.values()):
            raise ArgumentError("weights", "must give some loss a weight above 0.")

    def fit(
        self,
        model: MixtureForecaster,
        train: Scene | Sequence[Scene],
        validation: Scene | Sequence[Scene],
        optimizer: OptimizerFactory = ADAMW,
        seed: int = 0,
        callbacks: Sequence[pl.Callback] = (),
        **trainer: Any,
    ) -> MixtureForecaster:
        """Train `model` in place, and return it with the averaged weights that validated best.

        Args:
            model: a new mixture, or a trained one to go on from.
            train: the scenes to learn from.
            validation: the scenes that choose among the epochs.
            optimizer: makes the optimizer.
            seed: fixes a new model's first weights, and the batches.
            callbacks: Lightning callbacks.
            **trainer: arguments of `kinesica.training.trainer.Trainer`, such as `checkpoint`.
        """
        trained = getattr(model, "trained", False)
        module, data = self.prepare(model, train, validation, optimizer, seed)
        if trained:  # its weights are validated first, and kept unless training betters them
            trainer.setdefault("num_sanity_val_steps", 1)
        trainer.setdefault("device", model.network.stride.device)
        first = copy.deepcopy(list(model.parameters()))
        best = RestoreBest("validation/loss")
        Trainer(data, EPOCHS, callbacks=[best, *callbacks], **trainer).run(module)
        if trained and all(map(torch.equal, first, model.parameters())):
            log.warning("No epoch validated better than the model as it was, so it is unchanged.")
        if model.site is not None:  # whose corrections were for the old weights
            model.site = model.site.calibrated(model.network, model.predict)
        return model

    def prepare(
        self,
        model: MixtureForecaster,
        train: Scene | Sequence[Scene],
        validation: Scene | Sequence[Scene],
        optimizer: OptimizerFactory = ADAMW,
        seed: int = 0,
    ) -> tuple["MixtureModule", "MixtureData"]:
        """What `fit`, with the same arguments, hands to its trainer for `EPOCHS` epochs."""
        if not isinstance(model, MixtureForecaster):
            raise ArgumentError("model", f"must be a mixture, not a {type(model).__name__}.")
        train, validation = as_scenes(train, "train"), as_scenes(validation, "validation")
        if not model.trained:
            _measure_scales(model, train, self.most_searched)
            model.reset_parameters(random_seed(seed))
        _announce_sample(train, model.step)
        data = MixtureData(self, model, train, validation, seed)
        data.identity += describe_optimizer(optimizer)
        model.record_training_data(train)
        return MixtureModule(model, self.weights, optimizer), data


class MixtureData(RandomBatches[Batch]):
    """Augmented examples from `train`, and one plain batch from `validation`."""

    def __init__(
        self,
        training: MixtureTraining,
        model: MixtureForecaster,
        train: Sequence[Scene],
        validation: Sequence[Scene],
        seed: int,
    ) -> None:
        self.training, self.reach, self.seed = training, model.network.reach, random_seed(seed)
        ticks = [model.step * tempo for tempo in (1.0, *training.augmentation.tempos)]
        plain = Augmentation.none(training.augmentation.told, training.augmentation.familiar)
        settings = model.network, training.balance, (MOST_SEARCHED[0], training.most_searched)
        # Only this batch is kept of the validation examples, to leave room for the others.
        rng = _rng(VALIDATION_EXAMPLES, self.seed, EPOCHS)
        self.held_out = Examples.cut(validation, ticks[:1], *settings).draw(
            1 + self.reach, plain, rng
        )
        self.examples = Examples.cut(train, ticks, *settings)
        steps = min(training.steps, training.passes * sum(map(len, train)) / training.batch_size)
        content = checksum(*(x for s in (*train, *validation) for x in (s.time, s.position)))
        identity = f"{training} {model.network.settings} {seed} {content}"
        super().__init__(math.ceil(steps / EPOCHS), identity)

    def draw(self, epoch: int, rank: int) -> Iterator[Batch]:
        rng = _rng(self.training.batch_size, self.seed * self.trainer.world_size + rank, epoch)
        for step in itertools.count(epoch * self.batches):
            # Batches take turns at every time of arrival, up to twice the model's reach.
            yield self.examples.draw(1 + step % (2 * self.reach), self.training.augmentation, rng)

    def validation_batch(self) -> Batch:
        return self.held_out


class MixtureModule(pl.LightningModule):
    """Trains `model` in place on the sum of the losses, each times its entry in `weights`."""

    def __init__(
        self, model: MixtureForecaster, weights: Mapping[str, float], optimizer: OptimizerFactory
    ) -> None:
        super().__init__()
        self.model, self.weights, self.optimizer_factory = model, weights, optimizer

    def configure_optimizers(self) -> OptimizerLRScheduler:
        groups = [
            {"params": self.model.prior.parameters(), "weight_decay": 0.0},
            {"params": self.model.network.parameters()},
        ]
        optimizer = make_optimizer(self.optimizer_factory, groups)
        steps = self.trainer.estimated_stepping_batches

        def rise_and_fall(step: int) -> float:
            progress = (step + 1) / (steps + 1)
            return min(progress / WARM_UP, 1 - progress)

        rates = LambdaLR(optimizer, [lambda n: KERNEL_LR_FACTOR * rise_and_fall(n), rise_and_fall])
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": rates, "interval": "step"}}

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        limit = MAX_GRADIENT_NORM if gradient_clip_val is None else gradient_clip_val
        self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def configure_callbacks(self) -> list[pl.Callback]:
        given = self.trainer.callbacks  # type: ignore[attr-defined]
        if any(isinstance(callback, WeightAveraging) for callback in given):
            return []
        return [WeightAveraging(use_buffers=False, multi_avg_fn=_average)]

    def training_step(self, batch: Batch) -> Tensor:
        loss = self._losses(batch)["loss"]
        self.log("train/loss", loss, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch) -> dict[str, Tensor]:
        terms = self._losses(batch)
        for name, term in terms.items():
            self.log(f"validation/{name}", term, prog_bar=name == "loss", batch_size=1)
        return terms

    def _losses(self, batch: Batch) -> dict[str, Tensor]:
        try:
            prediction = self.model.predict(
                batch.inputs, batch.ticks.float().expand(len(batch), -1)
            )
        except InputError as singular:  # after any update, it is the update's doing
            raise diverged(self.trainer) if self.global_step else singular from None
        terms = losses(prediction, batch, self.model.network.reach)
        total = torch.stack([weight * terms[name] for name, weight in self.weights.items()]).sum()
        return {"loss": total, **terms}


def _rng(size: int, stream: int, epoch: int) -> BatchRng:
    return BatchRng(size, stream * (EPOCHS + 1) + epoch)


def _average(averages: list[Tensor], weights: list[Tensor], count: Tensor) -> None:
    """Polynomial-decay averaging, which needs no time constant to suit the number of steps."""
    share = AVERAGING / (int(count) + AVERAGING)
    for average, weight in zip(averages, weights, strict=True):
        average.lerp_(weight, share)


def _announce_sample(scenes: Sequence[Scene], step: float) -> None:
    sizes = [rows_at(scene, step) for scene in scenes]
    if sum(map(min, sizes, allowances(scenes, step, *MOST_EXAMPLES))) < sum(sizes):
        log.warning(
            "Training takes its examples from moments spread evenly over the %s positions.",
            f"{sum(sizes):,.0f}",
        )


def _measure_scales(model: MixtureForecaster, scenes: Sequence[Scene], rows: int) -> None:
    """Take the model's tick, its stride and its clearance from at most `rows` of `scenes`."""
    model.step = scenes[0].dt * max(1, round(STANDARD_STEP / scenes[0].dt))
    moves, crowds, network = [], [], model.network
    limits = allowances(scenes, model.step, MOST_SEARCHED[0], rows)
    for scene, most in zip(scenes, limits, strict=True):
        windows = cut_windows([scene], model.step, observed=1, horizon=1, most=most)
        moves.append(np.linalg.norm(windows.future - windows.history, axis=-1))
        crowds.append((torch.from_numpy(windows.history[:, 0]), torch.from_numpy(windows.window)))
    strides = np.concatenate(moves)
    if not np.nansum(strides) > 0:
        raise InputError(f"{scenes[0].name}: nobody moves in the training tracks.")
    stride = float(np.nanmean(strides))
    gaps = np.concatenate([_gaps(*crowd, NEIGHBOUR_RADIUS * stride) for crowd in crowds])
    social = network.neighbours and gaps.any()
    network.stride.fill_(stride)
    network.clearance.fill_(np.quantile(gaps[gaps > 0], CLEARANCE_QUANTILE) if social else 0.0)


def _gaps(here: Tensor, groups: Tensor, radius: float) -> np.ndarray:
    """Each person's distance to the nearest in their group, or 0 if that is beyond `radius`."""
    return (here - here[nearest(here[None], groups, 1, radius)[0, :, 0]]).norm(dim=-1).numpy()
