import numpy as np
import pytest
import torch

from kinesica import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.metrics.entropy import entropy
from kinesica.crowd.metrics.full_entropy import Smoother, full_entropy
from kinesica.crowd.simulation.baselines import ConstantVelocity
from kinesica.crowd.simulation.simulated import simulate_crowd
from kinesica.crowd.simulation.simulators import SocialForceSimulator
from kinesica.crowd.simulation.timeline import Timeline

DT = 0.4
SPIRAL = np.array([[0.95, -0.1], [0.1, 0.95]])
M = np.array([[0.02, 0.008], [0.008, 0.01]])
COAST = np.kron([[1, DT], [0, 1]], np.eye(2))


def spiral(crowd):
    return crowd.history[:, -1] @ SPIRAL.T


def coast(crowd):
    return ConstantVelocity().forecast(crowd.history, crowd.dt, 1)[:, 0]


def observed(transition, covariance, noise, people, steps):
    """Sightings (people, steps, 2) of a linear system."""
    random = np.random.default_rng(1)
    states = [random.normal(size=(people, len(transition)))]
    for _ in range(steps - 1):
        errors = random.multivariate_normal(np.zeros(len(transition)), covariance, people)
        states.append(states[-1] @ transition.T + errors)
    return random.normal(np.stack(states, axis=1)[..., :2], noise)


def scene_of(sightings):
    person, step = np.indices(sightings.shape[:2]).reshape(2, -1)
    return Scene.from_rows(person, DT * step, sightings.reshape(-1, 2))


def rts(sightings, transition, covariance, noise, entry):
    """Rauch-Tung-Striebel smoothing: the means (steps, people, d), and the M-step's M."""
    size, steps = len(transition), sightings.shape[1]
    means, spreads = [np.pad(sightings[:, 0], [(0, 0), (0, size - 2)])], [entry]
    for step in range(1, steps):
        mean, spread = (
            means[-1] @ transition.T,
            transition @ spreads[-1] @ transition.T + covariance,
        )
        gain = spread[:, :2] @ np.linalg.inv(spread[:2, :2] + noise**2 * np.eye(2))
        means.append(mean + (sightings[:, step] - mean[:, :2]) @ gain.T)
        spreads.append(spread - gain @ spread[:2])
    total = 0
    for step in reversed(range(steps - 1)):
        ahead = transition @ spreads[step] @ transition.T + covariance
        gain = spreads[step] @ transition.T @ np.linalg.inv(ahead)
        means[step] = means[step] + (means[step + 1] - means[step] @ transition.T) @ gain.T
        spreads[step] = spreads[step] + gain @ (spreads[step + 1] - ahead) @ gain.T
        errors, cross = (
            means[step + 1] - means[step] @ transition.T,
            transition @ gain @ spreads[step + 1],
        )
        total += errors.T @ errors / len(errors) + spreads[step + 1] - cross - cross.T
        total += transition @ spreads[step] @ transition.T
    return np.array(means), total / (steps - 1)


def test_em_recovers_a_known_m_where_algorithm_1_is_misled_by_the_noise():
    scene = scene_of(observed(SPIRAL, M, 0.08, people=150, steps=25))
    estimate = full_entropy(spiral, scene, noise=0.08)
    assert estimate.converged
    np.testing.assert_allclose(estimate.covariance, M, rtol=0.1)
    assert estimate.entropy == pytest.approx(
        np.log(2 * np.pi * np.e * np.linalg.det(M) ** 0.5), abs=0.05
    )
    assert Timeline.of(scene).errors(spiral).var(axis=0)[1] > 2 * M[1, 1]


@pytest.mark.parametrize("velocity", [False, True])
def test_each_round_equals_exact_rts_smoothing(velocity):
    simulator, transition = (coast, COAST) if velocity else (spiral, SPIRAL)
    covariance = np.kron([[0.1, 0.2], [0.2, 1]], M) if velocity else M
    sightings = observed(transition, covariance, 0.1, people=6, steps=9)
    timeline = Timeline.of(scene_of(sightings))
    entry = np.diag(np.repeat([0.1, timeline.stride / DT], 2)[: len(transition)] ** 2)
    means, updated = rts(sightings, transition, covariance, 0.1, entry)

    smoother = Smoother(simulator, timeline, 0.1, velocity, lag=8)
    states = smoother.smooth(covariance, np.random.default_rng(0))
    np.testing.assert_allclose(
        states.mean(axis=0)[timeline.trails[:, -1]], np.vstack(means), atol=1e-9
    )
    errors = smoother.residuals(states)
    np.testing.assert_allclose(errors.T @ errors / len(errors), updated, atol=1e-9)


def test_em_with_the_default_lag_ends_where_exact_em_does():
    sightings, exact = observed(SPIRAL, M, 0.1, people=20, steps=30), np.eye(2)
    for _ in range(100):
        exact = rts(sightings, SPIRAL, exact, 0.1, 0.01 * np.eye(2))[1]
    estimate = full_entropy(spiral, scene_of(sightings), noise=0.1, tolerance=1e-4)
    np.testing.assert_allclose(estimate.covariance, exact, rtol=0.01)


def test_it_tends_to_algorithm_1_as_the_noise_vanishes():
    scene, simulator = simulate_crowd(8), SocialForceSimulator()
    scene = scene.select(np.arange(len(scene)) % 17 != 5)  # with gaps
    plain = entropy(torch.from_numpy(Timeline.of(scene).errors(simulator))).item()
    gaps = [
        abs(full_entropy(simulator, scene, noise).entropy - plain) for noise in (1e-2, 1e-3, 1e-5)
    ]
    assert gaps[0] > gaps[1] > gaps[2]
    assert gaps[2] < 1e-4


@pytest.mark.parametrize(
    ("simulator", "noise", "cause"),
    [
        (spiral, 0, "above 0"),
        (3, 0.1, "function"),
        (lambda crowd: crowd.history, 0.1, "shape"),
        (lambda crowd: crowd.history[:, -2], 0.1, "NaN"),
        (lambda crowd: crowd.future[:, 0], 0.1, "NaN"),  # the future is hidden
    ],
)
def test_refusals(simulator, noise, cause):
    with pytest.raises(InputError, match=cause):
        full_entropy(simulator, scene_of(observed(SPIRAL, M, 0.1, 3, 5)), noise)
