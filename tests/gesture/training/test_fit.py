from collections import defaultdict
from dataclasses import replace
from functools import partial

import pytest
import pytorch_lightning as pl
import torch

from kinesica.base.errors import InputError
from kinesica.commands.conf import read_conf
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.evaluation.report import evaluate
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import Architecture
from kinesica.gesture.model.phrases.model import PhraseArchitecture
from kinesica.gesture.training.crops import CropData
from kinesica.gesture.training.fit import fit, train_generator
from kinesica.gesture.training.module import ADAM, GestureModule
from kinesica.gesture.training.recipe import Recipe

SMALL = Architecture(24, 16, 4, order=1, feedback=True, noise=8, paced=True, rests=True)
BRIEF = Recipe(1, 1, 4, batches=1, batch_frames=32, sweeps=1, rollouts=4, rollout_frames=30)


@pytest.fixture(scope="module")
def dataset():
    return synthetic_dataset(takes=3, seconds=20, seed=0)


def trained(dataset, recipe=BRIEF, rate=0.01, **options):
    torch.manual_seed(0)
    generator = Generator(dataset.body, SMALL)
    fit(generator, dataset, recipe, partial(torch.optim.Adam, lr=rate), **options)
    return generator


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.fixture(scope="module")
def brief(dataset):
    return trained(dataset)


class Watch(pl.Callback):
    """Keeps the weights that each epoch starts with, and stops the run at the epoch `kill`."""

    def __init__(self, kill=None):
        self.kill, self.weights = kill, {}

    def on_train_epoch_start(self, trainer, module):
        if trainer.current_epoch == self.kill:
            raise MemoryError
        self.weights[trainer.current_epoch] = module.model.network.bottom.weights.clone()


def test_training_learns_to_move_with_new_speech(dataset):
    curves = defaultdict(list)

    class Curves(pl.Callback):
        def on_train_epoch_end(self, trainer, module):
            for tag, value in trainer.callback_metrics.items():
                curves[tag].append(float(value))

    recipe = replace(
        BRIEF, bottom_epochs=6, top_epochs=2, rollout_epochs=3, batches=30, rollouts=16
    )
    generator = trained(dataset, recipe, callbacks=[Curves()])
    for curve in ("bottom/reconstruction", "top/reconstruction", "rollout/loss"):
        assert curves[curve][-1] < 0.6 * curves[curve][0]
    scores = evaluate(generator.animate, dataset, baselines=False)
    assert 0.7 < scores["gesture/speed"] < 1.4
    assert scores["gesture/coupling"] > 0.8 * scores["human/coupling"]
    assert scores["gesture/diversity"] > 0.3


def test_one_seed_gives_one_model_whatever_the_test_data(dataset, brief):
    assert same_weights(brief, trained(replace(dataset, test=[])))
    assert not same_weights(brief, trained(dataset, seed=1))


@pytest.mark.parametrize("kill", [1, 5])
def test_a_resumed_run_equals_an_unbroken_one(dataset, brief, tmp_path, kill):
    checkpoint, watch = tmp_path / "last.ckpt", Watch()
    with pytest.raises(MemoryError):
        trained(dataset, checkpoint=checkpoint, callbacks=[Watch(kill)])
    assert same_weights(brief, trained(dataset, checkpoint=checkpoint, callbacks=[watch]))
    assert min(watch.weights) == kill
    assert same_weights(brief, trained(dataset, checkpoint=checkpoint))


@pytest.mark.parametrize(("last", "kept"), [(1.05, False), (1.5, True)])
def test_an_earlier_epoch_is_kept_only_if_it_validates_clearly_better(
    dataset, monkeypatch, last, kept
):
    def validate(module, crops):
        loss = [9.0, 9.0, 0.1, 0.1, 1.0, last][module.current_epoch]
        module.log("validation/loss", loss, batch_size=1)
        return {"loss": loss}

    monkeypatch.setattr(GestureModule, "validation_step", validate)
    generator = trained(dataset, callbacks=[watch := Watch()])
    assert torch.equal(generator.model.network.bottom.weights, watch.weights[5]) == kept


def test_the_short_call_seeds_the_first_weights_too(dataset, brief):
    options = {"recipe": BRIEF, "optimizer": partial(torch.optim.Adam, lr=0.01)}
    assert same_weights(brief, train_generator(dataset, SMALL, **options))


@pytest.mark.filterwarnings("ignore:::pytorch_lightning")
def test_any_trainer_can_train_the_module(dataset):
    recipe = replace(BRIEF, rollout_epochs=1, batches=2)
    torch.manual_seed(0)
    generator, data = Generator(dataset.body, SMALL), CropData(dataset, SMALL, recipe)
    module = GestureModule(generator, data, partial(torch.optim.Adam, lr=0.01))
    trainer = pl.Trainer(accelerator="cpu", max_epochs=3, logger=False, enable_checkpointing=False)
    trainer.fit(module, data)
    assert same_weights(generator, trained(dataset, recipe))
    assert [optimizer.param_groups[0]["lr"] for optimizer in trainer.optimizers] == [0, 0, 0]


def test_frames_limits_what_is_learned_from(dataset):
    cut = replace(dataset, train=[dataset.train[0][:100]])
    assert same_weights(trained(dataset, replace(BRIEF, frames=100)), trained(cut))


def test_the_job_uses_the_optimizer_that_python_defaults_to():
    job = read_conf("gesture/optimizer/adam")
    assert job == {"_target_": "torch.optim.Adam", "_partial_": True, **ADAM.keywords}
    assert ADAM.func is torch.optim.Adam


def test_a_generator_for_other_joints_is_refused(dataset):
    other = Body(dataset.body.mean_pose, dataset.body.anatomy, dataset.body.moving[:-1])
    with pytest.raises(InputError, match="dataset must have the joints"):
        fit(Generator(dataset.body, SMALL), replace(dataset, body=other))


def test_a_folder_is_not_taken_for_a_data_set():
    with pytest.raises(InputError, match="read_dataset"):
        train_generator("takes")


def test_an_hfcrbm_that_only_proposes_needs_half_the_rollouts():
    kinds = Architecture(), PhraseArchitecture()
    assert [Recipe().completed(kind).epochs for kind in kinds] == [24, 18]
    assert [Recipe(1, 1, 0).completed(kind).epochs for kind in kinds] == [2, 2]
    with pytest.raises(InputError, match="leaves rollout_epochs to the model"):
        Recipe().span("rollout")


def test_divergence_is_named(dataset):
    with pytest.raises(InputError, match=r"diverged.*lower lr"):
        trained(dataset, rate=1e30)


def test_a_past_may_be_longer_than_a_rollout(dataset):
    generator = train_generator(
        dataset, replace(SMALL, order=30), recipe=replace(BRIEF, rollout_epochs=1)
    )
    assert len(generator.animate(torch.zeros(5, 2))) == 5


@pytest.mark.parametrize(
    "change", [{"top_epochs": 0}, {"rollout_frames": 5}, {"rollouts": 9000}, {"frames": "all"}]
)
def test_a_bad_recipe_is_refused(change):
    with pytest.raises(InputError, match=next(iter(change))):
        replace(BRIEF, **change)


def test_a_model_that_does_not_rest_starts_without_a_swing(dataset):
    generator = train_generator(dataset, replace(SMALL, rests=False, noise=0), recipe=BRIEF)
    positions = generator.animate(torch.zeros(60, 2)).positions()
    assert float((positions[0] - positions[-1]).abs().max()) < 0.1  # centimetres
