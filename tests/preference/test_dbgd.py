import subprocess
import sys

import pytest
import torch
from torch import nn

from kinesica.base.errors import InputError
from kinesica.preference.dbgd import DBGD
from kinesica.preference.duel import adopt, candidate_of
from kinesica.preference.simulate import simulate_duels

OPTIMUM = torch.tensor([1.0, -2.0, 0.5, 1.5])


def origin():
    module = nn.Linear(3, 1)
    adopt(module, torch.zeros(4))
    return module


def distance(candidate, trial, take=0):
    return float((candidate - OPTIMUM).norm())


def tuned(flip=0.0, seed=0, duels=1500):
    tuner = DBGD(origin(), explore=0.2, exploit=0.03, seed=seed)
    list(simulate_duels(tuner, distance, duels, flip=flip, seed=seed))
    return tuner.best()


@pytest.mark.parametrize(("flip", "tolerance"), [(0.0, 0.15), (0.1, 0.3)])
def test_finds_a_known_optimum(flip, tolerance):
    assert distance(tuned(flip), 0) < tolerance


def test_one_seed_gives_one_result():
    assert torch.equal(tuned(duels=20), tuned(duels=20))
    assert not torch.equal(tuned(duels=20), tuned(duels=20, seed=1))


def test_steps_have_the_stated_lengths_and_only_a_win_moves():
    module = origin()
    tuner = DBGD(module, explore=2.0, exploit=0.5)
    duel = tuner.ask()
    assert (duel.second - duel.first).norm() == pytest.approx(2.0)
    tuner.tell(duel, "first")
    tuner.tell(duel, "tie")
    assert not tuner.best().any()
    tuner.tell(duel, "second")
    torch.testing.assert_close(tuner.best(), duel.second / 4)
    assert not candidate_of(module).any()


def test_a_standing_winner_is_measured_once():
    measured = []

    def loss(candidate, trial, take=0):
        measured.append(candidate)
        return distance(candidate, trial)

    list(simulate_duels(DBGD(origin(), 0.1, 0.1), loss, 50))
    assert len(measured) == 51


def test_bad_arguments_are_refused():
    with pytest.raises(InputError, match="explore must be a number above 0"):
        DBGD(origin(), explore=0, exploit=1)
    tuner = DBGD(origin(), 1, 1)
    with pytest.raises(InputError, match="'left'"):
        tuner.tell(tuner.ask(), "left")


def test_needs_no_lightning():
    code = "import sys, kinesica.preference.dbgd; sys.exit('pytorch_lightning' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_adapting_steps_go_on_where_fixed_ones_stall():
    def final(**options):
        tuner = DBGD(origin(), explore=2.0, exploit=2.0, **options)
        list(simulate_duels(tuner, distance, 400))
        return distance(tuner.best(), 0)

    assert final(adapt=True) < 0.25 * final()


def test_adapting_steps_never_exceed_the_given_ones():
    tuner = DBGD(origin(), explore=0.5, exploit=0.5, adapt=True)
    for _ in range(10):
        tuner.tell(duel := tuner.ask(), "second")
    assert (duel.second - duel.first).norm() == pytest.approx(0.5)
