"""`kinesica crowd`: fit a pedestrian model, evaluate it and draw its forecasts."""

from omegaconf import DictConfig
from torch.linalg import LinAlgError

from kinesica.base.errors import InputError
from kinesica.commands.composition import build
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.evaluation.entropy import Entropy
from kinesica.crowd.evaluation.picture import forecast_pictures
from kinesica.crowd.evaluation.report import Evaluation, Report
from kinesica.crowd.fitting.optimizers import Optimizer
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout
from kinesica.runs.run import Run


def main(config: DictConfig, run: Run) -> dict[str, float]:
    model: Forecaster = build(config.model).to(config.device)
    strategy, optimizer = build(config.strategy), build(config.optimizer)
    readout = build(config.interaction.readout)
    evaluation: Evaluation = build(config.evaluation)
    _check_pairing(config, model, optimizer)
    dataset: Dataset = build(config.dataset)
    dataset = dataset.in_pixels() if config.unit == "px" else dataset
    run.record_data(dataset.checksum(), dataset.unit)

    model.unit = dataset.unit
    model = strategy.fit(
        model,
        dataset.train,
        dataset.validation,
        optimizer=optimizer,
        seed=config.seed,
        checkpoint=run.checkpoint_path,
        log=run.scalar,
    )
    model.save(run.model_path)

    try:
        report = _judge(config, evaluation, model, dataset, readout)
    except LinAlgError as error:
        raise InputError(
            "The model's covariance is singular on these tracks: give it more noise (d), or set "
            "evaluation.absolute_clock=false."
        ) from error
    for name, figure in report.figures.items():
        run.figure(name, figure)
    for name, (frames, fps) in report.animations.items():
        run.animation(name, frames, fps)
    return report.metrics


def _judge(
    config: DictConfig,
    evaluation: Evaluation,
    model: Forecaster,
    dataset: Dataset,
    readout: Readout | None,
) -> Report:
    """The evaluation's report, with what every run has: an entropy and pictures of forecasts."""
    report = evaluation(model, dataset, readout, config.seed)
    one_step = evaluation if isinstance(evaluation, Entropy) else build(config.one_step)
    metrics = report.metrics
    if "entropy" not in metrics:
        metrics = one_step(model, dataset, readout, config.seed).metrics | metrics
    pictures = forecast_pictures(model, dataset, one_step, readout, config.seed)
    return Report(metrics, pictures | report.figures, report.animations)


def _check_pairing(config: DictConfig, model: Forecaster, optimizer: object) -> None:
    if config.unit not in ("m", "px"):
        raise InputError(f"unit={config.unit}: choose m or px.")
    if model.network is None and config.interaction.get("neighbours"):
        raise InputError("interaction=learned needs model=mixture and strategy=mixture.")
    if model.network is not None and isinstance(optimizer, Optimizer):
        raise InputError(
            "model=mixture needs strategy=mixture and a torch optimizer, such as optimizer=adamw."
        )
