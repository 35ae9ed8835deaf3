"""Run folders: finding them, which run each belongs to, and whether its result still stands."""

import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kinesica.base.errors import InputError
from kinesica.base.outputs import is_output, require_own, write_output
from kinesica.runs.result import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    INPUTS_FILE,
    MODEL_FILE,
    RESULT_FILE,
    STUDY_FILE,
    Result,
)

_CHANGES_NAMED = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """Everything that a run's result depends on.

    Attributes:
        settings: the config's values, under dotted keys.
        data: a checksum of all the data, held out or not.
        version: kinesica's.
        code: a checksum of each source file of the user's that the config names.
    """

    settings: dict[str, Any]
    data: str
    version: str
    code: dict[str, str]

    def changes_since(self, earlier: "Inputs") -> list[str]:
        """What differs from the `earlier` inputs, in words."""
        if earlier.version != self.version:
            return [f"it was made by kinesica {earlier.version}, and this is {self.version}"]
        # Data is known by its checksum, wherever it lies.
        if keys := [k for k in _differing(earlier.settings, self.settings) if k != "dataset.path"]:
            shown = (f"{key}={earlier.settings.get(key)}" for key in keys[:_CHANGES_NAMED])
            return [f"it had other settings ({', '.join(shown)})"]
        changed = ["the data"] * (earlier.data != self.data) + _differing(earlier.code, self.code)
        return [f"{what} has changed since" for what in changed]


def claim(folder: Path, inputs: Inputs, outputs: Iterable[str]) -> Result | None:
    """Take `folder` for a run on `inputs`, or return the result that they have given there.

    A folder with other work in it is refused, and so is one where the run would overwrite a file
    of the user's: one of its usual files, or of its further `outputs`.
    """
    changes = _changes(folder, inputs)
    if changes is None:
        for name in (STUDY_FILE, MODEL_FILE, CHECKPOINT_FILE, *outputs):
            if (folder / name).exists():
                raise InputError(f"{folder} has a {name} that no run wrote: choose another folder.")
    elif changes and holds_work(folder):
        raise InputError(
            f"{folder} holds a run, but {' and '.join(changes)}. It is kept as it is: choose "
            "another folder, or delete this one."
        )
    elif not changes and (earlier := Result.read(folder)).finished:
        if not (lost := _lost_files(folder, earlier)):
            log.warning("%s finished earlier, and is kept as it is.", folder)
            return earlier
        log.warning("%s finished earlier, but lacks its %s.", folder, ", ".join(lost))
    require_own(*(folder / name for name in (RESULT_FILE, MODEL_FILE, *outputs)))
    with write_output(folder / INPUTS_FILE) as temporary:
        temporary.write_text(json.dumps(asdict(inputs), indent=2) + "\n", encoding="utf-8")
    if not Result.read(folder).finished:
        (folder / RESULT_FILE).unlink(missing_ok=True)
    return None


def find_runs(folders: Iterable[Path]) -> dict[Path, Result]:
    """Every run under `folders`. One whose record cannot be read counts as failed."""
    runs: dict[Path, Result] = {}
    for folder in map(Path.expanduser, folders):
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder.")
        configs = folder.rglob(CONFIG_FILE)
        started = [f for f in configs if f.with_name("tensorboard").is_dir() or is_output(f)]
        for file in sorted([*folder.rglob(RESULT_FILE), *started]):
            try:
                runs[file.parent] = runs.get(file.parent) or Result.read(file.parent)
            except InputError as refusal:
                runs[file.parent] = Result("failed", error=str(refusal))
    return runs


def holds_work(folder: Path) -> bool:
    """Whether `folder` has a finished result, votes, or anything that was trained."""
    kept = (MODEL_FILE, CHECKPOINT_FILE, STUDY_FILE)
    return any((folder / name).exists() for name in kept) or Result.read(folder).finished


def _changes(folder: Path, inputs: Inputs) -> list[str] | None:
    """How `inputs` differ from those of the run in `folder`; None if there is no run."""
    if is_output(folder / INPUTS_FILE):
        return inputs.changes_since(Inputs(**json.loads((folder / INPUTS_FILE).read_bytes())))
    if (folder / "data.sha256").exists():  # all that 0.1.0 recorded
        return inputs.changes_since(Inputs({}, "", "0.1.0", {}))
    return None


def _lost_files(folder: Path, result: Result) -> list[str]:
    """The run's files that are gone. A model that is not the one that was scored counts as gone."""
    there = {MODEL_FILE: is_output}
    return [name for name in result.files if not there.get(name, Path.exists)(folder / name)]


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The keys whose values differ, the shallowest first: a group's choice explains the rest."""
    keys = [key for key in {**old, **new} if json.dumps(old.get(key)) != json.dumps(new.get(key))]
    return sorted(keys, key=lambda key: key.count("."))
