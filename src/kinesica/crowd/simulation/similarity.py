"""The simpler metrics that Wolinski et al. list for comparing a simulation with a recording.

Each takes two scenes with the same rows, and is zero when they agree. `cell` is the length over
which flow and density are measured; the others have no use for it.
"""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.spatial.distance import pdist

from kinesica.base.arguments import one_of, real_number
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.simulation.simulators import Simulator
from kinesica.crowd.simulation.social_force import close_pairs
from kinesica.crowd.simulation.timeline import Timeline

log = logging.getLogger(__name__)

CELL_STRIDES = 2.5  # the default cell, in the recording's mean steps: about a metre


def absolute_difference(recorded: Scene, simulated: Scene, cell: float) -> float:
    """The mean distance between where people were and where the simulation has them."""
    return _mean(np.linalg.norm(recorded.position - simulated.position, axis=1))


def path_length(recorded: Scene, simulated: Scene, cell: float) -> float:
    """The mean difference in how far each person walks."""

    def lengths(scene: Scene) -> ndarray:
        return np.array([np.hypot(*np.diff(path, axis=0).T).sum() for _, path in scene.tracks()])

    return _mean(abs(lengths(recorded) - lengths(simulated)))


def inter_pedestrian_distance(recorded: Scene, simulated: Scene, cell: float) -> float:
    """The mean difference in the distance between two people, over all pairs and frames."""
    total, pairs = 0.0, 0
    for rows in pd.Series(recorded.time).groupby(recorded.time).indices.values():
        differences = abs(pdist(recorded.position[rows]) - pdist(simulated.position[rows]))
        total, pairs = total + differences.sum(), pairs + len(differences)
    return float(total / pairs) if pairs else np.nan


def vorticity(recorded: Scene, simulated: Scene, cell: float) -> float:
    """The mean difference in the flow's curl, per second, over the cells where both have one."""
    return _mean((curl(recorded, cell) - curl(simulated, cell)).abs())


def fundamental_diagram(recorded: Scene, simulated: Scene, cell: float) -> float:
    """The mean difference in speed at equal density, over the recording's steps."""
    real, other = speed_by_density(recorded, cell), speed_by_density(simulated, cell)
    return _mean((real["mean"] - other["mean"]).abs().reindex(real.index.repeat(real["count"])))


def curl(scene: Scene, cell: float) -> pd.Series:
    """∂v/∂x - ∂u/∂y of the cells' mean velocities, by central differences; NaN beside a gap."""
    rows, velocity = _velocities(scene)
    column, row = np.floor(scene.position[rows] / cell).astype(int).T
    flow = pd.DataFrame(velocity, columns=["u", "v"]).groupby([column, row]).mean()

    def beside(component: str, right: int, up: int) -> ndarray:
        return flow[component].reindex([(i + right, j + up) for i, j in flow.index]).to_numpy()

    spin = beside("v", 1, 0) - beside("v", -1, 0) - beside("u", 0, 1) + beside("u", 0, -1)
    return pd.Series(spin / (2 * cell), flow.index)


def speed_by_density(scene: Scene, cell: float) -> pd.DataFrame:
    """The `mean` speed and `count` of steps at each density, measured over a radius of `cell`."""
    frame = np.unique(scene.time, return_inverse=True)[1]
    near = np.bincount(close_pairs(scene.position, cell, frame).ravel(), minlength=len(scene))
    rows, velocity = _velocities(scene)
    density = (1 + near[rows]) / (np.pi * cell**2)
    return pd.Series(np.hypot(*velocity.T)).groupby(density).agg(["mean", "count"])


ROLLOUT_METRICS: dict[str, Callable[[Scene, Scene, float], float]] = {
    metric.__name__: metric
    for metric in (
        absolute_difference,
        path_length,
        inter_pedestrian_distance,
        vorticity,
        fundamental_diagram,
    )
}
PROGRESSIVE = "progressive_difference"  # the absolute difference one step after each recorded frame
METRICS = (PROGRESSIVE, *ROLLOUT_METRICS)


def similarity(
    simulator: Simulator,
    scene: Scene | Timeline,
    metrics: Sequence[str] = METRICS,
    cell: float | None = None,
) -> dict[str, float]:
    """Compare a simulated crowd with the recorded one.

    Args:
        simulator: Moves a crowd on by one step.
        scene: The recording. It is thinned to steps of about 0.4 s.
        metrics: The names of those to compute.
        cell: The length over which flow and density are measured. By default 2.5 mean steps.

    Returns:
        Each metric's value, by name. One that the scene is too sparse for is NaN, with a warning.
    """
    names = [metrics] if isinstance(metrics, str) else metrics
    metrics = [one_of(name, "metrics", METRICS) for name in names]
    if cell is not None:
        real_number(cell, "cell", above=0)
    scores = differences(simulator, Timeline.of(scene, simulator), metrics, cell)
    if undefined := [name for name, score in scores.items() if np.isnan(score)]:
        log.warning("The scene is too sparse for %s: NaN is given.", ", ".join(undefined))
    return scores


def differences(
    simulator: Simulator, timeline: Timeline, metrics: Sequence[str], cell: float | None = None
) -> dict[str, float]:
    """`similarity` without its checks and its warning, for a caller that pools many scenes."""
    scores = {}
    if PROGRESSIVE in metrics:
        scores[PROGRESSIVE] = _mean(np.hypot(*timeline.errors(simulator).T))
    if rest := [name for name in metrics if name != PROGRESSIVE]:
        scenes, cell = timeline.rollout(simulator), cell or CELL_STRIDES * timeline.stride
        scores |= {name: ROLLOUT_METRICS[name](*scenes, cell) for name in rest}
    return scores


def _velocities(scene: Scene) -> tuple[ndarray, ndarray]:
    """The rows that another of the same person follows, and the velocity (rows, 2) on the way."""
    rows = np.flatnonzero(np.diff(scene.person) == 0)
    return rows, np.diff(scene.position, axis=0)[rows] / np.diff(scene.time)[rows, None]


def _mean(values: ndarray | pd.Series) -> float:
    """The mean of what is not NaN, or NaN if that is nothing."""
    return float(pd.Series(values).mean())
