"""One job of a run or a sweep: claim its folder, do the work, and record how it ended."""

import platform
import random
import sys
import time
import traceback
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from omegaconf import MISSING, DictConfig, OmegaConf

from kinesica.base.errors import InputError
from kinesica.base.files import write_text
from kinesica.commands.composition import flatten
from kinesica.commands.conf import read_goals
from kinesica.runs.result import CHECKPOINT_FILE, CONFIG_FILE, MODEL_FILE, RESULT_FILE, Result

_PACKAGES = ("kinesica", "torch", "gpytorch", "pytorch-lightning", "hydra-core", "numpy")


def execute(config: DictConfig) -> tuple[Path, Result]:
    """Hydra's task. It returns a failure instead of raising it, so that a sweep goes on."""
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    choices = {k: v for k, v in hydra.runtime.choices.items() if v and not k.startswith("hydra/")}
    pending = Result(
        "failed",
        job=hydra.job.name,
        seed=config.seed,
        overrides=list(hydra.overrides.task),
        settings=flatten(config) | choices,
        versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
    )
    # A second command on the same folder waits here, and then finds the work done.
    with FileLock(folder / ".lock"):
        try:
            if earlier := _claim(folder, OmegaConf.to_yaml(config)):
                print(f"{folder} finished earlier, and is kept as it is.", file=sys.stderr)
                return folder, earlier
        except InputError as refusal:
            return folder, replace(pending, error=str(refusal))
        result = _work(config, pending, folder)
        result.save(folder)
        if result.finished:
            (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        return folder, result


def _claim(folder: Path, config: str) -> Result | None:
    """Take `folder` for `config`, or return the result that this very config finished there."""
    file, earlier = folder / CONFIG_FILE, Result.read(folder)
    if not (file.exists() and file.read_text(encoding="utf-8") == config):
        trained = any((folder / name).exists() for name in (MODEL_FILE, CHECKPOINT_FILE))
        # Only a run that was refused, or failed with nothing to show, gives up its folder.
        if trained or earlier.finished or (file.exists() and not earlier.traceback):
            raise InputError(f"{folder} holds a run with other settings: choose another folder.")
        write_text(config, file)
    elif earlier.finished:
        return earlier
    (folder / RESULT_FILE).unlink(missing_ok=True)
    return None


def _work(config: DictConfig, pending: Result, folder: Path) -> Result:
    from threadpoolctl import threadpool_limits

    from kinesica.runs.run import Run

    run = Run(folder)
    started = time.perf_counter()
    try:
        _prepare(config)
        command = import_module(f"kinesica.commands.{pending.job}")
        with threadpool_limits(config.threads):
            metrics = {name: float(value) for name, value in command.main(config, run).items()}
        shown = [*HydraConfig.get().runtime.choices, *pending.typed_keys, "seed"]
        run.summarise(
            {key: pending.settings[key] for key in shown if key in pending.settings},
            metrics,
            read_goals().leading(metrics),
        )
        result = replace(pending, status="finished", metrics=metrics)
    except Exception as error:
        result = replace(pending, error=_describe(error, folder), traceback=traceback.format_exc())
    finally:
        run.close()
    return replace(result, data=run.data, seconds=round(time.perf_counter() - started, 2))


def _prepare(config: DictConfig) -> None:
    """Check and apply the settings that both jobs share."""
    import numpy as np
    import torch

    if missing := [key for key, value in flatten(config).items() if value == MISSING]:
        raise InputError(f"{missing[0]}= is required.")
    if type(config.seed) is not int or not 0 <= config.seed < 2**32:
        raise InputError(f"seed={config.seed}: give a whole number from 0 to {2**32 - 1}.")
    if type(config.threads) is not int or config.threads < 1:
        raise InputError(f"threads={config.threads}: give a whole number of at least 1.")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    devices = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if config.device not in devices:
        raise InputError(f"device={config.device}: this machine has only {', '.join(devices)}.")
    random.seed(config.seed)
    np.random.seed(config.seed)  # noqa: NPY002
    torch.manual_seed(config.seed)
    torch.set_num_threads(config.threads)


def _describe(error: BaseException, folder: Path) -> str:
    """One line on `error`. Hydra wraps what a `_target_` raises, so the chain is searched."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, InputError):
            return str(cause)
        error, cause = cause, cause.__cause__
    summary = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {summary} (the traceback is in {folder / RESULT_FILE})"
