"""Fitting and scoring the first paper's GP, beside the loops that a user would write."""

import itertools
import warnings
from contextlib import suppress

import gpytorch
import numpy as np
import torch
from linear_operator.utils.errors import NanError, NotPSDError
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel

from benchmarks.harness import Race, case
from kinesica.commands.conf import read_conf
from kinesica.crowd.data.datasets import Dataset, ewap
from kinesica.crowd.data.read import read_scene
from kinesica.crowd.evaluation.entropy import Entropy
from kinesica.crowd.fitting.optimizers import Scoring
from kinesica.crowd.fitting.strategies import Fitting, Joint
from kinesica.crowd.fitting.tracks import Tracks
from kinesica.crowd.fitting.traft_space import TraftSpace
from kinesica.crowd.metrics.entropy import entropy, one_step_errors
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.igp import Readout

START = np.array([2.0, 2.0, -5.0, 0.0])  # from which L-BFGS finds the paper's values
POWERS = np.array([1, 2, -2, 2])


def in_pixels(data):
    return Dataset([read_scene(data / "ewap/seq_eth")], [], []).in_pixels().train


def sklearn_gp(theta, bounds=None):
    a, b, c, d = np.exp(POWERS * theta)
    limits = ["fixed"] * 4 if bounds is None else np.sort(np.exp(POWERS * bounds), axis=0).T
    kernel = (
        ConstantKernel(b, limits[1]) * Matern(a, limits[0], nu=2.5)
        + ConstantKernel(c, limits[2]) * DotProduct(1.0, "fixed")
        + WhiteKernel(d, limits[3])
    )
    return GaussianProcessRegressor(kernel, alpha=0)


def sklearn_fit(values, bounds):
    """The log likelihood that scikit-learn reaches on one axis of one track."""
    with warnings.catch_warnings(action="ignore"):
        fitted = sklearn_gp(START, bounds).fit(np.arange(1.0, len(values) + 1)[:, None], values)
    return fitted.log_marginal_likelihood_value_


class DenseGP(gpytorch.models.ExactGP):
    def __init__(self, times, values):
        noise = gpytorch.likelihoods.GaussianLikelihood()
        super().__init__(times, values, noise)
        self.curve = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(2.5))
        self.line = gpytorch.kernels.ScaleKernel(gpytorch.kernels.PolynomialKernel(1))
        a, b, c, d = np.exp(POWERS * START).tolist()
        self.curve.base_kernel.lengthscale, self.curve.outputscale = a, b
        self.line.outputscale, noise.noise = c, d

    def forward(self, times):
        covariance = self.curve(times) + self.line(times)
        return gpytorch.distributions.MultivariateNormal(0 * times[:, 0], covariance)


def gpytorch_fit(times, values, steps):
    model = DenseGP(times, values).double().train()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=steps, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        value = -likelihood(model(times), values)
        value.backward()
        return value

    exact, quiet = gpytorch.settings.max_cholesky_size, warnings.catch_warnings(action="ignore")
    with exact(len(times)), quiet, suppress(NotPSDError, NanError):  # giving up only saves it time
        optimizer.step(loss)


def per_agent(data, loop, against, every, check=None):
    scenes = in_pixels(data)
    tracks = Tracks.of(scenes)
    some, bounds = tracks.paths[::every], TraftSpace(PedestrianGP(), tracks).bounds

    def ours():
        model, fresh = PedestrianGP(), Tracks.of(scenes)
        space = TraftSpace(model, fresh)
        return Fitting(model, fresh, space, (), Scoring(), torch.Generator()).each(fresh.paths)

    return Race(
        ours=ours,
        baseline=lambda: [loop(axis, bounds) for path in some for axis in path.T],
        against=f"{against} (timed on every {every}th person)",
        must=50,
        baseline_scale=len(tracks.paths) / len(some),
        check=check and (lambda ours, theirs: check(ours[::every], theirs, some)),
    )


@case("Per-agent fits, all of EWAP's ETH scene")
def per_agent_against_sklearn(data, scratch):
    def no_worse(fitted, theirs, paths):
        model, total = PedestrianGP(), 0.0
        for model.log_hyperparameters, path in zip(fitted, paths, strict=True):
            mean, cholesky = model.marginal(torch.arange(1.0, len(path) + 1))
            normal = torch.distributions.MultivariateNormal(mean, scale_tril=cholesky)
            total += normal.log_prob(path.T).sum().item()
        assert total >= sum(theirs), (total, sum(theirs))

    def loop(axis, bounds):
        return sklearn_fit(axis.numpy(), torch.stack([bounds.low, bounds.high]).numpy())

    return per_agent(data, loop, "a scikit-learn loop", 4, no_worse)


