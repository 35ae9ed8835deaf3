"""What a run leaves behind, and `result.json`, the record of how it ended."""

import json
import math
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from kinesica.base.errors import InputError
from kinesica.base.outputs import write_output

CHECKPOINT_FILE = "checkpoint.ckpt"
CONFIG_FILE = "config.yaml"
INPUTS_FILE = "inputs.json"
MODEL_FILE = "model.safetensors"
RESULT_FILE = "result.json"
STUDY_FILE = "study.sqlite"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Result:
    """How one run ended, with all that is needed to repeat it or to compare it with others.

    `settings` holds each config group's choice and each value, under dotted keys; `overrides` is
    what the user typed; `data` holds the `checksum` and `unit` of what was scored, under
    `inputs` a checksum of all the data, and an `error_unit` if displacement errors have another
    unit; `versions` has each package's, and a checksum of each source file of the user's own;
    `files` names what the run wrote beside this record.
    """

    status: Literal["finished", "failed"]
    metrics: dict[str, float] = field(default_factory=dict)
    job: str = ""
    seed: int = 0
    overrides: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    data: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    error: str | None = None
    traceback: str | None = None
    files: list[str] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.status == "finished"

    @property
    def typed_keys(self) -> list[str]:
        """The keys that the user set on the command line."""
        return [override.partition("=")[0].lstrip("+~") for override in self.overrides]

    @property
    def units(self) -> tuple[str | None, str | None]:
        """The data's unit of length, and that of the displacement errors."""
        return self.data.get("unit"), self.data.get("error_unit", self.data.get("unit"))

    @property
    def notes(self) -> list[str]:
        """What a reader of the metrics must be told."""
        unit, errors = self.units
        note = f"ade, fde, min_ade and min_fde are in {errors}; other lengths are in {unit}."
        return [note] * (errors != unit)

    def save(self, folder: Path) -> None:
        record = asdict(self) | {"format_version": FORMAT_VERSION}
        with write_output(folder / RESULT_FILE) as temporary:
            temporary.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The result in `folder`. A run that has left none reads as failed."""
        file = folder / RESULT_FILE
        if not file.exists():
            return cls("failed", error="Unfinished: interrupted, or still running.")
        try:
            record = json.loads(file.read_bytes())
            version = int(record.get("format_version", FORMAT_VERSION))
            record["metrics"] = {
                name: float(value)
                for name, value in record["metrics"].items()
                if math.isfinite(value)
            }
            result = cls(**{f.name: record[f.name] for f in fields(cls) if f.name in record})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file} is damaged, or is not a kinesica result.") from error
        if version > FORMAT_VERSION:
            raise InputError(f"{file} comes from a newer kinesica: upgrade to read it.")
        return result
