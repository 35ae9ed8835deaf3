from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern, WhiteKernel

from kinesica.base.errors import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.fitting.optimizers import LBFGS, Descent, Scoring
from kinesica.crowd.fitting.strategies import Bagged, BestSingle, Fixed, Joint, Single, Stochastic
from kinesica.crowd.fitting.tracks import Tracks
from kinesica.crowd.fitting.traft_likelihood import Covariance, TraftLikelihood
from kinesica.crowd.fitting.traft_space import TraftSpace
from kinesica.crowd.metrics.entropy import entropy, one_step_errors
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.kernels import TraftKernel
from kinesica.crowd.simulation.simulators import ModelSimulator

TRUTH = np.array([2.0, 0.0, 0.0, -3.0])
CURVES = {"matern": partial(Matern, nu=2.5), "squared_exponential": RBF}
POWERS = np.array([1, 2, -2, 2])


def oracle(theta, kernel="matern"):
    a, b, c, d = np.exp(POWERS * theta)
    curve, line = ConstantKernel(b) * CURVES[kernel](a), ConstantKernel(c) * DotProduct(1, "fixed")
    return GaussianProcessRegressor(curve + line + WhiteKernel(d), alpha=0, optimizer=None)


def clock(steps):
    return np.arange(1.0, steps + 1)[:, None]


def drawn(people, seed=0):
    """Tracks that scikit-learn draws from the prior with the hyperparameters TRUTH."""
    paths = oracle(TRUTH).sample_y(clock(30), 2 * people, seed).reshape(30, people, 2)
    step, person = np.nonzero(clock(30) <= 15 + np.arange(people) % 16)
    return Scene.from_rows(person, 0.4 * step, paths[step, person])


def fit(strategy, train, **settings):
    return strategy.fit(PedestrianGP(), [train], **settings).log_hyperparameters


@given(
    st.sampled_from(list(CURVES)),
    st.lists(st.sampled_from([2, 3, 12]), min_size=1, max_size=8),
    st.integers(0, 99),
)
def test_likelihood_and_gradient_match_scikit_learn(kernel, lengths, seed):
    random = np.random.default_rng(seed)
    theta, tracks = random.uniform(-1, 1, 4), [random.normal(size=(n, 2)) for n in lengths]
    values, gradients = [], []
    for track in tracks:
        fitted = oracle(theta, kernel).fit(clock(len(track)), track[:, 1])
        value, gradient = fitted.log_marginal_likelihood(fitted.kernel_.theta, eval_gradient=True)
        values.append(value)
        gradients.append(gradient[[1, 0, 2, 3]] * POWERS)
    tracks, theta = [torch.tensor(track) for track in tracks], torch.tensor(theta)
    covariance = Covariance(TraftKernel(kernel).double())
    each = TraftLikelihood.separate(covariance, tracks).score(theta.expand(2 * len(tracks), 4))
    np.testing.assert_allclose(each.value[1::2], values, rtol=1e-6)
    np.testing.assert_allclose(each.gradient[1::2], gradients, rtol=1e-5, atol=1e-5)
    pooled = TraftLikelihood.pooled(covariance, tracks).score(theta.expand(2, 4))
    for total, parts in zip(pooled, each, strict=True):
        torch.testing.assert_close(total[1], parts[1::2].sum(0))


@pytest.mark.parametrize(
    "optimizer", [Scoring(), LBFGS(), Descent(200, make=partial(torch.optim.Adam, lr=0.05))]
)
def test_every_optimizer_recovers_the_generating_prior(optimizer):
    theta = fit(Joint(), drawn(200), optimizer=optimizer)
    np.testing.assert_allclose(theta[:, [0, 1, 3]], [TRUTH[[0, 1, 3]]] * 2, atol=0.15)


def test_scoring_climbs_as_high_as_lbfgs_on_each_track():
    tracks = Tracks.of([drawn(8)])
    space = TraftSpace(PedestrianGP(), tracks)
    likelihood = space.separate(tracks.paths)
    scoring, lbfgs = (
        likelihood.score(o.maximize(likelihood, space.start(likelihood), space.bounds)[-1]).value
        for o in (Scoring(), LBFGS())
    )
    assert (scoring > lbfgs - 0.1).all()


