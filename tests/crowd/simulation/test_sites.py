import numpy as np

import kinesica
from kinesica.crowd.simulation.sites import SITE_SPACING, simulate_sites


def test_people_walk_at_a_human_pace_and_stay_at_their_site():
    scene = simulate_sites(3, people=20, seed=1)
    speeds = [np.linalg.norm(np.diff(path, axis=0), axis=1) / 0.4 for _, path in scene.tracks()]
    assert len(speeds) == 60
    assert 0.8 < np.quantile(np.concatenate(speeds), 0.9) < 2.2
    sites = [np.unique((path[:, 0] + 40) // SITE_SPACING) for _, path in scene.tracks()]
    assert np.bincount(np.concatenate(sites).astype(int)).tolist() == [20, 20, 20]
    np.testing.assert_array_equal(scene.position, simulate_sites(3, people=20, seed=1).position)


def test_a_site_that_the_shipped_model_has_not_seen_is_worth_learning():
    scene = simulate_sites(people=200, seed=1000)
    ade = kinesica.evaluate_site(
        {"ours": kinesica.load("pedestrians")}, scene, most_cases=1000
    ).table.ade
    assert ade["ours (adapted)"] < 0.9 * ade["ours"]
