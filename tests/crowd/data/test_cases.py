import re

import numpy as np
import pytest

import kinesica
from kinesica.crowd.data.cases import WindowShape, split_by_time
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows


def walkers(fps, seconds, people=12, lost=0.0, origin=0.0):
    """People who set off a second apart, on curves. A share `lost` of the rows is missing."""
    person, frame = np.indices((people, round(seconds * fps) + 1)).reshape(2, -1)
    kept = np.random.default_rng(0).random(len(frame)) >= lost
    time, age = (frame + round(fps) * person) / fps, frame / fps
    position = np.c_[age, person + np.sin(age / 3)]
    return Scene.from_rows(person[kept], origin + time[kept], position[kept])


@pytest.mark.parametrize(
    ("fps", "expected"),
    [
        (2.5, (0.4, 8, 12, 1)),
        (1.25, (0.8, 5, 6, 1)),
        (16, (0.375, 9, 13, 6)),
        (100, (0.4, 8, 12, 12)),
        (0.2, (5, 2, 1, 1)),
    ],
)
def test_the_default_shape_suits_the_frame_rate(fps, expected):
    shape = WindowShape.for_scene(walkers(fps, 10))
    assert tuple(vars(shape).values()) == pytest.approx(expected)


def test_at_one_sighting_a_step_the_cases_are_the_benchmarks():
    scene, shape = walkers(2.5, 20, lost=0.03), WindowShape()
    standard = cut_windows([scene], 0.4)
    ours = shape.cut(scene, np.unique(standard.now))
    np.testing.assert_array_equal(~np.isnan(ours.future[:, 0, 0]), standard.complete)
    np.testing.assert_array_equal(shape.case_times(scene), standard.now[standard.complete])
    np.testing.assert_allclose(ours.future[standard.complete], standard.future[standard.complete])


def test_a_fast_tracker_keeps_its_detections_and_may_drop_some():
    whole, gappy = walkers(10, 20), walkers(10, 20, lost=0.1)
    shape = WindowShape.for_scene(whole)
    assert len(shape.case_times(gappy)) > 0.8 * len(shape.case_times(whole))
    first = shape.cut(whole, np.array([5.0]))
    np.testing.assert_allclose(first.history[0, :, 0], np.arange(22, 51) / 10)
    np.testing.assert_allclose(first.future[0, :, 0], 5 + 0.4 * np.arange(1, 13))


@pytest.mark.parametrize("origin", [0, 1.8e9])
def test_only_what_precedes_the_first_tested_window_is_known(origin):
    scene, shape = walkers(2.5, 12, people=100, origin=origin), WindowShape()
    test, validation = (split_by_time(scene, split=name) for name in ("test", "validation"))
    ((_, nows),), ((_, earlier),) = test.tested, validation.tested
    assert len(nows) / len(shape.case_times(scene)) == pytest.approx(0.2, abs=0.01)
    assert nows[0] - test.known[0].time.max() == pytest.approx(shape.seen + 0.4, abs=1e-4)
    assert earlier[-1] + shape.ahead < test.start
    assert validation.known[0].time.max() < earlier[0] - shape.seen


def test_recordings_on_one_clock_are_split_in_its_order():
    monday, tuesday = walkers(2.5, 12, people=40), walkers(2.5, 12, people=40, origin=86400)
    split = split_by_time([tuesday, monday])
    assert [scene for scene, _ in split.tested] == [tuesday]
    assert len(split.known[1]) == len(monday)


@pytest.mark.parametrize("fps", [2.5, 16])
def test_short_tracks_are_refused_with_spans_that_work(fps):
    scene = walkers(fps, 4)
    with pytest.raises(kinesica.InputError, match="nobody is tracked for") as refusal:
        split_by_time(scene)
    spans = {name: float(x) for name, x in re.findall(r"(\w+)=(\d+\.?\d*)", str(refusal.value))}
    assert split_by_time(scene, WindowShape.for_scene(scene, **spans)).tested
