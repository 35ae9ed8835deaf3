from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kinesica import ConstantVelocity, DifferentialDrive, InputError, Planner
from kinesica.crowd.navigation.barriers import Barriers

NAN, INF = np.nan, np.inf


def expected(planner, ahead=1.0):
    """Where the planner expects everyone near it, `ahead` seconds from now."""
    times = np.array([ahead, 3.2])
    people = planner._lookout.forecast(planner._clock.now, 0j, 0.3, 3, times, Barriers(()))
    return [] if people is None else people.paths[:, 0]


def test_nothing_that_a_tracker_can_give_raises(model):
    random, drive = np.random.default_rng(0), DifferentialDrive()
    planner = Planner(model, (9, 0), drive=drive, obstacles=[[(-5, 2), (15, 2)]], start=(0, 0))
    places = [(NAN, 1), (INF, -INF), None, (1e300, 0), (0, 0), (1, 1, 1.7), (), "?", (900, 2), 4]
    numbers = [NAN, INF, -1, 0, 1e300, None, 0.3]

    def pick(usual, odd, chance=0.1):
        return odd[random.integers(len(odd))] if random.random() < chance else usual

    time, statuses = 1.7e9, set()
    for frame in range(150):
        time += pick(0.1, [0, -0.3, -5, 1e-7, 0.39, 8], 0.08)
        people = {n: pick((2 + n - frame / 100, n / 4), places, 0.2) for n in range(5)}
        plan = planner.step(
            pick(time, [NAN, INF, None, 0.0, 1e18], 0.03),
            pick((0, 0), [None, (NAN, 0), (INF, 0), (1e300, 0), (0, 2), (5e4, 0)], 0.05),
            pick(people, [None, {}, {(frame, n): (1, 0) for n in range(60)}]),
            heading=pick(0.0, [NAN, INF, 1e9]),
            velocity=pick((0, 0), [(NAN, 0), (INF, INF), (50, -50), (-1, 0)]),
            radii={n: pick(0.3, numbers) for n in range(6)},
            noise=pick(None, [*numbers, np.ones((2, 2)), {0: -np.eye(2), 1: 0.1}], 0.3),
            seen=pick(time - 0.1, [NAN, time + 5, time - 2, time - 60]),
        )
        statuses.add(plan.status)
        assert np.isfinite([*plan.command, *plan.path.ravel(), *plan.risk]).all()
        assert -1e-9 <= plan.command[0] <= 1.5 + 1e-9
        assert abs(plan.command[1]) <= 1.5 + 1e-9
    assert {"driving", "lost"} <= statuses


def test_a_changed_id_keeps_its_track_and_leaves_no_ghost():
    planner = Planner(ConstantVelocity(), (9, 0))
    for frame in range(11):
        planner.observe(frame / 10, (0, 0), {frame // 5: (frame / 10, 2)})
    np.testing.assert_allclose(expected(planner), [2 + 2j])


@pytest.mark.parametrize(("watched", "hidden", "kept"), [(2, 4.5, 1), (2, 5.5, 0), (0, 1.5, 0)])
def test_someone_hidden_is_remembered_but_a_false_detection_is_not(watched, hidden, kept):
    planner = Planner(ConstantVelocity(), (9, 0))
    for time in np.arange(-watched, hidden + 0.1, 0.5):
        planner.observe(time, (0, 0), {"ann": (time / 2, 2)} if time <= 0 else {})
    np.testing.assert_allclose(expected(planner), [(hidden + 1) / 2 + 2j] * kept)


def test_late_detections_count_from_when_they_were_made():
    planner = Planner(ConstantVelocity(), (9, 0))
    for time in np.linspace(0, 2, 11):
        planner.step(time, (0, 0), {"ann": (time - 0.5, 2)}, seen=time - 0.5)
    np.testing.assert_allclose(expected(planner), [3 + 2j])
    plan = planner.step(2.2, (0, 0), {}, seen=-5)
    assert (plan.status, plan.command.tolist()) == ("lost", [0, 0])


def test_a_frame_that_is_given_at_several_steps_counts_once():
    planner = Planner(ConstantVelocity(), (9, 0))
    planner.observe(0.7, (0, 0), {})  # a start from which the later times round unevenly
    for seen in 1 + 0.3 * np.arange(10):
        for age in 0.05, 0.15, 0.25:
            planner.observe(seen + age, (0, 0), {"ann": (seen, 2)}, seen=seen)
    np.testing.assert_allclose(np.diff(planner._lookout.live.tracks["ann"], axis=0)[:, 0], 0.3)


def test_one_persons_impossible_noise_does_not_spoil_the_others(model):
    planner, noise = Planner(model, (9, 0)), {0: 0.1, 1: -1, 2: [[4e-2, 0], [0, 9e-2]], 3: 50}
    planner.observe(0, (0, 0), {n: (n, 2) for n in range(5)}, noise=noise)
    variances = [rows[0][-1] for rows in planner._lookout.live.tracks.values()]
    np.testing.assert_allclose(variances, [0.01, NAN, 0.09, NAN, NAN])


def test_a_whole_crowd_keeps_its_tracks_when_every_id_changes():
    planner, places = Planner(ConstantVelocity(), (9, 0)), np.indices((30, 30)).reshape(2, -1).T / 4
    for frame in range(2):
        people = {(frame, n): place + 0.05 * frame for n, place in enumerate(places)}
        planner.observe(frame / 10, (0, 0), people)
    tracks = planner._lookout.live.tracks
    assert len(tracks) == len(places)
    np.testing.assert_allclose([tracks[1, n][0][1:3] for n in range(len(places))], places)


@pytest.mark.parametrize("set_back", [2, 1000])
def test_it_sees_again_soon_after_the_clock_is_set_back(set_back):
    planner = Planner(ConstantVelocity(), (9, 0))
    for time in np.linspace(0, 4, 41):
        planner.observe(
            time - set_back * (time > 3), (0, 0), {"new": (3, 1)} if time > 3.65 else {}
        )
    assert planner._clock.now > 3.5
    np.testing.assert_allclose(expected(planner), [3 + 1j])


@pytest.mark.parametrize("radius", [0.25, 0.9])
def test_each_person_is_given_room_for_their_own_radius(radius):
    planner, path = Planner(ConstantVelocity(), (6, 0)), [np.zeros(2)]
    for time in np.arange(0, 6, 0.2):
        plan = planner.step(time, path[-1], {"cart": (3, 0)}, radii={"cart": radius})
        path.append(path[-1] + 0.2 * plan.velocity)
    assert 0 < np.linalg.norm(np.subtract(path, (3, 0)), axis=1).min() - radius - 0.25 < 0.45


@pytest.mark.parametrize("place", [{"x": 1, "y": 0}, SimpleNamespace(x=1, y=0)])
def test_a_place_in_another_form_is_refused_rather_than_overlooked(place):
    with pytest.raises(InputError, match=r"people must give each place as \(x, y\)"):
        Planner(ConstantVelocity(), (9, 0)).step(0, (0, 0), {"ann": place})


def test_a_row_of_a_table_is_a_place():
    planner = Planner(ConstantVelocity(), (9, 0))
    planner.observe(0, (0, 0), {"ann": pd.Series({"x": 2, "y": 1})})
    np.testing.assert_allclose(expected(planner), [2 + 1j])
