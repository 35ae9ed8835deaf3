"""Hydra plug-ins that find the configs, and complete them with the defaults written in the code."""

import dataclasses
import inspect
from collections.abc import Iterator
from pathlib import Path
from pydoc import locate
from typing import Any, ClassVar

from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf
from yaml import YAMLError

from kinesica.base.errors import InputError
from kinesica.commands.overrides import WRITTEN, expand_home


class Folders(SearchPathPlugin):
    """Has Hydra search `paths`, in order, through `CompletedConfigs`."""

    paths: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for path in self.paths:
            search_path.append("kinesica", f"{CompletedConfigs.scheme()}://{path}")


class CompletedConfigs(ConfigSource):
    """A folder of YAML files, in which each of kinesica's `_target_`s gains its default arguments.

    So a default is written once, in a signature, and can still be overridden, swept and printed.
    """

    @staticmethod
    def scheme() -> str:
        return "kinesica"

    def load_config(self, config_path: str) -> ConfigResult:
        file = self._file(config_path)
        try:
            text = file.read_text(encoding="utf-8-sig")
            config = OmegaConf.create(_completed(OmegaConf.to_container(OmegaConf.create(text))))
        except (ValueError, YAMLError) as error:
            complaint = str(error).replace('in "<unicode string>",', "at")
            raise InputError(f"{file}: {' '.join(complaint.split())}") from error
        return ConfigResult(self.provider, self.full_path(), config, self._get_header_dict(text))

    def available(self) -> bool:
        return self.is_group("")

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return self._file(config_path).is_file()

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        names: list[str] = []
        for file in sorted(Path(self.path, config_path).iterdir()):
            self._list_add_result(
                names, str(Path(config_path, file.name)), file.name, results_filter
            )
        return names

    def _file(self, config_path: str) -> Path:
        return Path(self.path, self._normalize_file_name(config_path))


def _completed(node: Any) -> Any:
    """`node`, with ~ expanded in its outputs, and the defaults of kinesica's targets filled in."""
    if isinstance(node, list):
        return [_completed(child) for child in node]
    if not isinstance(node, dict):
        return node
    given = {key: _completed(child) for key, child in node.items()}
    given |= {key: expand_home(node[key]) for key in WRITTEN if isinstance(node.get(key), str)}
    if not str(node.get("_target_")).startswith("kinesica."):
        return given
    if not callable(target := locate(node["_target_"])):
        raise InputError(f"_target_ {node['_target_']} is no class or function.")
    defaults = _defaults(target)
    return given | {name: value for name, value in defaults if name not in given and _plain(value)}


def _defaults(target: Any) -> Iterator[tuple[str, Any]]:
    """The defaults of `target`'s parameters. Keyword-only ones are for callers, not for configs."""
    fields = dataclasses.fields(target) if dataclasses.is_dataclass(target) else ()
    factories = {field.name: field.default_factory for field in fields}
    for name, parameter in inspect.signature(target).parameters.items():
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            factory = factories.get(name)
            yield name, factory() if callable(factory) else parameter.default


def _plain(value: object) -> bool:
    if isinstance(value, dict | tuple | list):
        return all(map(_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | None)
