"""Where files live, and how they are written without ever losing one."""

from __future__ import annotations

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kinesica.base.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

PathLike = str | os.PathLike[str]

# What a spreadsheet would run as a formula; a signed number is harmless.
_FORMULA = r"^(?![+-]?\d*\.?\d+$)(?=\s*[=+\-@]|[\t\r])"


def cache_folder() -> Path:
    """The user's cache folder for kinesica."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kinesica"


def data_root() -> Path:
    """The folder that holds the named data sets."""
    return Path(os.environ.get("KINESICA_DATA") or cache_folder()).expanduser()


def data_folder(name: str) -> Path:
    """The folder `name`, such as "ewap/seq_eth", of a data set that has been downloaded."""
    folder = data_root() / name
    if not folder.exists():
        raise InputError(f"{folder} is missing: run `kinesica download {Path(name).parts[0]}`.")
    return folder


def require_file(path: PathLike) -> Path:
    """`path`, once it is known to be a file."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"{file}: {'a folder, not a file' if file.is_dir() else 'no such file'}.")
    return file


def refuse_overwrite(output: PathLike, *inputs: PathLike) -> None:
    """Refuse an `output` that is one of the `inputs`, under whatever name or link."""
    target = Path(output).expanduser()
    for source in (Path(path).expanduser() for path in inputs):
        if target.exists() and source.exists() and target.samefile(source):
            raise InputError(f"{target} is also an input: choose another output.")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """A temporary path, with the same suffix, that replaces `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a file: name a file to write.")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written)
        temporary.replace(target)
    except OSError as error:
        if error.errno and (not error.filename or ".partial" in str(error.filename)):
            error.filename = str(target)  # the temporary name would mean nothing to the user
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(text: str, path: PathLike) -> None:
    """Write `text` atomically, in UTF-8."""
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def csv_text(frame: pd.DataFrame) -> str:
    """`frame` as CSV in which no text can run as a formula: such cells gain a leading quote."""
    text = frame.select_dtypes(exclude=["number", "bool", "datetime"]).astype("string")
    guarded = frame.assign(
        **{name: text[name].str.replace(_FORMULA, "'", regex=True) for name in text}
    )
    header = frame.columns.astype("string").str.replace(_FORMULA, "'", regex=True)
    return guarded.to_csv(index=False, header=list(header), lineterminator="\n")


def checksum(*parts: bytes | np.ndarray | PathLike) -> str:
    """The SHA-256 of some bytes, numeric arrays' values and files' contents."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, str | os.PathLike):
            with Path(part).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            digest.update(part if isinstance(part, bytes) else part.tobytes())
    return digest.hexdigest()
