"""`kinesica download`: fetch a public data set. Nothing else in kinesica touches the network."""

import argparse
from pathlib import Path

import pooch

from kinesica.base.errors import InputError, unknown
from kinesica.base.files import atomic_write, data_root
from kinesica.base.progress import track
from kinesica.commands.conf import CONF, read_conf


def launch(_: str, options: argparse.Namespace) -> None:
    names = sorted(file.stem for file in (CONF / "download").glob("*.yaml"))
    if options.name not in names:
        raise unknown("data set", options.name, names)
    source = read_conf(f"download/{options.name}")
    print(f"Credit: {source['credit']}\nTerms: {source['terms']}")
    folder = data_root() / source.get("folder", options.name)
    origin = f"{options.mirror.rstrip('/')}/{folder.name}/" if options.mirror else source["origin"]
    fetch(origin, source["files"], folder)
    print(f"{len(source['files'])} files are ready in {folder}")


def fetch(origin: str, checksums: dict[str, str], folder: Path) -> None:
    """Bring each file from `origin` into `folder`, unless it is there, and check its SHA-256."""
    pooch.get_logger().setLevel("ERROR")
    for name, sha256 in track(checksums.items(), "Downloading"):
        target = folder / name
        if target.exists():
            if pooch.file_hash(str(target)) == sha256:
                continue
            raise InputError(f"{target} differs from the original: move it away to fetch that.")
        with atomic_write(target) as temporary:
            try:
                pooch.retrieve(origin + name, sha256, temporary.name, temporary.parent)
            except (OSError, ValueError) as error:
                cause = str(error).partition("\n")[0]
                raise InputError(f"Could not fetch {origin}{name}: {cause}") from error
