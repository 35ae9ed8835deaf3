import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gaussian_kde

import kinesica
from kinesica.crowd.metrics.displacement import collisions, jointly_best, kde_nll, sampled_misses


@given(st.integers(0, 2**31), st.sampled_from([0.01, 1.0]), st.sampled_from([0.5, 2.0, 50.0]))
def test_kde_nll_equals_scipys(seed, thinness, distance):
    random = np.random.default_rng(seed)
    shape = np.diag([1, thinness]) @ np.linalg.qr(random.normal(size=(2, 2))).Q
    misses = (random.standard_t(4, (3, 300, 2)) + distance * random.normal(size=(3, 1, 2))) @ shape
    expected = -np.mean([max(gaussian_kde(step.T).logpdf([0, 0])[0], -20) for step in misses])
    found = kde_nll(torch.tensor(misses).float().permute(2, 0, 1)[:, None])
    assert found.item() == pytest.approx(expected, abs=1e-3)


def test_stepwise_draws_score_as_whole_sampled_paths_do():
    model = kinesica.load("pedestrians")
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


def test_one_wild_step_hits_those_in_its_way_and_costs_no_more_memory():
    paths = np.zeros((40, 100, 12, 2))
    paths[..., 0] = np.arange(100)[:, None]  # rows of people who stand a metre apart
    paths[0, 0, -1, 0] = 50
    tracemalloc.start()
    hits = collisions(paths.reshape(-1, 12, 2), np.arange(40).repeat(100), 0.2)
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.flatnonzero(hits).tolist() == list(range(51))
    assert used < 10 * paths.nbytes
