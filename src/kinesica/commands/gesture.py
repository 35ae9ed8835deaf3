"""`kinesica gesture`: train a generator, tune it by duels, and score it on held-out speech."""

from omegaconf import DictConfig
from pytorch_lightning import Callback, LightningModule, Trainer

from kinesica.base.errors import InputError
from kinesica.commands.composition import build
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.render.frames import draw_frames
from kinesica.gesture.render.page import write_page
from kinesica.gesture.training.fit import fit
from kinesica.gesture.training.recipe import Recipe
from kinesica.rating.simulation import duel_callback
from kinesica.runs.run import Run

PREVIEW_FPS = 12.5  # a GIF counts in hundredths of a second, and this keeps it in step


def main(config: DictConfig, run: Run) -> dict[str, float]:
    recipe = Recipe(**config.recipe)
    if not isinstance(config.preview, int | float) or config.preview < 0:
        raise InputError(f"preview={config.preview}: give a number of seconds from 0.")
    architecture, tuning, evaluate = map(build, (config.model, config.tuner, config.evaluation))
    dataset = build(config.dataset)
    run.record_data(dataset.checksum, "m")

    generator = Generator(dataset.body, architecture)
    callbacks: list[Callback] = [_Flush(run)]
    if tuning is not None:
        judge = build(config.judge)
        callbacks.append(duel_callback(tuning, judge, generator, dataset, config.seed, run.scalar))
    metrics = fit(
        generator,
        dataset,
        recipe,
        build(config.optimizer),
        seed=config.seed,
        device=config.device,
        devices=config.trainer.devices,
        checkpoint=run.checkpoint_path,
        callbacks=callbacks,
        log=run.scalar,
    )
    generator.save(run.model_path)
    if frames := round(config.preview * FPS):
        _preview(generator, dataset.validation[0][:frames], config.seed, run)
    return metrics | evaluate(generator.animate, dataset)


def _preview(generator: Generator, take: Take, seed: int, run: Run) -> None:
    motion, audio = generator.animate(take.prosody, seed), take.audio()
    motion.save(run.folder / "gestures.bvh")
    audio.save(run.folder / "gestures.wav")
    write_page(motion, audio, run.folder / "gestures.html", generator.body)
    run.animation("gestures", draw_frames(motion, PREVIEW_FPS, body=generator.body), PREVIEW_FPS)
    run.audio("gestures/speech", audio.samples, audio.rate)


class _Flush(Callback):
    """A process that DDP spawned would otherwise exit with its last curves unwritten."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.run.close()
