"""`kinesica crowd`: fit a pedestrian model, evaluate it and draw its forecasts."""

import os
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from kinesica.base.files import checksum
from kinesica.base.metrics import finite
from kinesica.commands.composition import build, flatten, resolved
from kinesica.commands.crowd_settings import scores_recordings, settle
from kinesica.commands.training import refuse_trainer, trainer_arguments
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.evaluation.displacement import Displacement
from kinesica.crowd.evaluation.picture import forecast_pictures
from kinesica.crowd.evaluation.report import Evaluation
from kinesica.crowd.fitting.strategies import Strategy
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.protocol import site_map
from kinesica.crowd.model.trainable import TrainableForecaster
from kinesica.crowd.simulation.linear_filter import LinearFilter
from kinesica.loading import load, model_path
from kinesica.runs.run import Run

__all__ = ["main", "read_data", "saved_model", "settle"]


def saved_model(path: str) -> Any:
    """The crowd model at `path`: a run folder, a model file, or "pedestrians"."""
    return load(path, kind="crowd")


def read_data(config: DictConfig) -> tuple[Dataset, dict[str, str]]:
    """The data set, and the checksums of what is scored and of all that the result depends on."""
    dataset: Dataset = build(config.dataset)
    dataset = dataset.in_pixels() if config.unit == "px" else dataset
    inputs = dataset.inputs_checksum()
    if files := _model_files(config.model):
        inputs = checksum(inputs.encode(), *files)
    record = {"checksum": dataset.checksum(), "unit": dataset.unit, "inputs": inputs}
    if dataset.error_unit != "m" and isinstance(build(config.evaluation), Displacement):
        record["error_unit"] = dataset.error_unit
    return dataset, record


def main(config: DictConfig, dataset: Dataset, run: Run, model: Any) -> dict[str, float]:
    """Fit `model` if the config has a strategy, save it, and return its metrics."""
    strategy = build(config.strategy)
    evaluation, readout = build(config.evaluation), build(config.interaction.readout)
    one_step = build(config.one_step) if scores_recordings(config) else None
    dataset, ours = dataset.on_map(site_map(model)), isinstance(model, TrainableForecaster)
    if ours:
        model.to(config.device)
        model.unit = model.unit if model.trained else dataset.unit
    for protocol in (evaluation, one_step):
        if isinstance(protocol, Evaluation):
            protocol.check(model, dataset, readout)
    options = _fitting_options(model, strategy, config, run)
    if strategy is not None:
        model = strategy.fit(model, dataset.train, dataset.validation, **options)
    elif isinstance(model, LinearFilter):
        model.fit(dataset.train)
    if ours:
        run.save_model(model)

    report = evaluation(model, dataset, readout, config.seed)
    metrics, figures = report.metrics, report.figures
    if one_step is not None:
        if "entropy" not in metrics:
            metrics = finite(one_step(model, dataset, readout, config.seed).metrics) | metrics
        figures = forecast_pictures(model, dataset, one_step, readout, config.seed) | figures
    for name, figure in figures.items():
        run.figure(name, figure)
    for name, (frames, fps) in report.animations.items():
        run.animation(name, frames, fps)
    return metrics


def _model_files(node: DictConfig) -> list[Path]:
    """A saved model's file, or those that are given to a forecaster of the user's own."""
    if node._target_ == f"{__name__}.{saved_model.__name__}":
        return [model_path(node.path)]
    texts = [value for value in flatten(resolved(node)).values() if isinstance(value, str)]
    return [Path(text) for text in texts if os.path.isfile(text)]  # noqa: PTH113 (any text is safe)


def _fitting_options(model: Any, strategy: Any, config: DictConfig, run: Run) -> dict[str, Any]:
    options = {"optimizer": build(config.optimizer), "seed": config.seed}
    if strategy is not None and isinstance(model, MixtureForecaster):
        return options | trainer_arguments(config, run)
    refuse_trainer(config)
    return options | {"logger": run.logger} if isinstance(strategy, Strategy) else options
