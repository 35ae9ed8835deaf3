"""Fitting any kernel, against GPyTorch used in the plain way."""

from dataclasses import replace
from functools import partial

import gpytorch
import numpy as np
import pytest
import torch
from gpytorch.constraints import Interval
from gpytorch.kernels import (
    Kernel,
    LinearKernel,
    MaternKernel,
    PeriodicKernel,
    PolynomialKernel,
    RQKernel,
    ScaleKernel,
)
from gpytorch.priors import LogNormalPrior, UniformPrior

from kinesica import Bagged, BestSingle, InputError, Joint, PedestrianGP, Scene, Single, Stochastic
from kinesica.crowd.fitting.marginal import KernelSpace
from kinesica.crowd.fitting.optimizers import LBFGS, Descent, Scoring
from kinesica.crowd.fitting.tracks import Tracks
from kinesica.crowd.fitting.traft_space import TraftSpace
from kinesica.crowd.simulation.simulated import simulate_crowd

STEPS = 14
CLOCK = torch.arange(1.0, STEPS + 1, dtype=torch.float64)


class Brownian(Kernel):
    """A user's own kernel, with an unconstrained parameter and no thought of batches."""

    def __init__(self):
        super().__init__()
        self.log_rate = torch.nn.Parameter(torch.zeros(()))

    def forward(self, x1, x2, **params):
        return self.log_rate.exp() * torch.minimum(x1, x2.mT)


def periodic(period):
    kernel = PeriodicKernel()
    kernel.period_length = period
    return kernel


KERNELS = {
    "sum": lambda: ScaleKernel(RQKernel()) + PolynomialKernel(2),
    "periodic": lambda: ScaleKernel(periodic(5.0)) + LinearKernel(),
    "product": lambda: ScaleKernel(MaternKernel() * periodic(5.0)) + LinearKernel(),
    "own": lambda: Brownian() + LinearKernel(),
    "bounded": lambda: ScaleKernel(MaternKernel(lengthscale_constraint=Interval(1.0, 2.0))),
    "each axis": lambda: ScaleKernel(MaternKernel(batch_shape=torch.Size([2]))),
}


class Plain(gpytorch.models.ExactGP):
    def __init__(self, kernel, targets):
        noise = gpytorch.likelihoods.GaussianLikelihood(batch_shape=kernel.batch_shape)
        super().__init__(CLOCK, targets, noise)
        self.covar_module = kernel
        self.double()

    def forward(self, times):
        return gpytorch.distributions.MultivariateNormal(0 * times[:, 0], self.covar_module(times))

    def objective(self):
        mll = gpytorch.mlls.ExactMarginalLogLikelihood(self.likelihood, self)
        return mll(self(CLOCK), self.train_targets).mean()

    def fit(self):
        optimizer = torch.optim.LBFGS(self.parameters(), max_iter=80, line_search_fn="strong_wolfe")

        def loss():
            optimizer.zero_grad()
            value = -self.objective()
            value.backward()
            return value

        optimizer.step(loss)
        return self


def drawn(kernel, people):
    """Tracks (people, 2, STEPS) from `kernel`, with each raw parameter a little off its start."""
    with torch.no_grad():
        for parameter in kernel.double().parameters():
            parameter += 0.3
        covariance = kernel(CLOCK).to_dense() + 0.05 * torch.eye(STEPS)
    white = torch.randn(people, 2, STEPS, 1, generator=torch.Generator().manual_seed(0)).double()
    tracks = (torch.linalg.cholesky(covariance) @ white)[..., 0]
    person, time = np.arange(people).repeat(STEPS), np.tile(0.4 * CLOCK, people)
    scene = Scene.from_rows(person, time, np.c_[time, time])  # which refuses what no walker does
    return tracks, replace(scene, position=tracks.mT.reshape(-1, 2).numpy())


def moved(before, after):
    pairs = zip(before.parameters(), after.parameters(), strict=True)
    return [bool(((old - new).abs() > 1e-4).all()) for old, new in pairs]


@pytest.mark.parametrize("make", KERNELS.values(), ids=KERNELS)
def test_a_joint_fit_moves_every_parameter_and_agrees_with_plain_gpytorch(make):
    tracks, scene = drawn(make(), 40)
    ours, theirs = Joint().fit(PedestrianGP(make()), [scene]), Plain(make(), tracks).fit()
    assert all(moved(PedestrianGP(make()), ours))
    scored = Plain(make(), tracks)
    scored.load_state_dict(ours.state_dict())
    assert scored.objective().item() == pytest.approx(theirs.objective().item(), abs=2e-4)
    with torch.no_grad():
        first, second = (gp.likelihood(gp(CLOCK)).covariance_matrix for gp in (scored, theirs))
    torch.testing.assert_close(first, second, rtol=0.03, atol=0.03)


