import copy
import inspect
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from gpytorch.kernels import RQKernel, ScaleKernel

import kinesica
from kinesica.base.errors import InputError
from kinesica.commands.conf import read_conf
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.fitting.augmentation import Augmentation, BatchRng
from kinesica.crowd.fitting.examples import Examples
from kinesica.crowd.fitting.training import MixtureTraining
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.precedents import TrackIndex
from kinesica.crowd.model.query import Query
from kinesica.training.soap import SOAP

ADAM = partial(torch.optim.AdamW, lr=0.01)
BRIEF = MixtureTraining(steps=10, batch_size=32)


def small(neighbours=3, kernel="matern"):
    return MixtureForecaster(
        kernel,
        2,
        paths=3,
        neighbours=neighbours,
        reach=6,
        width=16,
        depth=1,
        precedents=4,
        far_reach=12,
    )


@pytest.fixture(autouse=True)
def few_validation_examples(monkeypatch):
    monkeypatch.setattr("kinesica.crowd.fitting.training.VALIDATION_EXAMPLES", 200)


@pytest.fixture(scope="module")
def scenes():
    return [kinesica.simulate_crowd(people=people, seed=people) for people in (12, 3)]


def fit(scenes, model=None, training=BRIEF, optimizer=ADAM, **options):
    return training.fit(model or small(), scenes[:1], scenes[1:], optimizer, **options)


class Watch(pl.Callback):
    """Keeps a weight, its rate and the validation loss of each epoch; crashes at epoch `kill`."""

    def __init__(self, kill=None):
        self.kill, self.weights, self.rates, self.losses = kill, [], [], []

    def on_train_batch_start(self, trainer, module, *_):
        if trainer.current_epoch == self.kill:
            raise MemoryError
        self.rates.append([group["lr"] for group in trainer.optimizers[0].param_groups])

    def on_train_epoch_end(self, trainer, module):
        self.weights.append(module.model.network.own.weight.detach().clone())
        self.losses.append(float(trainer.callback_metrics["validation/loss"]))


def circling(people, seed):
    """People who walk in circles, which no straight line foresees."""
    random, steps = np.random.default_rng(seed), np.arange(40)
    angles = random.uniform(0, 7, (people, 1)) + random.choice([-0.15, 0.15], (people, 1)) * steps
    points = 3 * np.stack([np.cos(angles), np.sin(angles)], -1).reshape(-1, 2)
    times = 0.4 * np.arange(people * 40)
    return Scene.from_rows(np.arange(people).repeat(40), times, points)


def test_training_learns_how_a_site_is_walked():
    training = replace(BRIEF, steps=120, augmentation=Augmentation.none())
    model = fit([circling(6, 0), circling(2, 1)], small(neighbours=0), training)
    windows = cut_windows([circling(2, 2)], 0.4, horizon=6)
    cases = windows.select(windows.complete)
    path = model.forecast(cases.history, horizon=6).path.numpy()
    assert np.linalg.norm(path - cases.future, axis=-1).mean() < 0.1  # a straight line: 0.62


def test_soap_resumes_to_the_same_model(scenes, tmp_path):
    options = {"optimizer": SOAP, "checkpoint": tmp_path / "checkpoint"}
    with pytest.raises(MemoryError):
        fit(scenes, callbacks=[Watch(kill=5)], **options)
    resumed, unbroken = fit(scenes, **options), fit(scenes, optimizer=SOAP)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_a_crashed_run_resumes_to_the_same_model(scenes, tmp_path):
    checkpoint, watch = tmp_path / "checkpoint", Watch()
    with pytest.raises(MemoryError):
        fit(scenes, checkpoint=checkpoint, callbacks=[Watch(kill=4)])
    unbroken = fit(scenes).state_dict()
    for _ in ("with epochs left", "with none left"):
        resumed = fit(scenes, checkpoint=checkpoint, callbacks=[watch])
        torch.testing.assert_close(resumed.state_dict(), unbroken, rtol=0, atol=0)
        assert len(watch.losses) == 6
    with pytest.raises(InputError, match="other data or settings"):
        fit([circling(3, 0), scenes[1]], checkpoint=checkpoint)
    with pytest.raises(InputError, match="other data or settings"):
        fit(scenes, optimizer=partial(ADAM, lr=0.02), checkpoint=checkpoint)
    with pytest.raises(InputError, match="other data or settings"):
        fit(scenes, small(neighbours=0), checkpoint=checkpoint)


def test_the_model_is_the_running_average_that_validated_best(scenes):
    class Spoil(Watch):
        def on_train_epoch_start(self, trainer, module):
            if trainer.current_epoch == 6:
                module.model.network.routes.bias.data += 100

    model = fit(scenes, callbacks=[watch := Spoil()])
    best, average = np.argmin(watch.losses), 0
    assert 0 < best < 6
    for step, weight in enumerate(watch.weights[: best + 1]):
        average = average + (weight - average) * 10 / (step + 10)
    torch.testing.assert_close(model.network.own.weight, average)


@pytest.mark.filterwarnings("ignore:::pytorch_lightning")
def test_any_trainer_can_train_the_module_and_the_rate_follows_its_length(scenes):
    module, data = replace(BRIEF, steps=20).prepare(small(), scenes[:1], scenes[1:], ADAM)
    quiet = {"accelerator": "cpu", "logger": False, "enable_checkpointing": False}
    pl.Trainer(max_epochs=2, callbacks=[watch := Watch()], **quiet).fit(module, data)
    np.testing.assert_allclose(watch.rates, np.outer([0.8, 0.6, 0.4, 0.2], [0.05, 0.01]))


