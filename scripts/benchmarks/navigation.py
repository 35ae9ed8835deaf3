"""Planning, and the crowd evaluations."""

from itertools import combinations

import numpy as np
import torch
from scipy.stats import gaussian_kde
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel

import kinesica
from benchmarks.harness import Race, case
from benchmarks.workloads import GOAL, TIMES, crowd, planning_step
from kinesica.crowd.data.datasets import benchmark_fold
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.evaluation.displacement import Displacement
from kinesica.crowd.metrics.displacement import kde_nll, sampled_misses


def looped_igp(history, samples=100, h=0.5):
    """The paper's planner: a GP for each agent, and a potential for each sample and pair."""
    kernel = 4 * Matern(4, nu=2.5) + DotProduct() + WhiteKernel(1e-3)
    past, ahead = TIMES[::4, None], 0.4 * np.arange(1, 9)[:, None]
    robot = np.vstack([past, [[6.0]]]), np.vstack([np.zeros((len(past), 2)), GOAL])
    tracks = [robot, *((past, track[::4]) for track in history)]
    paths = [
        GaussianProcessRegressor(kernel, optimizer=None).fit(*track).sample_y(ahead, samples, seed)
        for seed, track in enumerate(tracks)
    ]
    logs = np.zeros(samples)
    for sample in range(samples):
        for one, other in combinations(paths, 2):
            squares = ((one[..., sample] - other[..., sample]) ** 2).sum(axis=1)
            logs[sample] += np.log1p(-np.exp(-squares / (2 * h**2))).sum()
    weights = np.exp(logs - logs.max())
    return paths[0] @ weights / weights.sum()


@case("A planning step among 50 people")
def plan(data, scratch):
    return Race(planning_step(50), lambda: looped_igp(crowd(50)), "the paper's IGP as a loop", 10)


@case("A planning step among 50 people and 40 m of wall")
def plan_in_time(data, scratch):
    walls = [[(-10, 2), (10, 2)], [(-10, -2), (10, -2)]]
    return Race(planning_step(50, walls), 0.05, "half of a 10 Hz loop", must=1)


@case("Reading the depot map and setting a goal on it")
def depot(data, scratch):
    model, file = kinesica.load("pedestrians"), data / "maps/depot.yaml"
    return Race(lambda: kinesica.Planner(model, (27, 9), obstacles=kinesica.read_map(file)))


@case("A planning step among 500 people")
def plan_large(data, scratch):
    return Race(planning_step(500))


@case("KDE-NLL of 364 cases, 2,000 samples each")
def kde(data, scratch):
    windows = cut_windows(benchmark_fold("eth").test, 0.4)
    cases = windows.select(windows.complete)
    forecast = kinesica.load("pedestrians").forecast(cases.history, groups=cases.window)

    def ours():
        return torch.cat(
            [kde_nll(part) for part in sampled_misses(forecast, cases.future, 2000, 0)]
        )

    def loop():
        for index in range(len(cases) // 4):
            samples = forecast[index].sample(2000)[:, 0].numpy()
            for step, point in enumerate(cases.future[index]):
                gaussian_kde(samples[:, step].T).logpdf(point)

    return Race(ours, loop, "a loop on SciPy's KDE", baseline_scale=4)


@case("`evaluation=displacement` on zara1's 2,356 cases")
def displacement(data, scratch):
    model, dataset = kinesica.load("pedestrians"), benchmark_fold("zara1")
    return Race(lambda: Displacement()(model, dataset))


@case("Full entropy of social force by EM, 30 people")
def em(data, scratch):
    scene = kinesica.simulate_crowd(30)
    return Race(lambda: kinesica.full_entropy(kinesica.SocialForceSimulator(), scene, noise=0.01))


@case("The six simpler metrics of social force, 300 people")
def similarity(data, scratch):
    scene = kinesica.simulate_crowd(300)
    return Race(lambda: kinesica.similarity(kinesica.SocialForceSimulator(), scene))
