"""Telling the files that kinesica wrote from the user's, so that neither is taken for the other.

Each folder lists its outputs in a manifest, by name and SHA-256. A file that the user has edited
or replaced no longer matches, and is theirs.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinesica.base.errors import InputError
from kinesica.base.files import atomic_write, checksum

MANIFEST = "kinesica.manifest"  # not hidden, or `cp run/*` would leave it behind


def is_output(file: Path) -> bool:
    """Whether kinesica wrote `file`, and nobody has changed it since."""
    if entries := manifest_entries(file):
        return file.is_file() and _entry(file, file) in entries
    # A run of 0.1.0 kept no manifest, and is known by the files around its preview.
    return file.stem == "gestures" and all(
        file.with_name(name).exists() for name in ("data.sha256", "gestures.html")
    )


def manifest_entries(file: Path) -> list[bytes]:
    """The manifest's line for each version of `file` that kinesica has written."""
    manifest, name = file.with_name(MANIFEST), os.fsencode(file.name)
    lines = manifest.read_bytes().splitlines() if manifest.is_file() else []
    return [line for line in lines if line.partition(b" ")[2] == name]


def require_own(*files: Path) -> None:
    """Refuse if writing `files` would replace one that is not kinesica's own output."""
    for file in files:
        if file.exists() and not is_output(file):
            raise InputError(
                f"{file} would be overwritten, and is not as kinesica wrote it: move it away, or "
                "write somewhere else."
            )


def record_output(file: Path, content: Path | None = None) -> None:
    """List `file` as an output. `content` is the file that is about to take its place, if any."""
    with file.with_name(MANIFEST).open("ab") as manifest:
        manifest.write(b"\n" + _entry(file, content or file))


@contextmanager
def write_output(file: Path) -> Iterator[Path]:
    """As `atomic_write`, but it replaces only an earlier output, and lists the new one."""
    require_own(file)
    with atomic_write(file) as temporary:
        yield temporary
        require_own(file)
        # Listed before the rename, so that no kill leaves an output that looks like the user's.
        record_output(file, temporary)


def _entry(file: Path, content: Path) -> bytes:
    return os.fsencode(f"{checksum(content)} {file.name}")
