"""Forecasting with the shipped mixture, and training one."""

from functools import partial

import numpy as np

import kinesica
from benchmarks.harness import Race, case, command
from kinesica.crowd.data.datasets import benchmark_fold
from kinesica.crowd.data.windows import cut_windows, windows_at

CALLS = 100


def repeat(work, calls=CALLS):
    return lambda: [work() for _ in range(calls)]


def best_and_twenty(model, history, dt):
    forecast = model.forecast(history, dt, horizon=round(4.8 / dt))
    return forecast.path, forecast.representatives(20)


@case("20 representative paths, median ETH/UCY window")
def representatives(data, scratch):
    folds = ("eth", "hotel", "univ", "zara1", "zara2")
    windows = cut_windows([scene for fold in folds for scene in benchmark_fold(fold).test], 0.4)
    windows = windows.around(windows.complete)
    sizes = np.diff(windows.offsets)
    history = windows.history[windows.window == sizes.argsort()[len(sizes) // 2]]
    model = kinesica.load("pedestrians")
    ours = repeat(lambda: model.forecast(history).representatives(20))
    return Race(ours, ours_scale=1 / CALLS)


def fullest_moment(data):
    """Grand Central, and the histories at its fullest moment, from the middle outwards."""
    scene = kinesica.read_scene(data / "grand_central" / "tracks.csv")
    times, counts = np.unique(scene.time, return_counts=True)
    peak = windows_at(scene, times[[counts.argmax()]], scene.dt, observed=5).history
    now = peak[:, -1]
    return scene, peak[np.linalg.norm(now - np.median(now, axis=0), axis=-1).argsort()]


def per_person(data, copies):
    """Grand Central's fullest moment, side by side `copies` times, against 30 people from it."""
    scene, peak = fullest_moment(data)
    few, width = peak[:30], np.array([np.ptp(peak[:, -1, 0]), 0])
    crowd = np.concatenate([peak + copy * width for copy in range(copies)])
    forecast = partial(best_and_twenty, kinesica.load("pedestrians"), dt=scene.dt)
    calls = 20 // copies
    return Race(
        repeat(partial(forecast, crowd), calls),
        repeat(partial(forecast, few)),
        "the cost per person at 30 people",
        must=1 / 1.5,
        ours_scale=1 / (calls * len(crowd)),
        baseline_scale=1 / (CALLS * len(few)),
    )


@case("Cost per person at Grand Central's peak")
def peak(data, scratch):
    return per_person(data, copies=1)


@case("Cost per person in ten times that crowd")
def tenfold(data, scratch):
    return per_person(data, copies=10)


@case("Adapting to all of Grand Central")
def adapting(data, scratch):
    scene = kinesica.read_scene(data / "grand_central" / "tracks.csv")
    return Race(partial(kinesica.load("pedestrians").adapt, scene), 10.0, "ten seconds", must=1)


def after_adapting(data, people):
    """The `people` nearest the middle of Grand Central's fullest moment."""
    scene, crowd = fullest_moment(data)
    models = (model := kinesica.load("pedestrians")).adapt(scene), model
    sides = (repeat(partial(best_and_twenty, m, crowd[:people], scene.dt), 20) for m in models)
    return Race(*sides, "unadapted", must=1 / 1.5, ours_scale=1 / 20, baseline_scale=1 / 20)


@case("A forecast after adapting, 10 people")
def few_adapted(data, scratch):
    return after_adapting(data, 10)


@case("A forecast after adapting, Grand Central's peak")
def many_adapted(data, scratch):
    return after_adapting(data, None)


@case("`kinesica crowd`, the default run")
def default_run(data, scratch):
    folders = (scratch / str(number) for number in range(CALLS))
    return Race(lambda: command("crowd", f"hydra.run.dir={next(folders)}")())
