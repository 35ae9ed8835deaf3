"""A look at what a model expects, beside what happened."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import windows_at
from kinesica.crowd.evaluation.entropy import Entropy
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import STANDARD_MEMORY, Forecaster, Samples
from kinesica.crowd.plots import draw_forecast
from kinesica.crowd.simulation.simulators import HORIZON

_PEOPLE = 7  # enough to meet each other, few enough to tell apart
_PATHS = 25  # drawn for each person
_LONGEST = 100  # steps
_MIDWAY = 3, 10  # sightings before and after that put a person in the middle of a walk


def forecast_pictures(
    model: Forecaster,
    dataset: Dataset,
    protocol: Entropy,
    readout: Readout | None = None,
    seed: int = 0,
    count: int = 2,
) -> dict[str, Figure]:
    """Sampled paths at a moment in each of `count` parts of the first scored scene.

    The forecaster is told what `protocol` reveals. The moments depend on the data alone, so that
    the pictures of two runs can be compared.
    """
    scene, figures = protocol.scenes(dataset)[0], {}
    simulator = protocol.simulator(model, readout, seed)
    for number, now in enumerate(_moments(scene, count), start=1):
        cases = windows_at(scene, np.array([now]), dataset.dt, _LONGEST, _LONGEST)
        arrival = round(cases.goal_time.max() / dataset.dt)
        horizon = min(max(arrival, 1), _LONGEST) if protocol.goals else HORIZON
        forecast = simulator.forecast(cases, horizon, seed)
        shown = simulator.underway(cases, horizon)
        most = min(len(forecast.paths), _PATHS) if isinstance(forecast, Samples) else _PATHS
        paths, best = forecast.sample(readout.samples if readout else most) * shown, forecast.path
        if readout is not None:
            best = readout(paths, generator=torch.Generator().manual_seed(seed))
        goals = "known" if protocol.goals else "unknown"
        title = f"{Path(*Path(scene.name).parts[-2:])} at {now:.1f} s, goals {goals}"
        seen, truth = cases.history[:, -STANDARD_MEMORY:], cases.future[:, :horizon]
        figure = draw_forecast(seen, paths[:_PATHS], best * shown, truth, scene, title)
        figures[f"forecast_{number}"] = figure
    return figures


def _moments(scene: Scene, count: int) -> list[float]:
    """In each of `count` parts of `scene`, a time with about `_PEOPLE` in the middle of a walk."""
    rows = np.arange(len(scene))
    first, stop = scene.offsets[scene.person], scene.offsets[scene.person + 1]
    midway = (rows >= first + _MIDWAY[0]) & (rows < stop - _MIDWAY[1])
    times, moment, present = np.unique(scene.time, return_inverse=True, return_counts=True)
    merit = np.minimum(np.bincount(moment, midway), _PEOPLE) - 0.5 * abs(present - _PEOPLE)
    parts = np.array_split(np.arange(len(times)), min(count, len(times)))
    return [float(times[part[merit[part].argmax()]]) for part in parts]