def test_bagging_is_the_mean_of_the_single_fits():
    scene = drawn(4)
    singles = torch.stack([fit(Single(agent), scene) for agent in scene.ids])
    torch.testing.assert_close(fit(Bagged(), scene), singles.mean(0), atol=1e-4, rtol=0)


def test_stochastic_settles_near_the_truth_and_follows_its_seed():
    scene, strategy = drawn(12), Stochastic(cycles=4)
    first, again, other = (fit(strategy, scene, seed=seed) for seed in (0, 0, 1))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    np.testing.assert_allclose(first[:, 3], TRUTH[3], atol=0.25)


def test_best_single_is_the_best_on_validation():
    train, validation = drawn(5), drawn(6, seed=1)

    def score(strategy):
        model = strategy.fit(PedestrianGP(), [train], [validation])
        return entropy(one_step_errors(ModelSimulator(model), [validation]).values[0]).item()

    singles = [score(Single(agent)) for agent in train.ids]
    assert score(BestSingle()) == pytest.approx(min(singles), abs=1e-4)
    assert max(singles) > min(singles) + 0.01


@pytest.mark.parametrize("strategy", [Single(), Joint(), Bagged(), Stochastic(cycles=2)])
def test_flawless_tracks_do_not_degenerate(strategy):
    step = np.tile(np.arange(10), 3)
    speed = np.repeat([0.5, 0.4, 0], 10)
    lines = Scene.from_rows(speed, 0.4 * step, np.c_[speed * step, 0 * step])
    model = strategy.fit(PedestrianGP(), [lines])
    assert entropy(
        one_step_errors(ModelSimulator(model, goals=True, absolute_clock=True), [drawn(3)]).values[
            0
        ]
    ).isfinite()


def test_tracks_are_cut_at_gaps_and_into_bounded_pieces():
    time = 0.4 * np.r_[0:6, 9:11, 20:470]
    tracks = Tracks.of([Scene.from_rows(0 * time, time, np.c_[time, time])])
    assert [len(path) for path in tracks.paths] == [6, 150, 150, 150]
    np.testing.assert_allclose(torch.cat(tracks.paths)[:, 0], np.delete(time, [6, 7]))


def test_curves_end_at_the_result():
    rows = []
    theta = fit(
        Joint(), drawn(20), logger=SimpleNamespace(log_metrics=lambda row, _: rows.append(row))
    )
    assert rows[-1]["train/log_likelihood"] > rows[0]["train/log_likelihood"]
    assert rows[-1]["hyperparameters/d_noise/axis_1"] == pytest.approx(theta[1, 3])


def test_refusals():
    scene = drawn(3)
    with pytest.raises(InputError, match="not among the training people: 0, 1, 2"):
        fit(Single("nobody"), scene)
    for values in [1, 2, 3], [0, 0, 0, np.nan], [0, 900, 0, 0], "abcd":
        with pytest.raises(InputError, match=r"\[a,b,c,d\]"):
            fit(Fixed(values), scene)
    with pytest.raises(InputError, match=r"optimizer must be Scoring\(\)"):
        fit(Joint(), scene, optimizer="lbfgs")
    with pytest.raises(InputError, match="origin"):
        fit(Joint(), Scene.from_rows(scene.person, scene.time, scene.position + 5e6))


def test_a_long_recording_is_sampled_but_keeps_the_named_agent(monkeypatch, caplog):
    scene = drawn(40)
    strategies = Joint(), *(Single(id_) for id_ in scene.ids[:2])
    whole = [each.fit(PedestrianGP(), scene).log_hyperparameters for each in strategies]
    monkeypatch.setattr("kinesica.crowd.fitting.strategies.MOST_ROWS", len(scene) / 2)
    for strategy, expected in zip(strategies, whole, strict=True):
        found = strategy.fit(PedestrianGP(), scene).log_hyperparameters
        assert found[:, 3].tolist() == pytest.approx(expected[:, 3].tolist(), abs=0.1)
    assert caplog.text.count("an even sample of 50% of the tracks") == 1
