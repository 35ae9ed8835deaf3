import numpy as np
import pytest

from kinesica.gesture.data.stretches import MOST_FRAMES, sample_stretches


def recordings(lengths):
    return np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])


def test_ten_minutes_are_kept_whole():
    short = recordings([100, MOST_FRAMES - 100])
    assert sample_stretches(short, 300, np.random.default_rng(0)) is short


@pytest.mark.parametrize("lengths", [[70] * 400, [590] * 50, [60, 100_000, 449]])
def test_more_gives_ten_minutes_from_all_through_the_recordings(lengths):
    every = recordings(lengths)
    sample = sample_stretches(every, 300, np.random.default_rng(0))
    frames = np.concatenate(sample)
    assert MOST_FRAMES - 450 < len(set(frames)) == len(frames) <= MOST_FRAMES
    owner = np.repeat(range(len(lengths)), lengths)
    assert all(owner[piece[0]] == owner[piece[-1]] for piece in sample)
    progress = np.concatenate([np.linspace(0, 1, length) for length in lengths])
    assert progress[frames].mean() == pytest.approx(0.5, abs=0.06)


def test_a_recording_is_cut_only_where_a_stretch_is_left_out():
    assert (
        len(sample_stretches(recordings([MOST_FRAMES + 300]), 300, np.random.default_rng(0))) <= 2
    )
