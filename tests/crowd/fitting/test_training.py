from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import kinesica
from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.fitting.augmentation import Augmentation, Dice
from kinesica.crowd.fitting.examples import Examples
from kinesica.crowd.fitting.training import MixtureTraining
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.history import History
from kinesica.crowd.model.prior import Prior

ADAM = partial(torch.optim.AdamW, lr=0.01)
VARIETY = Augmentation(
    [1.3, -1], zoom=0.1, noisy=0.3, noise=0.5, gappy=0.2, swirl=1, told=0.2, alone=0.2
)
WEIGHTS = dict.fromkeys(
    ["density", "likelihood", "next", "path", "guided", "closest", "shares"], 1.0
)
BRIEF = MixtureTraining(10, 100, 32, 0.5, WEIGHTS, VARIETY)


def small(neighbours=3):
    return Forecaster.build(
        "matern", components=2, paths=3, neighbours=neighbours, memory=8, reach=6, width=16, depth=1
    )


@pytest.fixture(scope="module")
def scenes():
    return [kinesica.simulate_crowd(people=people, seed=people) for people in (12, 3)]


def fit(scenes, model=None, training=BRIEF, **options):
    return training.fit(model or small(), scenes[:1], scenes[1:], ADAM, **options)


def circling(people, seed):
    """People who walk in circles, which no straight line foresees."""
    random, steps = np.random.default_rng(seed), np.arange(40)
    angles = random.uniform(0, 7, (people, 1)) + random.choice([-0.15, 0.15], (people, 1)) * steps
    points = 3 * np.stack([np.cos(angles), np.sin(angles)], -1).reshape(-1, 2)
    times = 0.4 * np.arange(people * 40)
    return Scene.from_rows(np.arange(people).repeat(40), times, points)


def test_training_learns_how_a_site_is_walked():
    training = replace(BRIEF, steps=120, augmentation=Augmentation())
    model = fit([circling(6, 0), circling(2, 1)], small(neighbours=0), training)
    windows = cut_windows([circling(2, 2)], 0.4, horizon=6)
    cases = windows.select(windows.complete)
    path = model.forecast(cases.history, horizon=6).path.numpy()
    assert np.linalg.norm(path - cases.future, axis=-1).mean() < 0.1  # a straight line: 0.62


def test_a_killed_run_resumes_to_the_same_model(scenes, tmp_path):
    def die(tag, value, step):
        if step > 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(scenes, checkpoint=tmp_path / "checkpoint", log=die)
    steps = []
    resumed = fit(
        scenes, checkpoint=tmp_path / "checkpoint", log=lambda *line: steps.append(line[2])
    )
    assert min(steps) == 5
    torch.testing.assert_close(resumed.state_dict(), fit(scenes).state_dict(), rtol=0, atol=0)


def test_pixels_train_like_metres(scenes):
    magnified = [replace(scene, position=32 * scene.position) for scene in scenes]
    history = cut_windows(scenes[1:], 0.4).history[:20]
    in_metres, in_pixels = fit(scenes).forecast(history), fit(magnified).forecast(32 * history)
    np.testing.assert_allclose(in_pixels.path / 32, in_metres.path, atol=1e-4)


def test_training_sees_people_as_forecasting_does(scenes):
    network, windows = small().network, cut_windows(scenes[:1], 0.4)
    examples = Examples.cut(scenes[:1], [0.4], network, balance=0)
    row = int(np.flatnonzero(windows.complete)[40])
    only = replace(examples, chances=(torch.arange(len(windows)) >= row).double())
    drawn = only.draw(0, Augmentation(), Dice(1, torch.Generator().manual_seed(0))).view
    history = History.checked(windows.history, 1.0, None, windows.window)
    seen = network.view(history, torch.full((len(windows), 3), torch.nan, dtype=torch.float64))
    assert drawn.present.any()
    for name in ("past", "others"):  # up to the random mirror
        np.testing.assert_allclose(
            getattr(drawn, name)[0].abs(), getattr(seen, name)[row].abs(), atol=1e-4
        )


def test_what_cannot_be_trained_is_refused(scenes):
    with pytest.raises(InputError, match="model=mixture"):
        fit(scenes, Forecaster(Prior()))
    with pytest.raises(InputError, match="nobody moves"):
        fit([replace(scene, position=0 * scene.position) for scene in scenes])
    with pytest.raises(InputError, match="Did you mean 'density'"):
        fit(scenes, training=replace(BRIEF, weights={"densty": 1.0}))
    with pytest.raises(InputError, match="steps must"):
        replace(BRIEF, steps=0)
