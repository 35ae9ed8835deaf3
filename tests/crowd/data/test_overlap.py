from dataclasses import replace

import numpy as np
import pytest

import kinesica
from kinesica.crowd.data.overlap import known_at_the_end, not_in

NOW = 15.0


@pytest.fixture(scope="module")
def whole():
    return kinesica.simulate_crowd(40)


def test_the_future_is_cut_from_a_copy_with_other_digits_or_ids_and_from_the_next_file(whole):
    scene = whole.select(whole.time <= NOW)
    for other in (
        replace(whole, position=whole.position.round(2)),
        replace(whole, ids="p" + whole.ids),
    ):
        np.testing.assert_array_equal(known_at_the_end(scene, other).time, scene.time)
    assert not len(known_at_the_end(scene, whole.select(whole.time > NOW)))


def test_another_day_is_kept_whole_unless_a_calendar_puts_it_later(whole):
    scene, other = whole.select(whole.time <= NOW), kinesica.simulate_crowd(40, seed=1)
    assert known_at_the_end(scene, other) is other
    scene = replace(scene, time=scene.time + 1.7e9)
    for days, rows in (-1, len(other)), (1, 0):
        dated = replace(other, time=other.time + 1.7e9 + 86_400 * days)
        assert len(known_at_the_end(scene, dated)) == rows


def test_only_people_who_are_wholly_in_another_recording_are_left_out(whole):
    ended = whole.time[whole.offsets[1:] - 1] <= NOW + 5
    assert 0 < ended.sum() < len(ended)
    assert list(not_in(whole, whole.select(whole.time <= NOW + 5)).ids) == list(whole.ids[~ended])
    assert not len(not_in(not_in(whole, whole), whole))
