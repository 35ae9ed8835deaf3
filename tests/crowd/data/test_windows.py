import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows, thin, unbroken_stretches, windows_at


def straight_walks(times):
    """Person i walks along y = i at 1 m/s, seen at times[i]."""
    ids = np.repeat(np.arange(len(times)), [len(own) for own in times])
    time = np.concatenate(times)
    return Scene.from_rows(ids, time, np.c_[time, ids])


@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 12))))
def test_windows_match_a_table_lookup(sightings):
    frames = [[f for p, f in sightings if p == person] for person in range(4)] + [range(20, 60)]
    scene = straight_walks([0.4 * np.array(own) for own in frames])
    table = np.full((5, 70, 2), np.nan)
    for person, own in enumerate(frames):
        table[person, list(own)] = np.c_[0.4 * np.array(own), [person] * len(own)]
    windows = cut_windows([scene, scene], 0.4, observed=3, horizon=2)
    frame, person = np.round(windows.now / 0.4).astype(int), scene.ids[windows.person].astype(int)
    expected = table[person[:, None], frame[:, None] + np.arange(-2, 3)]
    np.testing.assert_allclose(np.concatenate([windows.history, windows.future], 1), expected)
    assert len(windows) == 2 * len(scene)
    assert ((np.diff(windows.window) == 0) == (np.diff(frame) == 0)).all()


@given(st.integers(0, 999), st.sampled_from([0.04, 1 / 30, 0.25, 0.4, 0.8]))
def test_any_clock_is_put_on_the_step_without_a_look_ahead(seed, period):
    random = np.random.default_rng(seed)
    ticks = np.arange(round(12 / period))
    jitter = random.uniform(-0.05, 0.05, (3, len(ticks))) + random.uniform(0, 0.7, (3, 1))
    scene = straight_walks(period * (ticks + jitter))
    now = scene.time[scene.time < 8].max()
    seen = windows_at(scene, np.array([now]), 0.4, observed=8, horizon=4)
    path = np.concatenate([seen.history, seen.future], 1)[..., 0]
    np.testing.assert_allclose(path - now, [0.4 * np.arange(-7, 5)] * 3, atol=0.011 * period)

    moved = scene.position + 0.3 * (scene.time > now)[:, None]
    changed = Scene.from_rows(scene.ids[scene.person], scene.time, moved)
    np.testing.assert_array_equal(
        windows_at(changed, np.array([now]), 0.4, 8).history, seen.history
    )


@pytest.mark.parametrize(("fps", "every"), [(1, 1), (10, 4), (16, 6), (25, 10), (29.97, 12)])
def test_thinning_keeps_recorded_positions_near_the_wanted_step(fps, every):
    scene = thin(straight_walks([np.arange(300) / fps, np.arange(7, 200) / fps]), 0.4)
    assert scene.dt == pytest.approx(every / fps, rel=1e-4)
    np.testing.assert_array_equal(scene.position[:, 0], scene.time)


def test_stretches_end_at_gaps_and_at_each_person():
    scene = straight_walks([np.r_[0:2.1:0.25, 5:6.1:0.25], np.r_[6.1:7:0.25]])
    points, lengths, ids, _ = unbroken_stretches(scene, 0.4)
    assert (lengths.tolist(), ids.tolist()) == ([6, 3, 2], ["0", "0", "1"])
    np.testing.assert_allclose(points[:, 0], [0, 0.4, 0.8, 1.2, 1.6, 2, 5, 5.4, 5.8, 6.1, 6.5])
