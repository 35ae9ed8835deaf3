"""One job of a run or a sweep: claim its folder, do the work, and record how it ended.

A job's module has `read_data(config)`, which gives its data set and that data's record for
`Result.data`, and `main(config, dataset, run)`, which gives its metrics. It may also have
`OUTPUTS`, the names of the files that it writes besides the usual ones, and
`settle(config, typed_keys)`, which resolves in place what Hydra cannot compose, and returns what it
had to build for that, as further arguments of `main` by name.
"""

import inspect
import math
import platform
import random
import time
import traceback
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from pydoc import locate
from typing import Any

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, OmegaConfBaseException

from kinesica.base.arguments import one_of, random_seed, whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import checksum
from kinesica.base.metrics import finite
from kinesica.commands.composition import flatten, resolved
from kinesica.commands.conf import read_goals
from kinesica.runs.folder import Inputs, claim, holds_work
from kinesica.runs.result import CHECKPOINT_FILE, CONFIG_FILE, RESULT_FILE, Result

_PACKAGES = ("kinesica", "torch", "gpytorch", "pytorch-lightning", "hydra-core", "numpy")
_LIBRARIES = ("kinesica.", "torch.", "gpytorch.", "pytorch_lightning.")


def execute(command: str, config: DictConfig) -> tuple[Path, Result]:
    """Hydra's task. It returns a failure instead of raising it, so that a sweep goes on."""
    job = _Job(command, config)
    # A second command on the same folder waits here, and then finds the work done.
    with FileLock(job.folder / ".kinesica-lock"):
        try:
            job.perform()
        except Exception as error:
            job.fail(error)
    return job.folder, job.result


class _Job:
    """A job, whose `result` holds whatever is known of it so far."""

    def __init__(self, command: str, config: DictConfig) -> None:
        hydra = HydraConfig.get()
        self.config = config
        self.folder = Path(hydra.runtime.output_dir)
        self.choices = {
            group: option
            for group, option in hydra.runtime.choices.items()
            if option and not group.startswith("hydra/")
        }
        overrides: Any = OmegaConf.to_container(hydra.overrides.task)  # not resolved, but as typed
        self.started = time.perf_counter()
        self.claimed: bool | None = None  # None until the folder has been asked for
        self.result = Result(
            "failed",
            job=command,
            overrides=overrides,
            versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        )

    def perform(self) -> None:
        """Do the work and record it, unless its result is already in the folder."""
        from threadpoolctl import threadpool_limits

        config, command = self.config, import_module(f"kinesica.commands.{self.result.job}")
        if "experiment" in self.choices and config.get("experiment"):
            raise InputError("The experiment would be ignored: begin it with # @package _global_")
        _seed(random_seed(config.seed))
        built = command.settle(config, self.result.typed_keys) if hasattr(command, "settle") else {}
        values = resolved(config)
        unused = [key for key, value in values.items() if value is None]
        choices = {group: name for group, name in self.choices.items() if group not in unused}
        self._note(settings=flatten(values) | choices, seed=config.seed)
        _prepare(config)
        with threadpool_limits(config.threads):
            dataset, data = command.read_data(config)
            self._note(data=data)
            if earlier := self._claim(getattr(command, "OUTPUTS", ())):
                self.result = earlier
                return

            from kinesica.runs.run import Run  # which imports Lightning

            with closing(Run(self.folder)) as run:
                with run.output(CONFIG_FILE) as temporary:
                    OmegaConf.save(values, temporary)
                metrics = _defined(command.main(config, dataset, run, **built))
                run.summarise(self._chosen_settings(), metrics, read_goals().leading(metrics))
        self._save(status="finished", metrics=metrics, files=run.files)
        (self.folder / CHECKPOINT_FILE).unlink(missing_ok=True)

    def fail(self, error: Exception) -> None:
        """Record `error`, unless that would replace the record of other work."""
        self._note(status="failed", error=self._explain(error), traceback=traceback.format_exc())
        with suppress(InputError, OSError):  # the first error is the one to report
            if (self.claimed and not Result.read(self.folder).finished) or (
                self.claimed is None and not holds_work(self.folder)
            ):
                self._save()

    def _claim(self, outputs: tuple[str, ...]) -> Result | None:
        result, code = self.result, _users_code(self.result.settings)
        inputs = Inputs(result.settings, result.data["inputs"], result.versions["kinesica"], code)
        self._note(versions=result.versions | code)
        self.claimed = False
        earlier = claim(self.folder, inputs, (CONFIG_FILE, *outputs))
        self.claimed = True
        return earlier

    def _chosen_settings(self) -> dict[str, Any]:
        keys, settings = [*self.choices, *self.result.typed_keys, "seed"], self.result.settings
        return {key: settings[key] for key in keys if key in settings}

    def _note(self, **facts: Any) -> None:
        self.result = replace(self.result, **facts)

    def _save(self, **facts: Any) -> None:
        self._note(seconds=round(time.perf_counter() - self.started, 2), **facts)
        self.result.save(self.folder)

    def _explain(self, error: BaseException) -> str:
        """One line on `error`. Hydra wraps what a `_target_` raises, so its causes are searched."""
        while not isinstance(error, InputError | OSError) and error.__cause__:
            error = error.__cause__
        if isinstance(error, ArgumentError):
            return f"{self._key_of(error.name)} {error.complaint}"
        if isinstance(error, ConfigAttributeError):
            return f"{error.full_key}= is required."
        summary = str(error).partition("\n")[0]
        if isinstance(error, InputError | OSError | ImportError | OmegaConfBaseException):
            return summary
        return (
            f"{type(error).__name__}: {summary} (the traceback is in {self.folder / RESULT_FILE})"
        )

    def _key_of(self, argument: str) -> str:
        """The config key behind a refused `argument`, if only one typed key, or one key, fits."""
        for keys in (self.result.typed_keys, self.result.settings):
            fitting = {key for key in keys if f".{key}".endswith(f".{argument}")}
            if len(fitting) == 1:
                return fitting.pop()
        return argument


def _prepare(config: DictConfig) -> None:
    """Check and apply the settings that both jobs share."""
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    one_of(config.device, "device", ["cpu", *(["cuda", *gpus] if gpus else [])])
    torch.set_num_threads(whole_number(config.threads, "threads"))


def _seed(seed: int) -> None:
    import numpy as np
    import torch

    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)


def _users_code(settings: dict[str, Any]) -> dict[str, str]:
    """The checksum of each source file that holds a `_target_` of the user's own."""
    targets = [str(value) for key, value in settings.items() if key.endswith("_target_")]
    modules = [inspect.getmodule(locate(t)) for t in targets if not t.startswith(_LIBRARIES)]
    files = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
    return {file.name: checksum(file) for file in files}


def _defined(metrics: dict[str, Any]) -> dict[str, float]:
    """The finite `metrics`. Without one of its headline metrics, a run has no result."""
    if failed := [n for n in read_goals().leading(metrics) if not math.isfinite(metrics[n])]:
        raise InputError(f"The run has no result: {', '.join(failed)} came out as NaN or infinite.")
    return finite(metrics)
