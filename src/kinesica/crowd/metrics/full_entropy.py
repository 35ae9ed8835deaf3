"""EM around an ensemble Kalman smoother: a simulator's error, told apart from a tracker's.

    x' = f(x) + N(0, M)     z = position(x) + N(0, noise² I)

This is Guy et al.'s model. Each person's ensemble is corrected by that person's sightings only.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy import ndarray

from kinesica.base.arguments import flag, random_seed, real_number, whole_number
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.metrics.entropy import entropy
from kinesica.crowd.simulation.baselines import latest_state
from kinesica.crowd.simulation.simulators import Simulator
from kinesica.crowd.simulation.timeline import Timeline


@dataclass(frozen=True)
class ErrorEstimate:
    """What EM found.

    Attributes:
        covariance: M (d, d).
        entropy: That of N(0, M), in nats.
        rounds: How many were run.
        converged: Whether the entropy settled within them.
    """

    covariance: ndarray
    entropy: float
    rounds: int
    converged: bool


def full_entropy(
    simulator: Simulator,
    scene: Scene | Timeline,
    noise: float,
    *,
    velocity: bool = False,
    lag: int = 5,
    rounds: int = 100,
    tolerance: float = 2e-3,
    seed: int = 0,
) -> ErrorEstimate:
    """Estimate the covariance M of a simulator's error, and its entropy.

    Args:
        simulator: Moves a crowd on by one step.
        scene: The recording. It is thinned to steps of about 0.4 s.
        noise: The standard deviation of its positions.
        velocity: Whether the state is position and velocity, of which the simulator sees the one
            step that they imply. Otherwise it is the position, and the simulator reads its past.
        lag: How many earlier states a sighting corrects.
        rounds: The most rounds of EM.
        tolerance: The change of the entropy, in nats, under which EM has converged.
        seed: Fixes the ensemble's noise.
    """
    real_number(noise, "noise", above=0)
    flag(velocity, "velocity")
    whole_number(lag, "lag", most=100)
    whole_number(rounds, "rounds")
    real_number(tolerance, "tolerance", least=0)
    random_seed(seed)
    smoother = Smoother(simulator, Timeline.of(scene, simulator), noise, velocity, lag)
    covariance, score = smoother.first_guess(), math.inf
    for done in range(1, rounds + 1):  # noqa: B007
        # The same random numbers in every round make EM a fixed map, which can converge.
        errors = smoother.residuals(smoother.smooth(covariance, np.random.default_rng(seed)))
        covariance = errors.T @ errors / len(errors)
        score, before = entropy(torch.from_numpy(errors)).item(), score
        if converged := abs(score - before) < tolerance:
            break
    return ErrorEstimate(covariance, score, done, converged)


class Smoother:
    """A square-root ensemble smoother. States are (members, the timeline's points, d).

    Noise is drawn with exactly the wanted moments, so on a linear simulator a small ensemble gives
    what a Kalman smoother with the same lag would.
    """

    def __init__(
        self, simulator: Simulator, timeline: Timeline, noise: float, velocity: bool, lag: int
    ) -> None:
        self.simulator, self.timeline, self.noise, self.lag = simulator, timeline, noise, lag
        self.size = 4 if velocity else 2
        # Each draw of noise must be orthogonal to the mean, `lag` past states and the prediction.
        self.members = self.size * (lag + 2) + 2

    def first_guess(self) -> ndarray:
        """The M (d, d) that the errors would have if the sightings were exact."""
        # The floor keeps M positive definite for a simulator that is exactly right.
        squares = (self.timeline.errors(self.simulator) ** 2).mean(axis=0) + 1e-6 * self.noise**2
        return np.diag([*squares, *squares / self.timeline.cases.dt**2][: self.size])

    def smooth(self, covariance: ndarray, rng: np.random.Generator) -> ndarray:
        """The E-step: the states given the sightings, if the simulator errs with `covariance`."""
        timeline, cholesky = self.timeline, np.linalg.cholesky(covariance)
        states = self._initial_states(rng)
        for frame in timeline.frames():
            moving = timeline.moving[frame]
            if not moving.any():
                continue
            rows, predicted = frame[moving], self._predict(frame, states)[:, moving]
            trails = timeline.trails[rows, -self.lag :]
            known = trails >= 0
            past = (states[:, trails] * known[..., None]).reshape(*predicted.shape[:2], -1)
            white = _orthogonal_noise(np.concatenate([past, predicted], -1), self.size, rng)
            joint = np.concatenate([predicted + white @ cholesky.T, past], -1)
            joint = _kalman_update(joint, timeline.recorded[rows], self.noise)
            joint = joint.reshape(self.members, len(rows), 1 + known.shape[1], self.size)
            states[:, rows], states[:, trails[known]] = joint[:, :, 0], joint[:, :, 1:][:, known]
        return states

    def residuals(self, states: ndarray) -> ndarray:
        """(members · moves, d) x' - f(x), whose second moment is the M-step's M."""
        parts = [
            (states[:, rows] - self._predict(rows, states))[:, self.timeline.moving[rows]]
            for rows in self.timeline.frames(together=16)
        ]
        return np.concatenate(parts, axis=1).reshape(-1, self.size)

    def _initial_states(self, rng: np.random.Generator) -> ndarray:
        """States spread around each sighting by the noise, and in velocity by the mean speed."""
        timeline, dt = self.timeline, self.timeline.cases.dt
        velocity = np.tile(latest_state(timeline.cases.history, dt)[1], (2, 1))
        centre = np.hstack([timeline.recorded, velocity])[:, : self.size]
        spread = np.repeat([self.noise, timeline.stride / dt], 2)[: self.size]
        white = _orthogonal_noise(np.zeros((self.members, len(centre), 0)), self.size, rng)
        return centre + spread * white

    def _predict(self, rows: ndarray, states: ndarray) -> ndarray:
        """f(x), as (members, rows, d)."""
        timeline, dt = self.timeline, self.timeline.cases.dt
        if self.size == 2:
            return timeline.advance(self.simulator, rows, timeline.histories(rows, states))
        position, velocity = np.split(states[:, timeline.trails[rows, -1]], 2, axis=-1)
        histories = np.stack([position - dt * velocity, position], 2)
        moved = timeline.advance(self.simulator, rows, histories)
        return np.concatenate([moved, (moved - position) / dt], axis=-1)


def _orthogonal_noise(others: ndarray, size: int, rng: np.random.Generator) -> ndarray:
    """Noise (members, agents, size) of mean 0 and covariance I, uncorrelated with `others`."""
    members, agents, _ = others.shape
    draws = rng.standard_normal((members, agents, size))
    columns = [np.ones((members, agents, 1)), others - others.mean(axis=0), draws]
    basis = np.linalg.qr(np.concatenate(columns, axis=-1).swapaxes(0, 1)).Q
    basis = basis[..., -size:].swapaxes(0, 1)
    return math.sqrt(members) * basis * np.copysign(1, (basis * draws).sum(axis=0))


def _kalman_update(ensemble: ndarray, sightings: ndarray, noise: float) -> ndarray:
    """`ensemble` (members, agents, n) given noisy `sightings` of its first two coordinates."""
    mean, scale = ensemble.mean(axis=0), math.sqrt(len(ensemble)) * noise
    anomalies = (ensemble - mean).swapaxes(0, 1)
    left, signal, right = np.linalg.svd(anomalies[..., :2] / scale, full_matrices=False)
    surprise = (right @ (sightings - mean[:, :2])[..., None])[..., 0] / scale
    shift, shrink = surprise * signal / (1 + signal**2), 1 / np.sqrt(1 + signal**2) - 1
    change = (shift[:, None] + left * shrink[:, None]) @ (left.mT @ anomalies)
    return ensemble + change.swapaxes(0, 1)
