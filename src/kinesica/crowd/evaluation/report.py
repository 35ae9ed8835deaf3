"""What every evaluation takes and gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

    from kinesica.crowd.data.datasets import Dataset
    from kinesica.crowd.model.forecaster import Forecaster
    from kinesica.crowd.model.igp import Readout


@dataclass(frozen=True)
class Report:
    """Numbers and pictures, by name. An animation is its frames and their rate."""

    metrics: dict[str, float]
    figures: dict[str, Figure] = field(default_factory=dict)
    animations: dict[str, tuple[list[Image], float]] = field(default_factory=dict)


class Evaluation(Protocol):
    """Judges a fitted model. `readout` is None unless the paper's interaction is on."""

    def __call__(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report: ...
