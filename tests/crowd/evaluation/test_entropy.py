from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel

from kinesica.base.errors import InputError
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.evaluation.entropy import Entropy
from kinesica.crowd.evaluation.noise import NoisyTruth
from kinesica.crowd.metrics.entropy import entropy, one_step_errors
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.simulation.simulators import ModelSimulator


@pytest.fixture
def model():
    model = PedestrianGP()
    model.log_hyperparameters = [np.log(4), 0, 0, np.log(0.1)]
    return model


def crossing(ticks=(range(3, 11), range(5, 12))):
    """Two people who pass each other closely."""
    person, tick = np.array([(p, tick) for p, own in enumerate(ticks) for tick in own]).T
    points = np.c_[(tick - 8) * (0.5 - person), 0.3 * person]
    return Scene.from_rows(person, 0.4 * tick, points + np.sin(tick)[:, None] / 20)


def test_entropy_is_that_of_the_uncentred_gaussian():
    errors = np.random.default_rng(0).normal([3, 0], [1, 2], (50, 2))
    expected = multivariate_normal(cov=np.mean([np.outer(e, e) for e in errors], 0)).entropy()
    assert entropy(torch.tensor(errors)) == pytest.approx(expected)


@pytest.mark.parametrize("goals", [False, True])
@pytest.mark.parametrize("absolute_clock", [False, True])
def test_errors_match_a_loop_on_scikit_learn(model, goals, absolute_clock):
    scene, expected = crossing(([3, 4, 5, 8, 9, 10], range(5, 12))), []
    kernel = Matern(4, nu=2.5) + DotProduct(1) + WhiteKernel(0.01)
    for times, points in scene.tracks():
        for now in np.flatnonzero(np.diff(times) < 0.5):
            ticks = (times - (0 if absolute_clock else times[now]))[:, None] / 0.4
            known = [*range(now + 1), *([-1] if goals else [])]
            gp = GaussianProcessRegressor(kernel, optimizer=None).fit(ticks[known], points[known])
            expected.append([times[now], *(points[now + 1] - gp.predict(ticks[[now + 1]])[0])])
    simulator = ModelSimulator(model, goals=goals, absolute_clock=absolute_clock)
    errors, now = one_step_errors(simulator, [scene])
    found = sorted(np.c_[now, errors[0]].tolist())
    np.testing.assert_allclose(found, sorted(expected), atol=1e-6)


def test_replayed_read_outs_match_the_forecasters_own(model):
    scene, plain = crossing(), ModelSimulator(model, goals=True, absolute_clock=True)
    weighted = replace(plain, readout=Readout(h=0.4, samples=20_000))
    replayed = one_step_errors(weighted, [scene]).values[0]
    cases = cut_windows([scene], 0.4, observed=10, horizon=1)
    guess = weighted.predict(cases, 1, torch.Generator().manual_seed(0))
    errors = (cases.future[:, 0] - guess[0].numpy())[np.argsort(cases.person, stable=True)]
    np.testing.assert_allclose(replayed, errors[~np.isnan(errors[:, 0])], atol=0.02)
    assert (replayed - one_step_errors(plain, [scene]).values[0]).abs().max() > 0.06


@pytest.mark.parametrize("absolute_clock", [False, True])
def test_sequences_are_scored_apart_and_one_seed_gives_one_result(model, absolute_clock):
    dataset = Dataset([], [], [crossing()], sequences=[(0, 3), (3, 9)])
    evaluate = Entropy(absolute_clock=absolute_clock)
    first, again, other = (evaluate(model, dataset, Readout(), seed).metrics for seed in (0, 0, 1))
    assert first == again != other
    assert 2 * first["entropy"] == first["entropy/sequence_1"] + first["entropy/sequence_2"]
    early = evaluate(model, Dataset([], [], [crossing()], sequences=[(0, 3)])).metrics["entropy"]
    assert early == evaluate(model, dataset).metrics["entropy/sequence_1"]


def test_known_noise_has_its_closed_form_entropy(model):
    metrics = NoisyTruth([0.1, 100], repeats=4000)(model, Dataset([], [], [crossing()])).metrics
    expected = np.log(2 * np.pi * np.e * np.array([0.1, 100]))
    np.testing.assert_allclose(list(metrics.values()), expected, atol=0.02)


def test_a_long_recording_is_sampled(straight, caplog):
    person, step = np.indices((200, 100)).reshape(2, -1)
    moves = np.random.default_rng(0).normal(0, 0.01, (200, 100, 2))
    position = (moves.cumsum(1).cumsum(1) + np.arange(200)[:, None, None]).reshape(-1, 2)
    dataset = Dataset([], [], [Scene.from_rows(person, 0.4 * (step + person), position)])
    errors = one_step_errors(ModelSimulator(straight), dataset.test, share=0.1).values[0]
    assert len(errors) == pytest.approx(1980, rel=0.05)
    found = Entropy(most_cases=2000)(straight, dataset).metrics["entropy"]
    assert found == pytest.approx(np.log(2 * np.pi * np.e * 0.01**2), abs=0.1)
    assert "about 2,000 of the 20,000 cases" in caplog.text


def test_many_short_recordings_keep_their_weight_in_a_sample(straight):
    step = np.arange(2000)
    long = Scene.from_rows(0 * step, 0.4 * step, np.outer(step, [0.5, 0]))
    scenes = [long, *[crossing([range(5)])] * 100]
    errors = one_step_errors(ModelSimulator(straight), scenes, share=0.02).values[0]
    assert (errors.norm(dim=1) > 1e-9).sum() <= 11  # a fiftieth of their 500 moments
    assert len(errors) >= 40


def test_what_cannot_give_a_sound_entropy_is_refused(straight, model, monkeypatch):
    step = np.arange(2000)
    scene = Scene.from_rows(step // 100, 0.4 * step, np.outer(step % 100, [0.5, 0]))
    dataset = Dataset([], [], [scene], sequences=[(0, 2), (2, 800)])
    with pytest.raises(InputError, match="most_cases leaves too few"):
        Entropy(most_cases=100)(straight, dataset)
    monkeypatch.setattr("kinesica.crowd.metrics.prefixes._MOST_PAIRS", 100_000)
    with pytest.raises(InputError, match="absolute_clock holds every track whole"):
        Entropy(absolute_clock=True).check(model, dataset)
