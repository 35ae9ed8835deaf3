import pytest
import torch

from kinesica.gesture.model.phrases.adjustment import Adjustment

TIME = torch.arange(300.0)[None, :, None, None].expand(1, -1, 2, 3)
PHRASES, PROPOSAL = 0.2 * (0.5 * TIME).sin(), 0.2 * (0.3 * TIME).sin()


def shift(tuned, cuts=()):
    adjust = Adjustment(1, 2, tuned)
    parts = (each.tensor_split(list(cuts), 1) for each in (PHRASES, tuned, PROPOSAL))
    return torch.cat(list(map(adjust, *parts)), 1)


def test_an_unchanged_proposal_changes_nothing():
    assert not shift(PROPOSAL).any()


def test_a_change_of_posture_is_carried_over():
    assert shift(PROPOSAL + 0.1)[:, 100:].numpy() == pytest.approx(0.1, abs=1e-4)


def test_another_gesture_of_the_same_speed_is_not_laid_over_the_phrases():
    assert shift(-PROPOSAL)[:, 100:].abs().max() < 0.01


@pytest.mark.parametrize(("factor", "low", "high"), [(1.5, 1.15, 1.5), (0.5, 0.5, 0.8)])
def test_the_phrases_move_more_or_less_as_the_proposal_does(factor, low, high):
    assert low < (PHRASES + shift(factor * PROPOSAL))[:, 100:].std() / PHRASES.std() < high


def test_pieces_add_up_to_the_whole():
    torch.testing.assert_close(shift(2 * PROPOSAL + 0.1, [1, 7, 150]), shift(2 * PROPOSAL + 0.1))
