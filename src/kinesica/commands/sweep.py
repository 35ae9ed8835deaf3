"""Start a job through Hydra, once or as a sweep, and report how it went."""

import argparse
import os
import re
import secrets
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import OmegaConf

from kinesica.base.errors import InputError
from kinesica.base.outputs import require_own
from kinesica.commands.composition import Composer
from kinesica.commands.conf import read_goals
from kinesica.commands.job import execute
from kinesica.commands.job_folders import JobFolders
from kinesica.runs.comparison import compare
from kinesica.runs.result import Result
from kinesica.runs.table import by_configuration
from kinesica.runs.terminal import print_result, print_table


def launch(command: str, options: argparse.Namespace) -> None:
    # The random part keeps apart two commands that start in the same second.
    stamp = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}"
    OmegaConf.register_new_resolver("stamp", lambda: stamp, replace=True)
    OmegaConf.register_new_resolver("job_folder", JobFolders(), replace=True)
    sys.path.append(str(Path.cwd()))  # where a `_target_` of the user's own is most likely to be
    composer = Composer(command, options)
    hydra, name, overrides = composer.hydra, composer.name, composer.overrides
    task = partial(execute, command)
    with composer.explained():
        if options.cfg:
            hydra.show_cfg(name, overrides, options.cfg, None, options.resolve)
        elif options.multirun or hydra.get_mode(name, overrides) == RunMode.MULTIRUN:
            _report_sweep(_sweep(composer, task))
        elif any(typed.startswith("hydra/launcher=") for typed in overrides):
            raise InputError("Only a sweep uses hydra/launcher: add -m.")
        else:
            overrides = _into(overrides, "hydra.run.dir", unused="hydra.sweep.dir")
            _report_run(*hydra.run(name, task, overrides).return_value)


def _sweep(composer: Composer, task: Callable) -> list[tuple[Path, Result]]:
    overrides = _into(composer.overrides, "hydra.sweep.dir", unused="hydra.run.dir")
    # Hydra first tries the keys on each group's default option, which may not have them.
    overrides = [*composer.first_choices(), *overrides, "hydra.mode=MULTIRUN"]
    master = composer.hydra.compose_config(composer.name, overrides, RunMode.MULTIRUN)
    HydraConfig.instance().set_config(master)
    # Hydra writes this file unasked. One from an earlier sweep of ours lists our config folders.
    record = Path(master.hydra.sweep.dir) / "multirun.yaml"
    if not (record.is_file() and re.search(rb"(?s)config_sources:.*kinesica", record.read_bytes())):
        require_own(record)
    presets = [
        f"{key}={values}" for key, values in (master.hydra.sweeper.get("params") or {}).items()
    ]
    existing = [folder.name for folder in record.parent.glob("*/")]
    folders = JobFolders(composer.swept(presets), existing)
    OmegaConf.register_new_resolver("job_folder", folders, replace=True)
    batches = composer.hydra.multirun(composer.name, task, overrides)
    return [job.return_value for batch in batches for job in batch]


def _into(overrides: list[str], key: str, unused: str) -> list[str]:
    """`overrides`, in which a folder named only by the `unused` key is `key`'s, and not ignored."""
    meant = [line.replace(unused, key, 1) for line in overrides if line.startswith(f"{unused}=")]
    return [*meant, *overrides]


def _report_run(folder: Path, result: Result) -> None:
    if not result.finished:
        raise InputError(result.error)
    print_result(result, read_goals())
    print(f"Run folder: {folder}")


def _report_sweep(jobs: list[tuple[Path, Result]]) -> None:
    if not jobs:
        raise InputError("The sweep has no values, and so no jobs.")
    if finished := {folder: result for folder, result in jobs if result.finished}:
        print_table(by_configuration(compare(finished, read_goals())))
    print(f"Sweep folder: {os.path.commonpath([folder.parent for folder, _ in jobs])}")
    if failures := [f"  {' '.join(r.overrides)}: {r.error}" for _, r in jobs if not r.finished]:
        raise InputError("\n".join([f"{len(failures)} of {len(jobs)} jobs failed:", *failures]))