def test_a_trained_model_is_trained_on_from_where_it_is(scenes):
    shipped = kinesica.load("pedestrians")
    tuned = fit(scenes, copy.deepcopy(shipped), optimizer=partial(torch.optim.AdamW, lr=1e-5))
    torch.testing.assert_close(tuned.state_dict(), shipped.state_dict(), rtol=0, atol=1e-3)
    assert not torch.equal(tuned.network.own.weight, shipped.network.own.weight)


def test_training_that_makes_a_trained_model_worse_leaves_it_as_it_was(scenes, caplog):
    shipped = kinesica.load("pedestrians").adapt(scenes[0])
    uphill = partial(torch.optim.AdamW, lr=1e-3, maximize=True)
    tuned = fit(scenes, copy.deepcopy(shipped), optimizer=uphill)
    torch.testing.assert_close(tuned.tensors(), shipped.tensors())
    assert tuned.site is not shipped.site  # it was calibrated anew
    assert "so it is unchanged" in caplog.text


def test_every_parameter_of_another_kernel_is_trained(scenes):
    model = small(kernel=ScaleKernel(RQKernel()))
    model.reset_parameters(0)
    before = copy.deepcopy(list(model.prior.parameters()))
    assert not any(map(torch.equal, before, fit(scenes, model).prior.parameters()))


def test_the_job_uses_the_optimizer_that_python_defaults_to():
    default = inspect.signature(BRIEF.fit).parameters["optimizer"].default
    job = read_conf("crowd/optimizer/adamw")
    assert job.pop("_target_") == f"torch.optim.{default.func.__name__}"
    assert job | {"betas": tuple(job["betas"])} == {"_partial_": True, **default.keywords}


def test_pixels_train_like_metres(scenes):
    magnified = [replace(scene, position=32 * scene.position) for scene in scenes]
    history = cut_windows(scenes[1:], 0.4).history[:20]
    in_metres, in_pixels = fit(scenes).forecast(history), fit(magnified).forecast(32 * history)
    np.testing.assert_allclose(in_pixels.path / 32, in_metres.path, atol=1e-4)


def test_training_sees_people_as_forecasting_does(scenes, monkeypatch):
    monkeypatch.setattr("kinesica.crowd.fitting.augmentation.WATCHED_SHARE", 1)
    network, windows = small().network, cut_windows(scenes[:1], 0.4)
    examples = Examples.cut(scenes[:1], [0.4], network, balance=0)
    row = int(np.flatnonzero(windows.complete)[-1])
    only = replace(examples, cdf=(torch.arange(len(windows)) >= row).double())
    drawn = only.draw(1, Augmentation.none(familiar=1), BatchRng(1, seed=0)).inputs
    query = Query.of(windows.history, 1.0, 1, None, windows.window, None, None, seed=0, step=1.0)
    seen = network.inputs(query, TrackIndex.of(scenes[0], 0.4, 1.0), until=windows.now / 0.4)
    assert drawn.present.any()
    assert drawn.precedents.left.all()
    found = drawn.precedents.points[0], seen.precedents.points[row]
    np.testing.assert_allclose(*map(abs, found), atol=1e-3)
    for name in ("past", "others"):  # up to the random mirror
        np.testing.assert_allclose(
            getattr(drawn, name)[0].abs(), getattr(seen, name)[row].abs(), atol=1e-4
        )


def test_what_cannot_be_trained_is_refused(scenes):
    with pytest.raises(InputError, match="must be a mixture"):
        fit(scenes, PedestrianGP())
    with pytest.raises(InputError, match="validation must be"):
        fit(scenes[:1])
    with pytest.raises(InputError, match="optimizer cannot be built"):
        fit(scenes, optimizer=partial(torch.optim.AdamW, lr=-1))
    with pytest.raises(InputError, match="nobody moves"):
        fit([replace(scene, position=0 * scene.position) for scene in scenes])


@pytest.mark.parametrize("rate", [30, 1e30])
def test_divergence_is_named(scenes, rate):
    with pytest.raises(InputError, match="diverged"):
        fit(scenes, optimizer=partial(torch.optim.SGD, lr=rate), gradient_clip_val=0)


@pytest.mark.parametrize(
    ("kind", "setting", "complaint"),
    [
        (MixtureTraining, {"weights": {"densty": 1.0}}, "Did you mean 'density'"),
        (MixtureTraining, {"weights": {"path": 0}}, "weights must"),
        (MixtureTraining, {"steps": 0}, "steps must"),
        (MixtureTraining, {"balance": 2}, "balance must"),
        (Augmentation, {"tempos": [0]}, "tempos must"),
        (Augmentation, {"tempos": 2}, "tempos must"),
        (Augmentation, {"noisy": 30}, "noisy must"),
    ],
)
def test_a_bad_setting_is_refused(kind, setting, complaint):
    with pytest.raises(InputError, match=complaint):
        kind(**setting)


def test_long_recordings_give_examples_from_start_to_end(monkeypatch, caplog):
    for module in ("examples", "training"):
        monkeypatch.setattr(f"kinesica.crowd.fitting.{module}.MOST_EXAMPLES", (500, 900))
    person, step = np.indices((200, 20)).reshape(2, -1)
    scene = Scene.from_rows(person, 0.4 * (person + step), np.c_[0.5 * step, person % 5])
    training = replace(BRIEF, augmentation=Augmentation.none(), most_searched=4000)
    model = small()
    examples = training.prepare(model, [scene, scene], [scene])[1].examples
    assert "spread evenly over the 8,000 positions" in caplog.text
    assert float(model.network.stride) == pytest.approx(0.5)
    assert len(examples.past) == pytest.approx(450, rel=0.05)
    assert examples.whereabouts[:, 2].mean() == pytest.approx(scene.time.mean() / 0.4, rel=0.05)
    assert examples.index.lengths.tolist() == [20] * 100
