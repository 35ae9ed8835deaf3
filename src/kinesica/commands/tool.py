"""Start a command that takes settings but keeps no run folder."""

import argparse
import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from hydra import compose

from kinesica.base.arguments import flag
from kinesica.base.errors import ArgumentError, InputError
from kinesica.commands.composition import Composer, resolved
from kinesica.commands.conf import read_conf


def launch(command: str, options: argparse.Namespace) -> None:
    # Read when torch and NumPy load. More threads gain little, and lose much beside a busy program.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    composer = Composer(command, options)
    name, overrides = composer.name, composer.overrides
    with composer.explained():
        if options.cfg:
            composer.hydra.show_cfg(name, overrides, options.cfg, None, options.resolve)
        else:
            config = compose(name, overrides)
            _check(command, resolved(config), overrides)
            import_module(f"kinesica.commands.{command}").main(config)


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Let a command that runs until it is stopped end as tidily when it is terminated."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _check(command: str, settings: dict[str, Any], overrides: list[str]) -> None:
    """Refuse settings that the command lacks, or that it would not read."""
    defaults = read_conf(f"{command}/config")
    for typed in overrides:
        if (added := re.match(r"(?:\++|(?=hydra))(\w+)", typed)) and added[1] not in defaults:
            raise ArgumentError(added[1], f"has no effect on kinesica {command}: leave it out.")
    for key, default in defaults.items():
        if key not in settings:
            raise InputError(f"{key}= is required.")
        if isinstance(default, bool):
            flag(settings[key], key)
