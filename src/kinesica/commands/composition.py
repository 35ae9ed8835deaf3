"""Hydra, set up for one command, with its complaints turned into one line each."""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from kinesica.base.errors import InputError, unknown
from kinesica.commands.conf import CONF


class Composer:
    """Composes the configs of `command`. A user's `config_dir` comes before the built-in ones."""

    def __init__(self, command: str, options: argparse.Namespace) -> None:
        search_path = create_config_search_path(str(CONF / command))
        search_path.append("shared", str(CONF / "shared"), anchor=SearchPathQuery("main"))
        if options.config_dir:
            if not Path(options.config_dir).is_dir():
                raise InputError(f"{options.config_dir}: no such config folder.")
            search_path.prepend("user", f"file://{Path(options.config_dir).resolve()}")
        version.setbase("1.3")
        GlobalHydra.instance().clear()
        self.hydra = Hydra.create_main_hydra2(command, search_path)
        self.name: str = options.config_name
        self.overrides = [_literal(override) for override in options.overrides]

    @cached_property
    def groups(self) -> list[str]:
        return [name for name in self.hydra.list_all_config_groups() if "hydra" not in name]

    def first_choices(self) -> list[str]:
        """The overrides that pick a group's option, with each sweep cut to its first."""
        return [
            f"{override.key_or_group}={next(override.sweep_string_iterator())}"
            if override.is_sweep_override()
            else str(override.input_line)
            for override in OverridesParser.create(self.hydra.config_loader).parse_overrides(
                self.overrides
            )
            if override.key_or_group in self.groups
        ]

    def compose(self, overrides: list[str]) -> DictConfig:
        """The config under `overrides`, without Hydra's own section."""
        config = self.hydra.compose_config(self.name, overrides, RunMode.RUN)
        return self.hydra.get_sanitized_cfg(config, "job")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a mistake in the overrides or in a user's config into an `InputError`."""
        try:
            yield
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> InputError:
        message = str(error)
        if isinstance(error, MissingMandatoryValue):
            return InputError(f"{error.full_key}= is required.")
        if isinstance(error, MissingConfigException) and "/" in str(error.missing_cfg_file):
            group, _, option = str(error.missing_cfg_file).rpartition("/")
            return unknown(group, option, self.hydra.config_loader.get_group_options(group))
        if key := re.match(r"Could not override '(.+?)'", message):
            return self._unknown_key(key[1])
        if ambiguous := re.match(r"Ambiguous value for argument '(.+)'", message):
            return InputError(f"{ambiguous[1]} lists several values: add -m to sweep over them.")
        return InputError(" ".join(message.split("Config search path")[0].split()))

    def _unknown_key(self, key: str) -> InputError:
        """The refusal of `key`, with the valid keys of the deepest section that it names."""
        section = self.hydra.compose_config(self.name, self.first_choices(), RunMode.RUN)
        prefix = ""
        for part in key.split(".")[:-1]:
            if not isinstance(section.get(part), DictConfig):
                break
            section, prefix = section[part], f"{prefix}{part}."
        names = {*map(str, section), *([] if prefix else self.groups)} - {"hydra"}
        return unknown("setting", key, sorted(prefix + n for n in names if not n.startswith("_")))


def _literal(override: str) -> str:
    """`override`, with its value quoted if it is text, such as a path, outside Hydra's grammar."""
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f"'{override}' is not a setting: write KEY=VALUE, or see --help.")
    try:
        OverridesParser.create().parse_overrides([override])
    except HydraException:
        return quoted(key, value)
    return override


def quoted(key: str, value: str) -> str:
    """The override that sets `key` to exactly the text `value`."""
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}"


def build(node: DictConfig | None) -> Any:
    """The object that `node` describes. Its arguments are plain: the library knows no Hydra."""
    return instantiate(node, _convert_="all")


def flatten(config: DictConfig) -> dict[str, object]:
    """The values of `config` under dotted keys, with interpolations left as they are written."""

    def leaves(node: object, key: str) -> Iterator[tuple[str, object]]:
        if isinstance(node, dict):
            for name, child in node.items():
                yield from leaves(child, f"{key}.{name}" if key else name)
        else:
            yield key, node

    return dict(leaves(OmegaConf.to_container(config), ""))
