"""The settings that the commands which read tracks have in common."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from kinesica.base.arguments import one_of
from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.options import ReadOptions

PICTURES = (".png", ".jpg", ".svg", ".pdf")


def check_picture(path: object) -> None:
    """Refuse a picture whose ending is none of `PICTURES`, or that names a folder."""
    if Path(str(path)).is_dir():
        raise ArgumentError("picture", "names a folder: name a file to write.")
    one_of(Path(str(path)).suffix.lower(), "picture's ending", PICTURES)


def read_options(settings: Mapping[str, Any]) -> ReadOptions:
    """The readers' settings among a command's."""
    return ReadOptions(**{field.name: settings[field.name] for field in fields(ReadOptions)})
