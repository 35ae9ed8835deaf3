"""The files that a study writes beside its database. It replaces none that it did not write."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd
from torch.utils.tensorboard import SummaryWriter

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, csv_text
from kinesica.base.outputs import manifest_entries, record_output, require_own, write_output
from kinesica.runs.result import CHECKPOINT_FILE, MODEL_FILE, STUDY_FILE, Result

VOTES_FILE = "votes.csv"


class StudyFolder:
    """The `folder` of a study whose result is the file `output`. It may not exist yet."""

    def __init__(self, folder: PathLike, output: str) -> None:
        self.path = Path(folder).expanduser().absolute()
        self.database = self.path / STUDY_FILE
        self._board: SummaryWriter | None = None
        if self.path.is_file():
            raise InputError(f"{self.path} is a file: a study needs a folder.")
        for file in (self.path / name for name in (MODEL_FILE, VOTES_FILE, output)):
            if file.exists() and not self.database.exists():
                raise InputError(f"A new study would overwrite {file}: name a new folder.")
        self.refuse_run()

    def refuse_run(self) -> None:
        """Refuse a training run's folder, whose model a study must not replace."""
        if Result.read(self.path).finished or (self.path / CHECKPOINT_FILE).exists():
            raise InputError(f"{self.path} is a run's folder: a study needs one of its own.")

    def claim(self, recognisers: Mapping[str, Callable[[Path], bool]]) -> None:
        """Refuse now, before anybody votes, if one of the named files could not be replaced.

        Studies of 0.1.0 kept no list of their outputs, so each name comes with a function that
        tells from the file's contents whether the study wrote it.
        """
        for name, recognises in recognisers.items():
            file = self.path / name
            if file.is_file() and not manifest_entries(file) and recognises(file):
                record_output(file)
        require_own(*(self.path / name for name in recognisers))

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        """Write the CSV file `name`, unless it is up to date."""
        file, content = self.path / name, csv_text(table).encode()
        if not (file.is_file() and file.read_bytes() == content):
            with write_output(file) as temporary:
                temporary.write_bytes(content)

    def log(self, curves: Mapping[str, float], step: int | None) -> None:
        """Add a point to each of TensorBoard's `curves`."""
        self._board = self._board or SummaryWriter(self.path / "tensorboard")
        for tag, value in curves.items():
            self._board.add_scalar(tag, value, step)
        self._board.flush()

    def close(self) -> None:
        if self._board:
            self._board.close()
