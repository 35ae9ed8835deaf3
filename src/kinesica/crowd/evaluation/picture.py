"""A look at what a model expects, beside what happened."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.windows import windows_at
from kinesica.crowd.evaluation.one_step import HORIZON, OneStep
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.plots import draw_forecast

_PEOPLE = 7  # enough to meet each other, few enough to tell apart
_PATHS = 25
_LONGEST = 100  # steps


def forecast_pictures(
    model: Forecaster,
    dataset: Dataset,
    protocol: OneStep,
    readout: Readout | None = None,
    seed: int = 0,
    count: int = 2,
) -> dict[str, Figure]:
    """Sampled paths at a moment in each of `count` parts of the first test scene.

    The moments depend on the data alone, so that the pictures of two runs can be compared.
    """
    scene, figures = dataset.test[0], {}
    for number, now in enumerate(_moments(dataset, count), start=1):
        cases = windows_at(scene, np.array([now]), dataset.dt, _LONGEST, _LONGEST)
        arrival = round(cases.goal_time.max() / dataset.dt)
        horizon = min(max(arrival, 1), _LONGEST) if protocol.goals else HORIZON
        forecast = protocol.forecast(model, cases, horizon, seed)
        shown = protocol.underway(cases, horizon)
        paths, best = forecast.sample(readout.samples if readout else _PATHS) * shown, forecast.path
        if readout is not None:
            best = readout(paths, generator=torch.Generator().manual_seed(seed))
        goals = "known" if protocol.goals else "unknown"
        title = f"{Path(*Path(scene.name).parts[-2:])} at {now:.1f} s, goals {goals}"
        seen, truth = cases.history[:, -8:], cases.future[:, :horizon]
        figure = draw_forecast(seen, paths[:_PATHS], best * shown, truth, scene, title)
        figures[f"forecast_{number}"] = figure
    return figures


def _moments(dataset: Dataset, count: int) -> list[float]:
    """The times at which nearest to `_PEOPLE` are in view, most of them in the middle of a walk."""
    scene = dataset.test[0]
    rows = np.arange(len(scene))
    first, stop = scene.offsets[scene.person], scene.offsets[scene.person + 1]
    midway = (rows >= first + 3) & (rows < stop - 10)
    times, moment, present = np.unique(scene.time, return_inverse=True, return_counts=True)
    merit = np.minimum(np.bincount(moment, midway), _PEOPLE) - 0.5 * abs(present - _PEOPLE)
    parts = np.array_split(np.arange(len(times)), min(count, len(times)))
    return [float(times[part[merit[part].argmax()]]) for part in parts]
