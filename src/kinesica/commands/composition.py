"""Hydra, set up for one command, with its complaints turned into one line each."""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from kinesica.base.errors import InputError, unknown
from kinesica.commands.config_source import CompletedConfigs, Folders
from kinesica.commands.manual import config_folders
from kinesica.commands.overrides import as_override, with_cues_joined


class Composer:
    """Composes the configs of `command`. A user's `config_dir` comes before the built-in ones."""

    def __init__(self, command: str, options: argparse.Namespace) -> None:
        Folders.paths = config_folders(command)
        if options.config_dir:
            folder = Path(options.config_dir).expanduser()
            if not folder.is_dir():
                raise InputError(f"{folder}: no such config folder.")
            Folders.paths.insert(0, folder.resolve())
        Plugins.instance().register(Folders)
        Plugins.instance().register(CompletedConfigs)
        GlobalHydra.instance().clear()
        initialize(config_path=None, job_name=command, version_base="1.3")
        hydra: Any = GlobalHydra.instance().hydra
        self.hydra = hydra
        self.loader = GlobalHydra.instance().config_loader()
        # Hydra's own listing also walks its packaged groups, which takes a tenth of a second.
        groups = {g.relative_to(top).as_posix() for top in Folders.paths for g in top.rglob("*/")}
        self.groups = sorted(name for name in groups if "hydra" not in name)
        self.name: str = options.config_name
        sweeping = getattr(options, "multirun", False) or "hydra.mode=MULTIRUN" in options.overrides
        overrides = with_cues_joined(options.overrides)
        self.overrides = [as_override(typed, self.groups, sweeping) for typed in overrides]

    def first_choices(self) -> list[str]:
        """The overrides that pick a group's option, with each sweep cut to its first."""
        return [
            f"{override.key_or_group}={next(override.sweep_string_iterator())}"
            if override.is_sweep_override()
            else str(override.input_line)
            for override in OverridesParser.create(self.loader).parse_overrides(self.overrides)
            if override.key_or_group in self.groups
        ]

    def swept(self, presets: list[str]) -> dict[str, list[str]]:
        """The values of each key that the overrides sweep over, or else the config's `presets`."""
        parsed = OverridesParser.create(self.loader).parse_overrides([*presets, *self.overrides])
        return {
            key: list(override.sweep_string_iterator())
            for key, override in {each.key_or_group: each for each in parsed}.items()
            if override.is_discrete_sweep()
        }

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a mistake in the overrides or in a user's config into an `InputError`."""
        try:
            yield
        except (HydraException, ImportError, OmegaConfBaseException) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> InputError:
        message = str(error)
        if isinstance(error, MissingConfigException) and "/" in str(error.missing_cfg_file):
            group, _, option = str(error.missing_cfg_file).rpartition("/")
            return unknown(group, option, self.loader.get_group_options(group))
        if key := re.match(r"Could not override '(.+?)'", message):
            return self._unknown_key(key[1])
        if ambiguous := re.match(r"Ambiguous value for argument '(.+)'", message):
            return InputError(f"{ambiguous[1]} lists several values: add -m to sweep over them.")
        return InputError(" ".join(message.split("Config search path")[0].split()))

    def _unknown_key(self, key: str) -> InputError:
        """The refusal of `key`, with the valid keys of the deepest section that it names."""
        section = compose(self.name, self.first_choices())
        prefix = ""
        for part in key.split(".")[:-1]:
            if not isinstance(section.get(part), DictConfig):
                break
            section, prefix = section[part], f"{prefix}{part}."
        names = {*map(str, section), *([] if prefix else self.groups)}
        return unknown("setting", key, sorted(prefix + n for n in names if not n.startswith("_")))


def build(node: DictConfig | None) -> Any:
    """The object that `node` describes. Its arguments are plain: the library knows no Hydra."""
    return instantiate(node, _convert_="all")


def resolved(config: DictConfig, prefix: str = "") -> dict[str, Any]:
    """`config` as plain values, refused if it lacks one.

    A value that follows the seed or the launch is left as written, since runs that differ only in
    those have one configuration.
    """

    def value(key: str, written: Any) -> Any:
        if OmegaConf.is_missing(config, key):
            raise InputError(f"{prefix}{key}= is required.")
        if isinstance(written, dict):
            return resolved(config[key], f"{prefix}{key}.")
        if re.search(r"\$\{(seed\}|hydra|now:)", str(written)):
            return written
        node = config[key]
        return OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node

    plain: Any = OmegaConf.to_container(config)
    return {key: value(key, written) for key, written in plain.items()}


def given(config: DictConfig, *keys: str) -> dict[str, Any]:
    """Those of `keys` that are set, so that the others keep the library's defaults."""
    return {key: config[key] for key in keys if config[key] is not None}


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The leaves of nested `values`, under dotted keys."""
    leaves: dict[str, Any] = {}
    for name, value in values.items():
        key = f"{prefix}{name}"
        leaves |= flatten(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return leaves
