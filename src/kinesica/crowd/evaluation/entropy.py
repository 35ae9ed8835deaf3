"""The entropy metric of Guy et al., with positions taken as exact (Traft's Algorithm 1)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kinesica.base.errors import InputError, whole
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.evaluation.one_step import ALWAYS, OneStep, within
from kinesica.crowd.evaluation.report import Report
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout


def entropy(errors: Tensor) -> Tensor:
    """Entropy, in nats, of the zero-mean Gaussian that best explains `errors` (n, d).

    H = ½ log((2πe)^d det M), with M the errors' second moment. Lower is better.
    """
    n, d = errors.shape
    return 0.5 * (d * math.log(2 * math.pi * math.e) + torch.logdet(errors.T @ errors / n))


@dataclass(frozen=True)
class Entropy(OneStep):
    """The entropy of the errors one step ahead; with sequences, each one's and their mean."""

    repeats: int = 5  # read-outs a step, each from new samples
    split: str = "test"

    def __post_init__(self) -> None:
        whole(self.repeats, "evaluation.repeats")

    def __call__(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None = None, seed: int = 0
    ) -> Report:
        sequences = dataset.sequences if self.split == "test" else ()
        scenes, spans = dataset.scenes(self.split), sequences or ALWAYS
        errors, now = self.errors(model, scenes, spans, readout, self.repeats, seed)
        parts = [errors[:, rows] for rows in within(now, spans)]
        if min(part.shape[1] for part in parts) < 3:
            raise InputError(f"The {self.split} tracks are too short to have an entropy.")
        each = [entropy(part.flatten(0, 1)).item() for part in parts]
        named = {f"entropy/sequence_{index + 1}": each[index] for index in range(len(sequences))}
        return Report({"entropy": float(np.mean(each))} | named)
