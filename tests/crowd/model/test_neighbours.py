import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kinesica.crowd.metrics.displacement import collisions
from kinesica.crowd.model.neighbours import avoid_collisions, nearest


@given(agents=st.sampled_from([1, 3, 40, 130]), count=st.integers(0, 6), seed=st.integers(0, 99))
def test_nearest_matches_brute_force(agents, count, seed):
    random = np.random.default_rng(seed)
    points, groups = random.uniform(0, 10, (2, agents, 2)), random.integers(0, 3, agents)
    found = nearest(torch.tensor(points), torch.tensor(groups), count, radius=3.0)
    for moment, agent in np.ndindex(2, agents):
        apart = np.linalg.norm(points[moment] - points[moment, agent], axis=-1)
        near = [i for i in apart.argsort()[1:] if groups[i] == groups[agent] and apart[i] < 3]
        assert found[moment, agent].tolist() == (near + [agent] * count)[:count]


@pytest.mark.parametrize("agents", [2, 200])
def test_two_people_on_one_spot_are_each_others_neighbours(agents):
    points = (10.0 * (torch.arange(agents) // 2)).expand(1, 2, -1).mT
    found = nearest(points, torch.zeros(agents), 1, radius=1.0)
    assert found.flatten().tolist() == [agent ^ 1 for agent in range(agents)]


def test_walkers_who_would_meet_between_steps_avoid_collisions():
    along = 0.6 * np.arange(12) - 3.3
    paths = np.stack(
        [np.c_[along, 0 * along], np.c_[-along, 0 * along + 0.05], np.c_[along, 0 * along + 4]]
    )
    groups = np.zeros(3, dtype=int)
    spaced = avoid_collisions(torch.tensor(paths), torch.tensor(groups), clearance=0.3).numpy()
    assert collisions(paths, groups, 0.25).tolist() == [True, True, False]
    assert not collisions(spaced, groups, 0.25).any()
    np.testing.assert_array_equal(spaced[2], paths[2])
    np.testing.assert_allclose(spaced.mean(0), paths.mean(0), atol=1e-12)
