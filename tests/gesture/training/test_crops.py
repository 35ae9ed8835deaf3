from itertools import islice

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from kinesica.gesture.data.stretches import MOST_FRAMES
from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.training.crops import Crops, Pool, vary_voice


def numbered(lengths):
    frames = torch.arange(sum(lengths))
    return Pool(frames, frames, lengths)


@given(lengths=st.lists(st.integers(1, 40), min_size=1, max_size=4), frames=st.integers(1, 50))
def test_a_crop_is_an_unbroken_run_of_one_take(lengths, frames):
    takes = torch.repeat_interleave(torch.tensor(lengths))
    for crops in islice(numbered(lengths).batches(5, frames, np.random.default_rng(0)), 10):
        assert crops.rotations.shape == (5, min(frames, max(lengths)))
        assert (crops.rotations.diff() == 1).all()
        assert (takes[crops.rotations[:, 0]] == takes[crops.rotations[:, -1]]).all()


def test_rows_carry_on_from_batch_to_batch():
    first, second = islice(numbered([10_000]).batches(4, 10, np.random.default_rng(0)), 2)
    assert torch.equal(second.rotations[:, 0], first.rotations[:, -1] + 1)


def test_another_voice_changes_the_speech_and_keeps_the_silence():
    context = torch.cat([torch.zeros(4, 3, 21, 2), torch.ones(4, 3, 21, 2)], 1)
    changed = vary_voice(Crops(torch.zeros(4), context), np.random.default_rng(0)).context
    assert not changed[:, :3].any()
    assert len(changed[:, 3:].unique()) == 2 * 4


def test_a_pool_of_hours_stays_small():
    dataset = synthetic_dataset(takes=3, seconds=20, seed=0)
    pool = Pool.draw(dataset.train * 1000, dataset.body, np.random.default_rng(0))
    assert len(pool.rotations) == len(pool.context) == sum(pool.lengths) == MOST_FRAMES
