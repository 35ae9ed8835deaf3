import numpy as np
import pytest

import kinesica
from kinesica.crowd.model.precedents import TrackIndex

TICKS = np.array([-7, -2, 0, 3, 40])


@pytest.fixture(scope="module")
def index():
    """Twelve short, quick walks, of which every point is searched."""
    random = np.random.default_rng(0)
    steps = np.exp(1j * (random.uniform(0, 7, (12, 1)) + random.normal(0, 0.1, (12, 8)).cumsum(1)))
    points = random.normal(0, 3, (12, 1)) + 2 * steps.cumsum(1)
    points = np.column_stack([points.real.ravel(), points.imag.ravel()])
    return TrackIndex(points, np.full(12, 8), 10.0 * np.arange(12), np.zeros(12, int))


def test_it_finds_each_tracks_nearest_point_as_brute_force_does(index):
    past = np.outer(np.arange(-7, 1), [1.5, 0.5])[None]
    found = index.precedents(past, TICKS, count=15)
    nearest = []
    for track in index.points.reshape(12, 8, 2):
        velocities = [(track[n] - track[max(n - 3, 0)]) / max(min(n, 3), 1) for n in range(5)]
        apart = np.linalg.norm(np.c_[track[:5], 10 * (np.array(velocities) - [1.5, 0.5])], axis=1)
        nearest += [(apart.min(), apart.argmin(), track)] * bool(apart.min() < 20)
    nearest.sort(key=lambda each: each[0])
    assert 3 < len(nearest) == (found.left > 0).sum()
    for rank, (_, age, track) in enumerate(nearest):
        assert (found.age[0, rank], found.left[0, rank]) == (age, 7 - age)
        beyond = track[-1] + (age + 40 - 7) * (track[-1] - track[-4]) / 3
        np.testing.assert_allclose(found.points[0, rank, 2:], [track[age], track[age + 3], beyond])


def test_nothing_after_the_given_tick_is_read(index):
    past, until = index.points.reshape(12, 8, 2), np.full(12, 55.0)
    points = index.points.copy()
    points[5 * 8 + 6 :] += 100  # the sixth track began at tick 50
    changed = TrackIndex(points, index.lengths, index.starts, index.groups)
    first, second = (each.precedents(past, TICKS, 15, until) for each in (index, changed))
    assert first.left.any()
    np.testing.assert_array_equal(first.points, second.points)


def test_a_dropout_does_not_cut_a_track_but_an_absence_does():
    time = np.r_[0:2:0.1, 3:5:0.1, 20:21:0.1]
    scene = kinesica.Scene.from_rows(0 * time, time, np.outer(time, [1, 0]))
    assert TrackIndex.of(scene, 0.4, 0.5).lengths.tolist() == [13, 3]