def test_the_objective_is_gpytorchs_for_tracks_of_any_lengths():
    model = PedestrianGP(ScaleKernel(RQKernel(lengthscale_prior=LogNormalPrior(1.0, 0.3))))
    tracks, _ = drawn(RQKernel(), 3)
    paths = [track.T[:length] for track, length in zip(tracks, (STEPS, 4, 9), strict=True)]
    space = KernelSpace(model, Tracks(paths, list("abc"), 0.4))
    value, _ = space.pooled(paths).slope(space.current())
    rq = model.covar_module.base_kernel
    each = [model.likelihood(model.forward(CLOCK[: len(p)])).log_prob(p.T).sum() for p in paths]
    torch.testing.assert_close(
        value[0], sum(each) + rq.lengthscale_prior.log_prob(rq.lengthscale).sum()
    )


def test_the_batched_form_of_trafts_model_is_the_same_objective():
    tracks, model = Tracks.of([drawn(RQKernel(), 5)[1]]), PedestrianGP()
    model.log_hyperparameters = [[1.0, 0.2, 0.5, -1.0], [0.5, -0.3, 1.0, -2.0]]
    general, batched = KernelSpace(model, tracks), TraftSpace(model, tracks)
    values = [s.pooled(tracks.paths).slope(s.current())[0].sum() for s in (general, batched)]
    torch.testing.assert_close(*values)


@pytest.mark.parametrize(
    "optimizer", [LBFGS(), Descent(150, make=partial(torch.optim.Adam, lr=0.1))]
)
def test_every_optimizer_finds_what_scoring_finds(optimizer):
    make, scene = KERNELS["own"], drawn(KERNELS["own"](), 30)[1]
    first, second = (
        Joint().fit(PedestrianGP(make()), scene, (), o) for o in (Scoring(), optimizer)
    )
    torch.testing.assert_close(
        *(gp.marginal(CLOCK)[1] for gp in (first, second)), rtol=0.05, atol=0.01
    )


@pytest.mark.parametrize("strategy", [Single(), Bagged(), Stochastic(cycles=1), BestSingle(2)])
def test_every_strategy_moves_every_parameter(strategy):
    make, scene = KERNELS["sum"], drawn(KERNELS["sum"](), 3)[1]
    assert all(moved(PedestrianGP(make()), strategy.fit(PedestrianGP(make()), scene, scene)))


def test_a_period_need_not_be_given_a_first_value():
    scene, informed = simulate_crowd(10), periodic(50.0)
    first, second = (
        Joint().fit(PedestrianGP(ScaleKernel(kernel) + LinearKernel()), scene).likelihood.noise
        for kernel in (PeriodicKernel(), informed)
    )
    torch.testing.assert_close(first, second, rtol=0.1, atol=0)


def test_default_values_serve_any_unit():
    make, scene = lambda: ScaleKernel(MaternKernel()), drawn(KERNELS["bounded"](), 20)[1]
    pixels = replace(scene, position=300 * scene.position)
    small, large = (
        Joint().fit(PedestrianGP(make()), s).marginal(CLOCK)[1] for s in (scene, pixels)
    )
    torch.testing.assert_close(large / 300, small, rtol=0.03, atol=0.003)


def test_a_constant_mean_is_fitted_and_serves_map_coordinates():
    scene, fits = drawn(KERNELS["bounded"](), 20)[1], []
    for origin in 0, 5e6:
        gp = PedestrianGP(ScaleKernel(MaternKernel()))
        gp.mean_module = gpytorch.means.ConstantMean()
        Joint().fit(gp, replace(scene, position=scene.position + origin))
        mean, cholesky = gp.marginal(CLOCK)
        fits.append([mean - origin, cholesky])
    torch.testing.assert_close(*fits, rtol=0.03, atol=0.02)


def test_frozen_parameters_stay_and_priors_count():
    scene = drawn(KERNELS["sum"](), 10)[1]
    kernel = ScaleKernel(RQKernel(lengthscale_prior=LogNormalPrior(np.log(3), 0.001)))
    kernel.base_kernel.raw_alpha.requires_grad_(False)
    Joint().fit(PedestrianGP(kernel), scene)
    assert kernel.base_kernel.raw_alpha.item() == 0
    assert kernel.base_kernel.lengthscale.item() == pytest.approx(3, rel=0.01)

    traft = PedestrianGP()
    traft.likelihood.raw_noise.requires_grad_(False)
    assert moved(PedestrianGP(), Joint().fit(traft, scene)) == [False, True, True, True]


def test_a_uniform_prior_acts_as_a_bound():
    scene = drawn(KERNELS["bounded"](), 10)[1]
    limits = {"lengthscale_prior": UniformPrior(3, 4)}, {"lengthscale_constraint": Interval(3, 4)}
    fits = [Joint().fit(PedestrianGP(ScaleKernel(MaternKernel(**k))), scene) for k in limits]
    torch.testing.assert_close(*(gp.marginal(CLOCK)[1] for gp in fits), rtol=0.02, atol=0.002)


def test_a_fit_that_cannot_start_or_does_not_finish_says_so(caplog):
    scene = drawn(KERNELS["sum"](), 10)[1]
    with pytest.raises(InputError, match="not finite at the kernel's initial values"):
        Joint().fit(PedestrianGP(PolynomialKernel(400)), scene)
    Joint().fit(PedestrianGP(ScaleKernel(RQKernel())), scene, optimizer=Scoring(steps=1))
    assert "ran out of steps" in caplog.text
