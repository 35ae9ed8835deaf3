"""The `kinesica` command. It only picks what to run, so that help appears at once."""

import argparse
import gc
import os
import sys
from importlib import import_module
from typing import NoReturn

from kinesica.base.errors import InputError, unknown
from kinesica.commands.manual import COMMANDS, command_help, overview


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}: see `{self.prog} --help`.")


def main(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        _dispatch(*arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; Python would flush and complain again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError) as error:
        print(f"kinesica: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def run() -> NoReturn:
    """The console script."""
    # Imports make about 400,000 long-lived objects. Searching them for garbage, again and again and
    # then at exit, would take a quarter of a short command's time.
    gc.set_threshold(500_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _dispatch(name: str = "--help", *arguments: str) -> None:
    if name in ("-h", "--help", "help"):
        print(overview())
    elif name == "--version":
        print("kinesica", import_module("importlib.metadata").version("kinesica"))
    elif name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    elif {"-h", "--help"} & set(arguments):
        print(command_help(name))
    else:
        parser = _Parser(f"kinesica {name}", add_help=False)
        COMMANDS[name].add_arguments(parser)
        options = parser.parse_intermixed_args(arguments)
        import_module(f"kinesica.commands.{COMMANDS[name].launcher}").launch(name, options)
