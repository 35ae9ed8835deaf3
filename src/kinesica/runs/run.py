"""A running job's view of its folder: where to save, and how to log to TensorBoard."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from kinesica.base.files import atomic_write, write_text
from kinesica.runs.result import CHECKPOINT_FILE, MODEL_FILE

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image


class Run:
    """The folder of a job in progress. It survives pickling, so it can follow DDP's processes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model_path = folder / MODEL_FILE
        self.checkpoint_path = folder / CHECKPOINT_FILE
        # HParams orders its columns by sub-folder, so details stay behind the headline metrics.
        self.board_folder = folder / "tensorboard" / "details"
        self.data: dict[str, str] = {}

    def record_data(self, checksum: str, unit: str) -> None:
        """Note what is scored, and drop a checkpoint that was trained on other data."""
        self.data = {"checksum": checksum, "unit": unit}
        note = self.folder / "data.sha256"
        if note.exists() and note.read_text() != checksum:
            self.checkpoint_path.unlink(missing_ok=True)
        write_text(checksum, note)

    def scalar(self, tag: str, value: float, step: int = 0) -> None:
        self._board.add_scalar(tag, value, step)

    def audio(self, name: str, samples: np.ndarray, rate: int) -> None:
        self._board.add_audio(name, np.clip(samples, -1, 1), sample_rate=rate)

    def figure(self, name: str, figure: Figure) -> None:
        """Save `figure` as `figures/NAME.png`, and show it in TensorBoard."""
        file = self.folder / "figures" / f"{name}.png"
        with atomic_write(file) as temporary:
            figure.savefig(temporary, dpi=130)
        self._show(name, file)

    def animation(self, name: str, frames: Sequence[Image], fps: float) -> None:
        """Save `frames` as `figures/NAME.gif`, which TensorBoard plays among its images."""
        file = self.folder / "figures" / f"{name}.gif"
        first, *rest = frames
        with atomic_write(file) as temporary:
            first.save(temporary, save_all=True, append_images=rest, duration=1000 / fps, loop=0)
        self._show(name, file)

    def summarise(
        self, settings: Mapping[str, Any], metrics: Mapping[str, float], headline: Sequence[str]
    ) -> None:
        """Add this run to TensorBoard's HParams grid, with the `headline` metrics first."""
        plain = {
            key: value if isinstance(value, str | int | float) else str(value)
            for key, value in settings.items()
        }
        # Without the experiment summary, TensorBoard merges the columns of all runs.
        _, start, end = hparams(plain, {})
        with SummaryWriter(self.board_folder.parent) as grid:
            grid._get_file_writer().add_summary(start)
            for name, value in metrics.items():
                (grid if name in headline else self._board).add_scalar(name, value, 0)
            grid._get_file_writer().add_summary(end)

    def close(self) -> None:
        """Flush the log. Logging again reopens it."""
        if board := self.__dict__.pop("_board", None):
            board.close()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_board"}

    @cached_property
    def _board(self) -> SummaryWriter:
        return SummaryWriter(self.board_folder, flush_secs=5)

    def _show(self, name: str, picture: Path) -> None:
        image = Summary.Image(encoded_image_string=picture.read_bytes())
        summary = Summary(value=[Summary.Value(tag=name, image=image)])
        self._board._get_file_writer().add_summary(summary)
