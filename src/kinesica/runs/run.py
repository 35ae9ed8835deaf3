"""A running job's view of its folder: where to save, and how to log to TensorBoard."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard.summary import hparams

from kinesica.base.outputs import write_output
from kinesica.runs.result import CHECKPOINT_FILE, MODEL_FILE
from kinesica.training.logger import FolderLogger

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

# TensorBoard sorts by tag. A capital comes before the curves' names, and a tilde after them.
_HEADLINE, _OTHER = "Final", "~other"


class Run:
    """The folder of a job in progress.

    Attributes:
        logger: for curves, pictures and sound.
        checkpoint_path: where training saves its state, and resumes from.
        files: the names of what has been written through `output`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checkpoint_path = folder / CHECKPOINT_FILE
        self.files: list[str] = []
        self.logger = FolderLogger(folder / "tensorboard")

    @contextmanager
    def output(self, name: str) -> Iterator[Path]:
        """A temporary path that becomes the run's file `name`. No user's file is replaced."""
        with write_output(self.folder / name) as temporary:
            yield temporary
        self.files.append(name)

    def save_model(self, model: Any) -> None:
        with self.output(MODEL_FILE) as temporary:
            model.save(temporary)

    def audio(self, name: str, samples: np.ndarray, rate: int) -> None:
        self.logger.experiment.add_audio(name, np.clip(samples, -1, 1), sample_rate=rate)

    def figure(self, name: str, figure: Figure) -> None:
        """Save `figure` as `figures/NAME.png`, and show it in TensorBoard."""
        with self.output(f"figures/{name}.png") as temporary:
            figure.savefig(temporary, dpi=130)
            self._show(name, temporary)

    def animation(self, name: str, frames: Sequence[Image], fps: float) -> None:
        """Save `frames` as `figures/NAME.gif`, which TensorBoard plays among its images."""
        first, *rest = frames
        with self.output(f"figures/{name}.gif") as temporary:
            first.save(temporary, save_all=True, append_images=rest, duration=1000 / fps, loop=0)
            self._show(name, temporary)

    def summarise(
        self, settings: Mapping[str, Any], metrics: Mapping[str, float], headline: Sequence[str]
    ) -> None:
        """Add this run to TensorBoard's HParams grid, with the `headline` metrics first."""
        plain = {
            key: value if isinstance(value, str | int | float) else str(value)
            for key, value in settings.items()
        }
        # `log_hyperparams` would add an experiment summary, which hides other runs' columns.
        _, start, end = hparams(plain, {})
        grid = self.logger.experiment.file_writer
        grid.add_summary(start)
        groups = {name: _HEADLINE if name in headline else _OTHER for name in metrics}
        self.logger.log_metrics({f"{groups[name]}/{name}": metrics[name] for name in metrics}, 0)
        grid.add_summary(end)

    def close(self) -> None:
        """Write out what has been logged."""
        self.logger.finalize("finished")

    def _show(self, name: str, picture: Path) -> None:
        image = Summary.Image(encoded_image_string=picture.read_bytes())
        summary = Summary(value=[Summary.Value(tag=name, image=image)])
        self.logger.experiment._get_file_writer().add_summary(summary)
