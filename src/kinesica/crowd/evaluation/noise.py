"""A check of the entropy metric itself, on a predictor whose error is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from matplotlib.figure import Figure

from kinesica.base.arguments import real_number, whole_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.spans import require_moves
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.evaluation.report import Evaluation, Report, refuse_readout
from kinesica.crowd.metrics.entropy import entropy
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import Forecaster

_MOST_ROWS = 200_000  # of a scene; the result depends only on their number
_MOST_DRAWS = 2_000_000  # which leave the entropy a standard error under 0.001


@dataclass(frozen=True)
class NoisyTruth(Evaluation):
    """Scores the truth plus Gaussian noise of variance σ², whose entropy is ln(2πeσ²).

    Args:
        variances: Each σ² to try, in the data's unit squared.
        repeats: How many times noise is drawn for each step, up to two million draws in all.
    """

    variances: Sequence[float] = (0.1, 0.3, 1, 3, 10, 30, 100)
    repeats: int = 20

    def __post_init__(self) -> None:
        whole_number(self.repeats, "repeats", most=10_000)
        if np.ndim(self.variances) != 1 or not len(self.variances):
            raise ArgumentError("variances", f"must be a list of numbers, not {self.variances!r}.")
        for variance in self.variances:
            real_number(variance, "variances", above=0)

    def check(self, model: Forecaster, dataset: Dataset, readout: Readout | None = None) -> None:
        super().check(model, dataset, readout)
        refuse_readout(readout, "The check with known noise")
        require_moves(dataset.test)

    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report:
        cases = cut_windows(dataset.test, dataset.dt, observed=1, horizon=1, most=_MOST_ROWS)
        truth = torch.from_numpy(cases.future[cases.complete, 0])
        truth = truth.repeat(min(self.repeats, _MOST_DRAWS // len(truth) + 1), 1)
        generator = torch.Generator().manual_seed(seed)
        scores = {}
        for variance in self.variances:
            guess = torch.normal(truth, math.sqrt(variance), generator=generator)
            scores[variance] = entropy(truth - guess).item()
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
