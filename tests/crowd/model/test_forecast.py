import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal

from kinesica.base.errors import InputError


@pytest.fixture(scope="module")
def forecast(shipped, crowd):
    return shipped.forecast(crowd)


def test_density_is_that_of_the_gaussian_mixture(forecast):
    points = forecast.sample(1, seed=0)[0]
    for agent, step in [(0, 0), (3, 5), (5, 11)]:
        parts = (
            forecast.weights[agent],
            forecast.means[agent, :, step],
            forecast.covariances[agent, :, step],
        )
        expected = sum(
            weight * multivariate_normal(mean, covariance).pdf(points[agent, step])
            for weight, mean, covariance in zip(*(part.numpy() for part in parts), strict=True)
        )
        assert forecast.log_density(points)[agent, step].exp() == pytest.approx(expected)


def test_samples_have_the_mixtures_moments(forecast):
    samples, apart = forecast.sample(20_000, seed=0), forecast.means - forecast.mean[:, None]
    spreads = apart.square() + forecast.covariances.diagonal(dim1=-2, dim2=-1)
    variance = (forecast.weights[..., None, None] * spreads).sum(1)
    assert ((samples.mean(0) - forecast.mean).abs() < 0.04 * variance.sqrt()).all()
    np.testing.assert_allclose(samples.var(0), variance, rtol=0.2)


def test_samples_are_new_at_each_call_unless_seeded(forecast):
    assert not torch.equal(forecast.sample(2), forecast.sample(2))
    assert torch.equal(forecast.sample(2, seed=1), forecast.sample(2, seed=1))


def test_regions_hold_their_share_of_samples(forecast):
    many = forecast[np.tile(np.arange(6), 150)]
    levels = many.level(many.sample(1, seed=5)[0])
    for share in (0.5, 0.9):
        assert (levels <= share).double().mean() == pytest.approx(share, abs=0.04)


def test_tubes_hold_their_share_of_whole_paths_and_are_wider_than_regions(forecast):
    many = forecast[np.tile(np.arange(6), 150)]
    paths = many.sample(1, seed=5)[0]
    for share in (0.5, 0.9):
        assert (many.path_level(paths) <= share).double().mean() == pytest.approx(share, abs=0.04)
    assert (many.level(paths) <= 0.9).all(-1).double().mean() < 0.85
    paths[0, 3], paths[1, 5:], paths[2] = 50.0, np.nan, np.nan
    levels = many.path_level(paths)
    assert levels[0] > 0.99
    assert levels[:3].isnan().tolist() == [False, False, True]


@pytest.mark.parametrize("k", [1, 5, 20, 30])
def test_representatives_cover_better_than_as_many_samples(forecast, k):
    paths, probabilities = forecast.weighted_representatives(k)
    assert paths.shape == (k, 6, 12, 2)
    np.testing.assert_allclose(probabilities.sum(0), 1, atol=1e-5)
    assert (probabilities.diff(dim=0) <= 0).all()
    futures = forecast.sample(300, seed=1)[:, None]
    drawn = forecast.sample(5 * k, seed=2).split(k)
    ours, *random = ((futures - x).norm(dim=-1).mean(-1).amin(1).mean() for x in (paths, *drawn))
    assert ours < np.mean(random)


def test_part_of_a_forecast_is_the_same_forecast(forecast):
    part = forecast[[4, 1]]
    assert torch.equal(part.path, forecast.path[[4, 1]])
    np.testing.assert_allclose(part.representatives(20), forecast.representatives(20)[:, [4, 1]])


def test_results_can_be_changed_in_place(shipped, crowd):
    forecast = shipped.forecast(crowd, destinations=[[0.0, 9.0]])
    parts = forecast.path, forecast.mean, forecast.weights, forecast.destination_probabilities
    assert not any(part.is_inference() for part in (*parts, forecast.sample(1), forecast.times))


def test_bad_counts_are_refused(forecast):
    for read in (forecast.sample, forecast.representatives):
        with pytest.raises(InputError, match="whole number"):
            read(0)
