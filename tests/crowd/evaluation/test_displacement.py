import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gaussian_kde

import kinesica
from kinesica.crowd.data.datasets import Dataset, benchmark_fold, split_people
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.evaluation.displacement import Displacement
from kinesica.crowd.metrics.displacement import collisions, jointly_best, kde_nll, sampled_misses


@pytest.fixture(scope="module")
def model():
    return kinesica.load("pedestrians")


def dataset_of(tracks, apart=0.0):
    """The `tracks` (people, steps, 2), each starting `apart` seconds after the one before."""
    person, step = np.indices(tracks.shape[:2]).reshape(2, -1)
    return Dataset(
        [], [], [Scene.from_rows(person, 0.4 * step + apart * person, tracks.reshape(-1, 2))]
    )


@given(st.integers(0, 2**31), st.sampled_from([0.01, 1.0]), st.sampled_from([0.5, 2.0, 50.0]))
def test_kde_nll_equals_scipys(seed, thinness, distance):
    random = np.random.default_rng(seed)
    shape = np.diag([1, thinness]) @ np.linalg.qr(random.normal(size=(2, 2))).Q
    misses = (random.standard_t(4, (3, 300, 2)) + distance * random.normal(size=(3, 1, 2))) @ shape
    expected = -np.mean([max(gaussian_kde(step.T).logpdf([0, 0])[0], -20) for step in misses])
    found = kde_nll(torch.tensor(misses).float().permute(2, 0, 1)[:, None])
    assert found.item() == pytest.approx(expected, abs=1e-3)


def test_stepwise_draws_score_as_whole_sampled_paths_do(model):
    walk = np.outer(np.arange(12), [0.3, 0.4])[None]
    forecast, truth = model.forecast(walk[:, :8], horizon=4), walk[:, 8:] + 0.02
    samples = forecast.sample(20000)[:, 0].numpy()
    expected = -np.mean([gaussian_kde(samples[:, t].T).logpdf(truth[0, t]) for t in range(4)])
    (misses,) = sampled_misses(forecast, truth, 20000, seed=0)
    assert kde_nll(misses).item() == pytest.approx(expected, abs=0.06)


def test_a_group_shares_its_best_path():
    errors = np.array([[1.0, 5, 2], [2, 2, 3]])[..., None]
    assert jointly_best(errors, np.array([0, 0, 1]))[:, 0].tolist() == [2, 2, 2]


def test_people_who_pass_through_each_other_between_steps_collide():
    paths = np.array(
        [[[0, 0], [1, 0]], [[1, 0.1], [0, 0.1]], [[1, 0.4], [0, 0.4]], [[0, 0], [1, 0]]]
    )
    assert collisions(paths, np.array([0, 0, 0, 1]), 0.2).tolist() == [True, True, False, False]


def test_errors_of_someone_who_stops_dead(model):
    track = np.outer(np.arange(20).clip(max=7), [0.5, 0])
    metrics = Displacement(kde_samples=0)(model, dataset_of(track[None])).metrics
    assert metrics["cases"] == 1
    assert metrics["constant_velocity/ade"] == pytest.approx(0.5 * 6.5)
    assert metrics["social_force/fde"] == pytest.approx(0.5 * 12)
    path = model.forecast(track[None, :8]).path[0].numpy()
    assert metrics["fde"] == pytest.approx(np.linalg.norm(path[-1] - track[-1]), abs=1e-4)
    assert "min_ade/two_or_more" not in metrics


def test_futures_drawn_from_the_model_are_covered_as_promised(model):
    past = np.outer(np.arange(8), [0.5, 0])[None]
    futures = model.forecast(past).sample(300)[:, 0].numpy()
    tracks = np.concatenate([past.repeat(300, axis=0), futures], axis=1)
    metrics = Displacement(kde_samples=200)(model, dataset_of(tracks, apart=20)).metrics
    assert metrics["coverage/50"] == pytest.approx(0.5, abs=0.06)
    assert metrics["coverage/90"] == pytest.approx(0.9, abs=0.04)
    assert metrics["min_ade"] < metrics["min_ade/random"] < metrics["ade"]


def test_goals_help_and_so_do_the_scenes_destinations(model):
    dataset = split_people([kinesica.simulate_crowd(60)])
    free, inferred, known = (
        Displacement(kde_samples=0, goals=goals)(model, dataset).metrics["fde"]
        for goals in ("unknown", "destinations", "known")
    )
    assert known < inferred < free


def test_tracks_that_are_too_short_are_refused(model):
    with pytest.raises(kinesica.InputError, match="20 steps"):
        Displacement()(model, dataset_of(np.outer(np.arange(19), [0.5, 0])[None]))


def test_the_benchmarks_own_figures(data, model):
    metrics = Displacement(kde_samples=0)(model, benchmark_fold("eth")).metrics
    assert metrics["cases"] == 364
    assert metrics["constant_velocity/ade"] == pytest.approx(1.075, abs=1e-3)
    assert metrics["constant_velocity/fde"] == pytest.approx(2.282, abs=1e-3)
