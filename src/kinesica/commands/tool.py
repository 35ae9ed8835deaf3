"""Start a command that takes settings but keeps no run folder."""

import argparse
from importlib import import_module

from omegaconf import OmegaConf

from kinesica.base.errors import InputError
from kinesica.commands.composition import Composer, resolved
from kinesica.commands.conf import read_conf


def launch(command: str, options: argparse.Namespace) -> None:
    composer = Composer(command, options)
    with composer.explained():
        config = composer.compose(composer.overrides)
        if options.cfg:
            return print(OmegaConf.to_yaml(config, resolve=options.resolve), end="")
        _check_numbers(command, resolved(config))
        return import_module(f"kinesica.commands.{command}").main(config)


def _check_numbers(command: str, settings: dict[str, object]) -> None:
    for key, default in read_conf(f"{command}/config").items():
        kinds = {bool: (bool,), int: (int,), float: (int, float)}.get(type(default))
        if kinds and type(settings.get(key, default)) not in kinds:
            raise InputError(
                f"{key}={settings[key]} is not a valid value: give one like {default}."
            )
