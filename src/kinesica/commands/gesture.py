"""`kinesica gesture`: train a generator, tune it by duels, and score it on held-out speech."""

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError
from kinesica.commands.composition import build
from kinesica.commands.training import trainer_arguments
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.render.frames import draw_frames
from kinesica.gesture.render.page import write_page
from kinesica.gesture.training.fit import fit
from kinesica.preference.callback import TuneByDuels
from kinesica.runs.run import Run

OUTPUTS = ("gestures.bvh", "gestures.wav", "gestures.html")
PREVIEW_FPS = 12.5  # a GIF counts in hundredths of a second, and this keeps it in step


def read_data(config: DictConfig) -> tuple[Dataset, dict[str, str]]:
    dataset: Dataset = build(config.dataset)
    return dataset, {"checksum": dataset.checksum, "unit": "m", "inputs": dataset.checksum}


def main(config: DictConfig, dataset: Dataset, run: Run) -> dict[str, float]:
    preview = real_number(config.preview, "preview", least=0)
    recipe, optimizer = build(config.recipe), build(config.optimizer)
    trainer = trainer_arguments(config, run)
    architecture, evaluate = build(config.model), build(config.evaluation)

    generator = Generator(dataset.body, architecture)
    if "_target_" in config.tuner:
        tuning = build(config.tuner)
        prepare = tuning.plan(generator, build(config.judge), dataset, config.seed)
        duels = TuneByDuels(prepare, tuning.duels, tuning.flip, tuning.always_keep, config.seed)
        trainer["callbacks"].append(duels)
    else:
        _refuse_duel_settings()
    logged = fit(generator, dataset, recipe, optimizer, seed=config.seed, **trainer)
    metrics = {name: value for name, value in logged.items() if name.startswith("duel_metric/")}
    run.save_model(generator)
    if frames := round(preview * FPS):
        _preview(generator, dataset.validation[0][:frames], config.seed, run)
    return metrics | evaluate(generator.animate, dataset)


def _refuse_duel_settings() -> None:
    """Without a tuner, a judge does nothing. A sweep over tuners may set one for the others."""
    hydra = HydraConfig.get()
    if hydra.mode is RunMode.MULTIRUN and "tuner=none" in hydra.overrides.task:
        return
    for key in (override.partition("=")[0].lstrip("+") for override in hydra.overrides.task):
        if key.startswith(("judge", "tuner.")):
            raise InputError(f"{key}= has no effect without duels: add tuner=dbgd or tuner=reward.")


def _preview(generator: Generator, take: Take, seed: int, run: Run) -> None:
    motion, audio = generator.animate(take.prosody, seed), take.audio()
    with run.output("gestures.bvh") as path:
        motion.save(path)
    with run.output("gestures.wav") as path:
        audio.save(path)
    with run.output("gestures.html") as path:
        write_page(motion, audio, path, generator.body)
    run.animation("gestures", draw_frames(motion, PREVIEW_FPS, body=generator.body), PREVIEW_FPS)
    run.audio("gestures/speech", audio.samples, audio.rate)
