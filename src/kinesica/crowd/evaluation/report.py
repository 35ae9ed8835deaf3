"""What every evaluation takes and gives."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

from kinesica.base.arguments import one_of, random_seed
from kinesica.base.errors import InputError
from kinesica.crowd.data.datasets import SCORED_SPLITS, Dataset
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import CheckedForecaster, Forecaster

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Report:
    """What an evaluation found.

    Args:
        metrics: Numbers, by name.
        figures: Pictures, by name.
        animations: Each one's frames and their rate a second, by name.
    """

    metrics: dict[str, float]
    figures: dict[str, Figure] = field(default_factory=dict)
    animations: dict[str, tuple[list[Image], float]] = field(default_factory=dict)


class Evaluation(ABC):
    """A protocol for judging a forecaster. A subclass gives `_score`, and adds to `check`.

    Attributes:
        needs_metres: Whether it refuses data in pixels.
        scores_recordings: False if it makes up its own crowds. A run then adds neither the
            entropy on the data set nor pictures of forecasts.
    """

    split: str = "test"
    needs_metres: ClassVar[bool] = False
    scores_recordings: ClassVar[bool] = True

    def __call__(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None = None, seed: int = 0
    ) -> Report:
        """Judge `model`. A metric that is undefined on the data is NaN or infinite.

        Args:
            model: Any forecaster.
            dataset: The recordings, of which the evaluation's `split` is scored.
            readout: The paper's potential, if it is to weigh the forecaster's samples.
            seed: Fixes every random draw.
        """
        self.check(model, dataset, readout)
        if self.scores_recordings:
            CheckedForecaster(model).warn_if_trained_on(self.scenes(dataset))
        report = self._score(model, dataset, readout, random_seed(seed))
        return replace(report, metrics={name: float(x) for name, x in report.metrics.items()})

    def check(self, model: Forecaster, dataset: Dataset, readout: Readout | None = None) -> None:
        """Refuse what cannot be judged. Nothing is forecast, so `model` may be untrained."""
        if not isinstance(dataset, Dataset):
            raise InputError(f"dataset must be a Dataset, not a {type(dataset).__name__}.")
        if not self.scenes(dataset):
            raise InputError(f"The data set has no {self.split} scenes to score.")
        for unit in {scene.unit for scene in self.scenes(dataset)}:
            if self.needs_metres and unit != "m":
                raise InputError(f"{type(self).__name__} needs positions in m, not in {unit}.")
            CheckedForecaster(model).require_unit(unit)

    def scenes(self, dataset: Dataset) -> Sequence[Scene]:
        """The part of `dataset` that is scored."""
        return dataset.scenes(self.split)

    @abstractmethod
    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report: ...

    def __post_init__(self) -> None:
        one_of(self.split, "split", SCORED_SPLITS)


def announce_sample(subject: str, most: int, cases: int) -> None:
    """Say that only about `most` of the `cases` are scored."""
    sample = f"about {most:,} of the {cases:,} cases, at evenly spread moments"
    log.warning("%s measured on %s (see most_cases).", subject, sample)


def refuse_readout(readout: Readout | None, user: str) -> None:
    """Refuse a `readout` that `user`, which names an evaluation, would ignore."""
    if readout is not None:
        raise InputError(f"{user} has no use for a readout: choose an interaction without one.")
