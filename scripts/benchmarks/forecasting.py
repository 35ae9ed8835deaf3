"""Forecasting with the shipped mixture, and training one."""

from functools import partial

import numpy as np
import pandas as pd

import kinesica
from benchmarks.harness import Race, case, command, repeat
from kinesica.crowd.data.windows import windows_at

CALLS = 100


def best_and_twenty(model, history, dt):
    forecast = model.forecast(history, dt, horizon=round(4.8 / dt))
    return forecast.path, forecast.representatives(20)


def large_forecast(scratch, people, megabytes, *settings, own_clocks=False):
    """The whole command, on 20 s of random walks that it adapts to."""
    random, shape = np.random.default_rng(0), (people, 50, 2)
    time = 0.4 * (np.arange(shape[1]) + own_clocks * random.random((people, 1)))
    steps = random.normal(0, 0.35, (people, 1, 2)) + random.normal(0, 0.03, shape)
    places = random.uniform(0, np.sqrt(6 * people), (people, 1, 2)) + steps.cumsum(1)
    table = pd.DataFrame(places.reshape(-1, 2), columns=["x", "y"])
    table = table.assign(id=np.arange(people).repeat(shape[1]), time=time.ravel())
    table.to_csv(scratch / "tracks.csv", index=False)
    files = f"input={scratch / 'tracks.csv'}", f"output={scratch / 'out.csv'}"
    return Race(command("forecast", *files, *settings), megabytes=megabytes)


@case("`kinesica forecast`, 20 people, `samples=1000`")
def many_samples(data, scratch):
    return large_forecast(scratch, 20, 1000, "samples=1000")


@case("`kinesica forecast`, 500 people on clocks of their own, `horizon=200`")
def own_clocks(data, scratch):
    return large_forecast(scratch, 500, 1000, "horizon=200", own_clocks=True)


@case("`kinesica forecast`, 5,000 people, `samples=100`")
def many_people(data, scratch):
    return large_forecast(scratch, 5000, 2000, "samples=100")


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
        repeat(partial(forecast, few), CALLS),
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