@case("Per-agent fits, against GPyTorch")
def per_agent_against_gpytorch(data, scratch):
    def loop(axis, bounds):
        gpytorch_fit(torch.arange(1.0, len(axis) + 1).double()[:, None], axis, steps=50)

    return per_agent(data, loop, "a GPyTorch loop", 60)


@case("Joint fit, 51 people of EWAP's ETH scene")
def joint(data, scratch):
    (scene,) = in_pixels(data)
    scene = scene.select_people(
        np.isin(scene.ids.astype(int), range(174, 226)) & (scene.ids != "216")
    )
    paths = Tracks.of([scene]).paths
    times = torch.cat([200 * index + torch.arange(len(path)) for index, path in enumerate(paths)])
    return Race(
        ours=lambda: Joint().fit(PedestrianGP(), [scene]),
        baseline=lambda: gpytorch_fit(times.double()[:, None], torch.cat(paths)[:, 0], steps=20),
        against=f"one dense GPyTorch GP on {len(times)} points, 20 L-BFGS steps (one axis timed)",
        must=100,
        baseline_scale=2,
    )


def sklearn_errors(scene, now, theta, readout, repeats, random):
    """Algorithm 1 at one frame: fit every agent, then weigh `repeats` sets of joint samples."""
    paths, truth = [], []
    for times, points in scene.tracks():
        if times[0] <= now < times[-1]:
            ticks, later = np.round(times / scene.dt)[:, None], times > now
            known = np.r_[np.flatnonzero(~later), -1]
            gps = [
                sklearn_gp(theta[axis]).fit(ticks[known], points[known, axis]) for axis in (0, 1)
            ]
            draws = [gp.sample_y(ticks[later], repeats * readout.samples, random) for gp in gps]
            paths.append(np.reshape(draws, (2, -1, repeats, readout.samples)))
            truth.append(points[later][0])
    logs = np.zeros((repeats, readout.samples))
    for one, other in itertools.combinations(paths, 2):
        shared = min(one.shape[1], other.shape[1])
        squares = np.square(one[:, :shared] - other[:, :shared]).sum(0)
        logs += np.log1p(-readout.alpha * np.exp(-squares / (2 * readout.h**2))).sum(0)
    weights = softmax(logs, axis=1)
    guesses = [(path[:, 0] * weights).sum(-1).T for path in paths]
    return np.concatenate([y - guess for y, guess in zip(truth, guesses, strict=True)])


def sequences(data, refit):
    settings = read_conf("crowd/dataset/ewap_eth")
    published = read_conf("crowd/strategy/published")["strategy"]
    theta = np.array(published["table"][published["column"]])
    dataset = ewap(*(settings[key] for key in ("scene", "fps", "sequences", "ignore"))).in_pixels()
    model, readout, protocol = PedestrianGP(), Readout(h=11), Entropy(True, True)
    model.log_hyperparameters, model.unit = theta, "px"
    (scene,), now = (
        dataset.test,
        one_step_errors(protocol.simulator(model, None, 0), dataset.test, dataset.sequences).now,
    )
    frames = np.unique(now)[::40]

    def loop():
        fits = protocol.repeats if refit else 1
        settings = theta, readout, protocol.repeats // fits, np.random.RandomState(0)
        errors = [sklearn_errors(scene, frame, *settings) for frame in frames.repeat(fits)]
        return entropy(torch.tensor(np.concatenate(errors))).item()

    def agree(ours, theirs):
        errors, when = one_step_errors(
            protocol.simulator(model, readout, 0), [scene], dataset.sequences, protocol.repeats
        )
        assert abs(entropy(errors[:, np.isin(when, frames)].flatten(0, 1)) - theirs) < 0.1

    return Race(
        ours=lambda: protocol(model, dataset, readout),
        baseline=loop,
        against="a scikit-learn loop over frames and agents (timed on every 40th frame)",
        must=100,
        baseline_scale=len(now) / np.isin(now, frames).sum(),
        check=agree,
    )


case("Entropy of the 12 sequences with interaction; the loop refits for each of 5 repeats")(
    lambda data, scratch: sequences(data, refit=True)
)
case("Entropy of the 12 sequences with interaction; the loop fits once a frame")(
    lambda data, scratch: sequences(data, refit=False)
)
