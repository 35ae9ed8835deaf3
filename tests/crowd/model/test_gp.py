import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from kinesica.base.errors import InputError
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.kernels import TraftKernel

LOGS = np.array([[3.3, 4.5, -3.0, -0.3], [2.4, 3.1, -3.4, -0.4]])
CURVES = {"matern": lambda scale: kernels.Matern(scale, nu=2.5), "squared_exponential": kernels.RBF}


def oracle(logs, times, values, kernel="matern"):
    a, b, c, d = np.exp(logs)
    full = b**2 * CURVES[kernel](a) + c**-2 * kernels.DotProduct(1) + kernels.WhiteKernel(d**2)
    return GaussianProcessRegressor(full, alpha=0, optimizer=None).fit(times[:, None], values)


def prior_with(logs, kernel="matern"):
    prior = PedestrianGP(TraftKernel(kernel, batch_shape=logs.shape[:-1]))
    prior.log_hyperparameters = torch.from_numpy(logs)
    return prior


def walks(agents, steps, seed=0):
    return 200 + np.random.default_rng(seed).normal(6, 2, (agents, steps, 2)).cumsum(1)


def test_hyperparameters_read_back():
    logs = np.stack([LOGS, LOGS / 2])
    np.testing.assert_allclose(prior_with(logs).log_hyperparameters, logs)


@pytest.mark.parametrize("kernel", CURVES)
@given(seed=st.integers(0, 99), length=st.integers(1, 9))
def test_padded_likelihood_matches_scikit_learn(kernel, seed, length):
    random = np.random.default_rng(seed)
    logs, times = LOGS + random.normal(0, 0.5, (2, 2, 4)), random.uniform(0.5, 2, (2, 9)).cumsum(1)
    positions = walks(2, 9, seed)
    times[0, length:] = positions[0, length:] = np.nan
    mean, cholesky = prior_with(logs, kernel).marginal(torch.tensor(times))
    normal = torch.distributions.MultivariateNormal(mean, scale_tril=cholesky)
    padding = np.isnan(times).sum(1, keepdims=True) * np.log(2 * np.pi) / 2
    ours = normal.log_prob(torch.tensor(positions).nan_to_num().mT).detach().numpy() + padding
    for track, count in enumerate([length, 9]):
        for axis in range(2):
            fit = oracle(
                logs[track, axis], times[track, :count], positions[track, :count, axis], kernel
            )
            assert ours[track, axis].item() == pytest.approx(fit.log_marginal_likelihood_value_)


@pytest.mark.parametrize("kernel", CURVES)
def test_the_papers_forecast_matches_scikit_learn(kernel):
    history, clock = walks(3, 9), 700 + np.arange(9.0)
    history[0, :3] = history[1, 4] = history[2, -1] = np.nan
    goals, arrivals = np.array([[300, 290], [np.nan, np.nan], [330, 310]]), np.array([5, 4, 11.5])
    model = prior_with(LOGS, kernel)
    model.step = 0.5
    forecast = model.forecast(
        history, 0.5, 6, times=clock / 2, goals=goals, goal_times=arrivals / 2
    )
    samples = forecast.sample(20_000).numpy()
    for agent, axis in np.ndindex(3, 2):
        values = np.r_[history[agent, :, axis], goals[agent, axis]]
        times, known = np.r_[clock, 708 + arrivals[agent]], ~np.isnan(values)
        fit = oracle(LOGS[axis], times[known], values[known], kernel)
        mean, covariance = fit.predict(709 + np.arange(6.0)[:, None], return_cov=True)
        np.testing.assert_allclose(forecast.path[agent, :, axis], mean, atol=1e-4)
        variances = forecast.covariances[agent, 0, :, axis, axis]
        np.testing.assert_allclose(variances, covariance.diagonal(), rtol=1e-4)
        drawn = np.cov(samples[:, agent, :, axis].T)
        np.testing.assert_allclose(drawn, covariance, atol=0.04 * covariance.max())


def test_new_hyperparameters_give_a_new_forecast():
    model, history = prior_with(LOGS), walks(2, 8)
    model.forecast(history)
    model.prior.log_hyperparameters = torch.from_numpy(LOGS / 2)
    fresh = prior_with(LOGS / 2)
    assert torch.equal(model.forecast(history).path, fresh.forecast(history).path)


def test_unknown_kernel_is_refused():
    with pytest.raises(InputError, match="squared_exponential"):
        PedestrianGP("rbf")
