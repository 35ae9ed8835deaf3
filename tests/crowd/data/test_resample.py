import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline

from kinesica.crowd.data.resample import resample


@given(st.lists(st.integers(2, 9), min_size=1, max_size=5), st.integers(0, 999))
def test_each_track_is_scipys_linear_spline_with_a_lead_in_at_its_mean_velocity(lengths, seed):
    rng = np.random.default_rng(seed)
    times = [rng.uniform(-5, 5) + rng.uniform(0.1, 1, length).cumsum() for length in lengths]
    paths = [rng.normal(size=(length, 2)) for length in lengths]
    wanted = rng.uniform(-6, 12, (len(lengths), 20))
    last = np.cumsum(lengths)[:, None] - 1
    first = last + 1 - np.array(lengths)[:, None]
    found = resample(np.concatenate(times), np.concatenate(paths), first, last, wanted).points
    for time, path, at, points in zip(times, paths, wanted, found, strict=True):
        lead_in = make_interp_spline(time[[0, -1]], path[[0, -1]], k=1)(at)
        expected = np.where(at[:, None] < time[0], lead_in, make_interp_spline(time, path, k=1)(at))
        np.testing.assert_allclose(points, expected, atol=1e-9)


def test_near_sightings_are_taken_as_they_are_and_gaps_are_not_crossed():
    time = np.array([0.0, 1.0, 5.0])
    wanted = np.array([0.05, 0.5, 0.95, 3.0, 6.0])
    found = resample(time, np.c_[time, -time], 0, 2, wanted, tolerance=0.1, max_gap=2)
    assert found.points[:, 0].tolist() == [0, 0.5, 1, 5, 5]
    assert found.offset[3:].tolist() == [-2, 1]
    assert found.span[3:].tolist() == [-4, -4]
