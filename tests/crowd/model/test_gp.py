import numpy as np
import pytest
import torch
from gpytorch.kernels import PolynomialKernel, RQKernel, ScaleKernel
from gpytorch.means import ConstantMean
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.models import ExactGP
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from kinesica.base.errors import InputError
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.kernels import KernelCopies, TraftKernel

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


@pytest.mark.parametrize("batch_shape", [(), (2,)])
def test_it_is_a_gpytorch_model_whose_posterior_is_the_forecast(batch_shape):
    kernel = ScaleKernel(RQKernel(batch_shape=torch.Size(batch_shape))) + PolynomialKernel(2)
    gp, history = PedestrianGP(kernel), walks(1, 6) / 100
    gp.mean_module = ConstantMean().double()
    with torch.no_grad():
        for parameter in gp.parameters():
            parameter.normal_(generator=torch.Generator().manual_seed(parameter.numel()))
    assert isinstance(gp, ExactGP)
    assert gp.covar_module is kernel

    clock, targets = torch.arange(-5.0, 4).expand(2, -1)[..., None], torch.tensor(history[0].T)
    gp.set_train_data(clock[:, :6], targets)
    value = ExactMarginalLogLikelihood(gp.likelihood, gp)(gp(clock[:, :6]), targets)
    mean, cholesky = gp.marginal(clock[0, :6, 0])
    normal = torch.distributions.MultivariateNormal(mean, scale_tril=cholesky)
    torch.testing.assert_close(6 * value, normal.log_prob(targets))

    theirs, ours = gp.likelihood(gp.eval()(clock[:, 6:])), gp.forecast(history, horizon=3)
    torch.testing.assert_close(ours.path[0].T, theirs.mean)
    torch.testing.assert_close(ours.covariances[0, 0].diagonal(dim1=1, dim2=2).T, theirs.variance)


def test_trafts_kernel_serves_gpytorchs_own_prediction():
    gp, history = prior_with(LOGS), walks(1, 6)
    gp.set_train_data(torch.arange(-5.0, 1), torch.tensor(history[0].T))
    theirs, ours = gp.likelihood(gp.eval()(torch.arange(1.0, 4))), gp.forecast(history, horizon=3)
    torch.testing.assert_close(ours.path[0].T, theirs.mean)
    torch.testing.assert_close(ours.covariances[0, 0].diagonal(dim1=1, dim2=2).T, theirs.variance)


def test_copies_of_a_kernel_equal_gpytorchs_own_batch():
    scales, times = torch.arange(1.0, 7).view(3, 2), torch.rand(4, 1, 1, 5, 1)
    copies, batch = KernelCopies(RQKernel(), (3, 2)), RQKernel(batch_shape=torch.Size([3, 2]))
    batch.lengthscale = scales[..., None, None]
    for kernel, scale in zip(copies.kernels, scales.flatten(), strict=True):
        kernel.lengthscale = scale
    torch.testing.assert_close(copies(times).to_dense(), batch(times).to_dense())


def test_the_goal_of_someone_who_stands_on_it_still_counts():
    gp, history = prior_with(LOGS), np.full((1, 8, 2), 5.0)
    free, held = (gp.forecast(history, goals=goals) for goals in (None, [[5.0, 5.0]]))
    assert held.covariances[0, 0, -1].trace() < 0.9 * free.covariances[0, 0, -1].trace()


def test_map_coordinates_need_a_mean():
    with pytest.raises(InputError, match="map coordinates"):
        prior_with(LOGS).forecast(5e6 + walks(1, 8))


@pytest.mark.parametrize("inputs", [{"ard_num_dims": 2}, {"active_dims": [1]}])
def test_a_kernel_of_more_than_time_is_refused(inputs):
    with pytest.raises(InputError, match="one input, time"):
        PedestrianGP(ScaleKernel(RQKernel(**inputs)) + PolynomialKernel(1))


def test_a_clock_too_far_from_zero_is_refused():
    with pytest.raises(InputError, match="subtract a start"):
        prior_with(LOGS).forecast(walks(1, 8), times=1.7e9 + np.arange(8))
