import numpy as np
import pytest

from kinesica.crowd.data.cases import WindowShape
from kinesica.crowd.data.sampling import allowances, even_sample, sample_tracks
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows, thin, unbroken_stretches
from kinesica.crowd.model.precedents import TrackIndex


def walkers(people, steps, dt=0.4):
    person, step = np.indices((people, steps)).reshape(2, -1)
    return Scene.from_rows(person, dt * (person + step), np.c_[dt * step, person])


def test_a_sample_is_even_and_not_in_step_with_a_timetable():
    chosen = even_sample(100_000, 0.01)
    assert (chosen // 100 == np.arange(1000)).all()
    assert (chosen % 100 < 30).mean() == pytest.approx(0.3, abs=0.05)
    assert even_sample(5, np.inf).tolist() == [0, 1, 2, 3, 4]
    assert not len(even_sample(0, 0.5))


def test_windows_are_not_sampled_in_step_with_a_timetable():
    scene = walkers(2000, 5)
    steps = (cut_windows([scene], 0.4, most=len(scene) // 10).now / 0.4).round().astype(int)
    assert np.bincount(steps % 10) / len(steps) == pytest.approx([0.1] * 10, abs=0.02)


def test_tracks_are_sampled_whole_unless_they_are_very_long():
    some = sample_tracks(walkers(100, 30), 0.1)
    assert (some.ids.astype(int) // 10 == np.arange(10)).all()
    assert len(some) == 300
    lone = sample_tracks(walkers(1, 100_000), 0.2)
    assert np.histogram(lone.time, 4, (0, 40_000))[0].tolist() == [5000] * 4


def test_scenes_that_are_too_many_share_their_rows_in_proportion():
    scenes = [walkers(10, 10), walkers(10, 30), walkers(10, 400, dt=0.04)]
    assert allowances(scenes, 0.4, each=300, total=700) == [300] * 3
    assert allowances(scenes, 0.4, each=300, total=350) == [25, 75, 75]


def test_working_in_blocks_changes_nothing(monkeypatch):
    scene = walkers(6, 120, dt=0.1)
    scene = scene.select(np.random.default_rng(0).random(len(scene)) < 0.9)

    def results():
        windows, (tree, *owners) = cut_windows([scene], 0.4), TrackIndex.of(scene, 0.4, 0.5).search
        cases = WindowShape.for_scene(scene).case_times(scene)
        points = thin(scene, 0.4).position, unbroken_stretches(scene, 0.3).points
        return windows.history, windows.future, cases, *points, tree.data, *owners

    whole = results()
    assert all(map(len, whole))
    monkeypatch.setattr("kinesica.crowd.data.windows._POINTS_AT_ONCE", 37)
    np.testing.assert_equal(results(), whole)
