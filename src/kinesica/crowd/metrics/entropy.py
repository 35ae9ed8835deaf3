"""The entropy metric of Guy et al., with positions taken as exact (Traft's Algorithm 1)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.crowd.data.sampling import pooled_sample
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.spans import ALWAYS, Spans, within
from kinesica.crowd.data.windows import UNBROKEN, moments_of, windows_at
from kinesica.crowd.metrics.prefixes import Prefixes
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.simulation.simulators import OBSERVED, ModelSimulator


def entropy(errors: Tensor) -> Tensor:
    """Entropy, in nats, of the zero-mean Gaussian that best explains `errors` (n, d).

    H = ½ log((2πe)^d det M), with M the errors' second moment. Lower is better.
    """
    n, d = errors.shape
    return 0.5 * (d * math.log(2 * math.pi * math.e) + torch.logdet(errors.T @ errors / n))


class Errors(NamedTuple):
    """Truth minus prediction (repeats, n, 2), and when each prediction was made (n,)."""

    values: Tensor
    now: ndarray


def one_step_errors(
    simulator: ModelSimulator,
    scenes: Sequence[Scene],
    spans: Spans = ALWAYS,
    repeats: int = 1,
    share: float = 1.0,
) -> Errors:
    """The error in predicting the next position, for everyone who has one.

    A `PedestrianGP` on the absolute clock reads whole tracks, as in the paper. Any other
    forecaster is shown windows of the recent past.

    Args:
        simulator: The forecaster, and what it is told.
        scenes: The recordings.
        spans: The [start, stop) seconds within which predictions are made.
        repeats: How many read-outs to make of each, if the simulator has a read-out.
        share: The share of the moments to take, evenly spread. Whole tracks are never sampled.
    """
    generator = torch.Generator().manual_seed(simulator.seed)
    if reads_whole_tracks(simulator):
        parts = [_from_whole_tracks(simulator, s, spans, repeats, generator) for s in scenes]
    else:
        moments = [moments_of(scene, scene.dt) for scene in scenes]
        moments = pooled_sample([own[within(own, spans).any(axis=0)] for own in moments], share)
        parts = [
            _from_windows(simulator, scene, own, repeats, generator)
            for scene, own in zip(scenes, moments, strict=True)
        ]
    values, now = zip(*parts, strict=True)
    return Errors(torch.cat(values, 1), np.concatenate(now))


def reads_whole_tracks(simulator: ModelSimulator) -> bool:
    """Whether `one_step_errors` follows the paper, and conditions on all of each track's past."""
    return simulator.absolute_clock and isinstance(simulator.model, PedestrianGP)


def _from_windows(
    simulator: ModelSimulator,
    scene: Scene,
    moments: ndarray,
    repeats: int,
    generator: torch.Generator,
) -> Errors:
    crowd = windows_at(scene, moments, scene.dt, OBSERVED, 1)
    errors = torch.from_numpy(crowd.future[:, 0]) - simulator.predict(crowd, repeats, generator)
    seen = ~np.isnan(crowd.future[:, 0, 0])
    return Errors(errors[:, seen], crowd.now[seen])


def _from_whole_tracks(
    simulator: ModelSimulator, scene: Scene, spans: Spans, repeats: int, generator: torch.Generator
) -> Errors:
    simulator.forecaster.require_unit(scene.unit)
    prefixes = Prefixes.of(simulator.forecaster.model, scene, simulator.goals)
    continued = np.diff(scene.person, append=-1) == 0
    rows = np.flatnonzero(continued & within(scene.time, spans).any(axis=0))
    if simulator.readout is None:
        guess = prefixes.next_means()[None, rows]
    else:
        guess = prefixes.read_out(rows, simulator.readout, repeats, generator)
    errors = torch.from_numpy(scene.position[rows + 1]) - guess
    one_step = scene.time[rows + 1] - scene.time[rows] < UNBROKEN * scene.dt
    return Errors(errors[:, one_step], scene.time[rows[one_step]])
