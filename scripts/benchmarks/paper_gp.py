"""Fitting and scoring the first paper's GP, beside the strongest use of other libraries."""

import itertools

import gpytorch
import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel
from torch.nn.utils.rnn import pad_sequence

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
from kinesica.crowd.model.batches import like_lengths
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.kernels import log_scale

START = np.array([2.0, 2.0, -5.0, 0.0])  # from which L-BFGS finds the paper's values
POWERS = np.array([1, 2, -2, 2])


def in_pixels(data):
    return Dataset([read_scene(data / "ewap/seq_eth")], [], []).in_pixels().train


def sklearn_gp(theta):
    a, b, c, d = np.exp(POWERS * theta)
    kernel = b * Matern(a, nu=2.5) + c * DotProduct(1.0) + WhiteKernel(d)
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None)


class BatchedGP(torch.nn.Module):
    """The paper's GP from GPyTorch's own parts, with the batch `shape` and on log scales."""

    def __init__(self, shape):
        super().__init__()
        kernels, batch = gpytorch.kernels, {"batch_shape": torch.Size(shape)}
        matern = kernels.MaternKernel(2.5, lengthscale_constraint=log_scale(), **batch)
        self.curve = kernels.ScaleKernel(matern, outputscale_constraint=log_scale(), **batch)
        self.line = kernels.LinearKernel(variance_constraint=log_scale(), **batch)
        self.noise = gpytorch.likelihoods.GaussianLikelihood(None, log_scale(), **batch)
        self.raws = matern.raw_lengthscale, self.curve.raw_outputscale
        self.raws += self.line.raw_variance, self.noise.raw_noise
        self.double()

    def forward(self, theta, values):
        """The log likelihood of `values` (*shape, steps, tracks), which end in NaN, and its slopes.

        All tracks run on one clock, so a short one's Cholesky factor is a block of a long one's.
        """
        for raw, logs in zip(self.raws, np.moveaxis(POWERS * theta, -1, 0), strict=True):
            raw.data.copy_(torch.tensor(logs).view(raw.shape))
        times = torch.arange(1.0, values.shape[-2] + 1).double()[:, None]
        signal = self.curve(times).to_dense() + self.line(times ** torch.arange(2)).to_dense()
        noise = self.noise.noise[..., None] * torch.eye(len(times))
        cholesky = torch.linalg.cholesky(signal + noise)
        white = torch.linalg.solve_triangular(cholesky, values.nan_to_num(), upper=False)
        logs = cholesky.diagonal(dim1=-2, dim2=-1).log()[..., None] + 0.5 * np.log(2 * np.pi)
        total = -((0.5 * white.square() + logs) * ~values.isnan()).sum()
        slopes = [part.reshape(theta.shape[:-1]) for part in torch.autograd.grad(total, self.raws)]
        return total.item(), POWERS * torch.stack(slopes, -1).numpy()


def gpytorch_fit(values, bounds):
    """The log likelihood that L-BFGS-B reaches on `values`, as `BatchedGP` takes them."""
    model, shape = BatchedGP(values.shape[:-2]), (*values.shape[:-2], 4)
    limits = np.broadcast_to(bounds.T, (*shape, 2)).reshape(-1, 2)

    def loss(theta):
        with gpytorch.settings.lazily_evaluate_kernels(False):
            value, slopes = model(theta.reshape(shape), values)
        return -value, -slopes.ravel()

    start = np.broadcast_to(START, shape).ravel().clip(*limits.T)
    return -minimize(loss, start, jac=True, method="L-BFGS-B", bounds=limits).fun


def padded(paths):
    """(tracks, 2, steps)"""
    return pad_sequence(paths, batch_first=True, padding_value=np.nan).mT


def bounds_of(tracks):
    bounds = TraftSpace(PedestrianGP(), tracks).bounds
    return torch.stack([bounds.low, bounds.high]).numpy()


def require_as_likely(fitted, paths, theirs):
    """Our hyperparameters for each of `paths` must reach the baseline's log likelihood."""
    model, total = PedestrianGP(), 0.0
    for model.log_hyperparameters, path in zip(fitted, paths, strict=True):
        mean, cholesky = model.marginal(torch.arange(1.0, len(path) + 1))
        normal = torch.distributions.MultivariateNormal(mean, scale_tril=cholesky)
        total += normal.log_prob(path.T).sum().item()
    assert total >= theirs - 0.01, (total, theirs)


@case("Per-agent fits, all of EWAP's ETH scene")
def per_agent(data, scratch):
    scenes = in_pixels(data)
    tracks = Tracks.of(scenes)
    paths, bounds = tracks.paths, bounds_of(tracks)

    def ours():
        model, fresh = PedestrianGP(), Tracks.of(scenes)
        space = TraftSpace(model, fresh)
        return Fitting(model, fresh, space, (), Scoring(), torch.Generator()).each(fresh.paths)

    def batched():
        batches = like_lengths([len(path) for path in paths])
        values = (padded([paths[index] for index in batch])[..., None] for batch in batches)
        return sum(gpytorch_fit(batch, bounds) for batch in values)

    return Race(
        ours=ours,
        baseline=batched,
        against="GPyTorch, on batches of tracks of like length",
        check=lambda fitted, theirs: require_as_likely(fitted, paths, theirs),
    )


@case("Joint fit, 51 people of EWAP's ETH scene")
def joint(data, scratch):
    (scene,) = in_pixels(data)
    scene = scene.select_people(
        np.isin(scene.ids.astype(int), range(174, 226)) & (scene.ids != "216")
    )
    tracks = Tracks.of([scene])
    paths, bounds = tracks.paths, bounds_of(tracks)
    return Race(
        ours=lambda: Joint().fit(PedestrianGP(), [scene]).log_hyperparameters,
        baseline=lambda: gpytorch_fit(padded(paths).permute(1, 2, 0), bounds),
        against="a batched GPyTorch fit, with one factorisation for all tracks",
        check=lambda fitted, theirs: require_as_likely([fitted] * len(paths), paths, theirs),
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


@case("Entropy of the 12 sequences with interaction")
def sequences(data, scratch):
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
        settings = theta, readout, protocol.repeats, np.random.RandomState(0)
        errors = [sklearn_errors(scene, frame, *settings) for frame in frames]
        return entropy(torch.tensor(np.concatenate(errors))).item()

    def agree(ours, theirs):
        errors, when = one_step_errors(
            protocol.simulator(model, readout, 0), [scene], dataset.sequences, protocol.repeats
        )
        assert abs(entropy(errors[:, np.isin(when, frames)].flatten(0, 1)) - theirs) < 0.1

    return Race(
        ours=lambda: protocol(model, dataset, readout),
        baseline=loop,
        against="a scikit-learn loop that fits each agent once a frame (timed on every 40th frame)",
        baseline_scale=len(now) / np.isin(now, frames).sum(),
        check=agree,
    )
