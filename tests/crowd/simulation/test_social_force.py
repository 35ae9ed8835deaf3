import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.simulation.baselines import (
    ConstantVelocity,
    SampledConstantVelocity,
    latest_state,
)
from kinesica.crowd.simulation.simulated import DOORS, simulate_crowd
from kinesica.crowd.simulation.social_force import SocialForce, close_pairs

seeds = st.integers(0, 2**31)


@given(seeds)
def test_the_push_is_the_slope_of_the_potential(seed):
    random, forces = np.random.default_rng(seed), SocialForce(rear_weight=1.0)
    offset, velocity = random.uniform(0.8, 2, 2), random.uniform(-0.3, 0.3, 2)

    def potential(d):
        e = d + forces.anticipation * velocity
        b = 0.5 * np.sqrt((np.hypot(*d) + np.hypot(*e)) ** 2 - np.hypot(*(d - e)) ** 2)
        return forces.strength * forces.falloff * np.exp(-b / forces.falloff)

    slope = [(potential(offset + h) - potential(offset - h)) / 2e-6 for h in 1e-6 * np.eye(2)]
    push = forces.repulsion(np.array([offset, [0, 0]]), np.array([velocity, [0, 0]]))
    np.testing.assert_allclose(push, np.outer([-1, 1], slope), rtol=1e-5)


def test_someone_behind_counts_less():
    push = SocialForce(rear_weight=0.3).repulsion(
        np.array([[0.0, 0], [1, 0]]), np.array([[1.0, 0]] * 2)
    )
    assert push[1, 0] == pytest.approx(-0.3 * push[0, 0])
    assert push[1, 0] > 0


def test_a_lone_walker_relaxes_exponentially():
    _, velocity = SocialForce(relaxation=0.5).step(
        np.zeros((1, 2)), np.zeros((1, 2)), np.ones((1, 2)), 1.0
    )
    np.testing.assert_allclose(velocity, 1 - np.exp(-2))


@given(seeds)
def test_close_pairs_equal_brute_force(seed):
    random = np.random.default_rng(seed)
    points, groups = random.uniform(0, 4, (40, 2)), random.integers(3, size=40)
    near = np.triu((squareform(pdist(points)) <= 1) & (groups[:, None] == groups), 1)
    assert sorted(close_pairs(points, 1, groups).T.tolist()) == np.argwhere(near).tolist()


def test_constant_velocity_bridges_gaps():
    gap = [np.nan, np.nan]
    history = np.array([[[0, 0], gap, [2, 1], gap], [gap, gap, gap, [5, 5]]])
    np.testing.assert_allclose(latest_state(history, 0.5)[1], [[2, 1], [0, 0]])
    np.testing.assert_allclose(ConstantVelocity().forecast(history, 0.5, 1)[:, 0], [[4, 2], [5, 5]])


def test_the_simulated_crowd_is_seeded_and_walks_from_door_to_door_in_company():
    scene = simulate_crowd(60, seed=3)
    np.testing.assert_array_equal(scene.position, simulate_crowd(60, seed=3).position)
    assert not np.array_equal(scene.position[0], simulate_crowd(60, seed=4).position[0])
    ends = scene.position[scene.offsets[1:] - 1]
    assert len(ends) == 60
    assert np.linalg.norm(ends[:, None] - DOORS, axis=-1).min(axis=1).max() < 3
    windows = cut_windows([scene], 0.4, observed=1, horizon=12)
    one, other = close_pairs(windows.history[:, 0], 1.0, windows.window)
    later = np.linalg.norm(windows.future[one, -1] - windows.future[other, -1], axis=-1)
    assert np.nanmedian(later) < 1.0


def test_sampled_headings_keep_the_speed_and_have_the_given_spread():
    history = np.array([[[1.0, 1], [1, 1.5]]])
    x, y = (SampledConstantVelocity(4000, 10).forecast(history, 0.4, 2)[:, 0, 1] - [1, 1.5]).T
    np.testing.assert_allclose(np.hypot(x, y), 1)
    assert np.degrees(np.arctan2(x, y)).std() == pytest.approx(10, rel=0.05)
