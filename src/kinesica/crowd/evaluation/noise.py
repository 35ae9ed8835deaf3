"""A check of the entropy metric itself, on a predictor whose error is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from matplotlib.figure import Figure

from kinesica.base.errors import InputError
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.evaluation.entropy import entropy
from kinesica.crowd.evaluation.report import Report
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout


@dataclass(frozen=True)
class NoisyTruth:
    """Scores the truth plus Gaussian noise of variance σ², whose entropy is ln(2πeσ²)."""

    variances: Sequence[float]
    repeats: int = 20

    def __post_init__(self) -> None:
        if min(self.variances, default=0) <= 0 or self.repeats < 1:
            raise InputError("evaluation.variances and evaluation.repeats must be positive.")

    def __call__(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None = None, seed: int = 0
    ) -> Report:
        cases = cut_windows(dataset.test, dataset.dt, observed=1, horizon=1)
        truth = torch.from_numpy(cases.future[cases.complete, 0]).repeat(self.repeats, 1)
        generator = torch.Generator().manual_seed(seed)
        scores = {
            variance: entropy(
                truth - torch.normal(truth, math.sqrt(variance), generator=generator)
            ).item()
            for variance in self.variances
        }
        metrics = {f"noise_entropy/{variance:g}": score for variance, score in scores.items()}
        return Report(metrics, {"noise": _draw(scores, dataset.unit)})


def _draw(scores: dict[float, float], unit: str) -> Figure:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    variances = np.geomspace(min(scores), max(scores), 200)
    axes.plot(variances, np.log(2 * np.pi * np.e * variances), color="0.6", label="ln(2πeσ²)")
    axes.plot(list(scores), list(scores.values()), "o", label="measured")
    axes.set(xlabel=f"variance of the noise, σ² ({unit}²)", ylabel="entropy (nats)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure
