"""Start a command that takes settings but keeps no run folder."""

import argparse
from importlib import import_module

from omegaconf import OmegaConf

from kinesica.base.arguments import flag
from kinesica.commands.composition import Composer, resolved
from kinesica.commands.conf import read_conf


def launch(command: str, options: argparse.Namespace) -> None:
    composer = Composer(command, options)
    with composer.explained():
        config = composer.compose(composer.overrides)
        if options.cfg:
            return print(OmegaConf.to_yaml(config, resolve=options.resolve), end="")
        settings = resolved(config)
        for key, default in read_conf(f"{command}/config").items():
            if isinstance(default, bool):
                flag(settings.get(key, default), key)
        return import_module(f"kinesica.commands.{command}").main(config)
