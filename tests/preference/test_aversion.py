import random
from itertools import product

import numpy as np
import pytest
import torch

from kinesica.preference.aversion import Aversion
from kinesica.preference.duel import Duel

COIN = torch.tensor([0.45, 0.45, 0.1])


class Slides:
    """Twenty items in pairs. Each take shows three of them, for two seconds each."""

    family, fps, takes = 2, 10, 8
    alike = torch.tensor([[i, i ^ 1, *((i + n) % 20 for n in (6, 7, 12, 13))] for i in range(20)])

    def shown(self, trial, take):
        items = random.Random(f"{trial} {take}").sample(range(20), 3)
        return torch.tensor(items).repeat_interleave(20)


def after(votes, answer, marks=lambda shown, rng: []):
    aversion, rng = Aversion(Slides()), random.Random(0)
    for trial in range(votes):
        shown = torch.stack([Slides().shown(trial, take) for take in (0, 1)])
        duel = Duel(torch.zeros(1), torch.zeros(1), trial, (0, 1))
        aversion.update(duel, answer(shown, rng), COIN, marks(shown, rng))
    return aversion.disliked()


def coin(shown, rng):
    return rng.choice(["first", "second"])


def test_without_answers_the_prior_is_spread_evenly():
    # A dislike has the chance 0.3, and holds 1, 2, 4 or 6 of the 20 items.
    expected = 0.3 * (0.08 * 1 + 0.52 * 2 + 0.25 * 4 + 0.15 * 6) / 20
    assert Aversion(Slides()).disliked().tolist() == pytest.approx([expected] * 20, abs=1e-6)


def test_the_posterior_agrees_with_an_enumeration():
    duels = [("first", [(1, 2.5)]), ("second", []), ("tie", [(0, 0.6), (1, 4.2)])] * 2
    aversion, slides, times = Aversion(Slides()), Slides(), np.arange(60) / 10
    for trial, (answer, marks) in enumerate(duels):
        aversion.update(Duel(torch.zeros(1), torch.zeros(1), trial, (0, 1)), answer, COIN, marks)

    shown = np.array([[slides.shown(trial, take) for take in (0, 1)] for trial in range(6)])
    sizes, odds, total = {1: 0.08, 2: 0.52, 4: 0.25, 6: 0.15}, np.zeros(20), 1
    for item, size, aimed in product(range(20), sizes, (0.25, 0.6, 0.85)):
        disliked = slides.alike[item, :size].tolist()
        seen, ratio = np.isin(shown, disliked), 0.3 / 0.7 * sizes[size] / 20 / 3
        for sides, (answer, marks) in zip(seen, duels, strict=True):
            if sides[0].sum() != sides[1].sum():
                due = "first" if sides[0].sum() < sides[1].sum() else "second"
                decided = 0.02 / 0.1 if answer == "tie" else (0.88 if answer == due else 0.1) / 0.45
                ratio *= 0.1 + 0.9 * decided
            for side, second in marks:
                meant = np.exp(-0.5 * ((second - times - 0.35) / 0.3) ** 2)
                blame = np.average(sides[side], weights=meant)
                ratio *= 1 - aimed + aimed * blame / max(seen.mean(), 1e-9)
        odds[disliked] += ratio
        total += ratio
    assert aversion.disliked().tolist() == pytest.approx(odds / total, abs=1e-5)


def test_votes_alone_find_what_always_loses():
    def answer(shown, rng):
        first, second = (shown // 2 == 2).any(1).tolist()
        return "tie" if first == second else "second" if first else "first"

    assert (after(30, answer) > 0.5).nonzero().ravel().tolist() == [4, 5]


def test_late_marks_find_two_dislikes_whatever_the_votes():
    def marks(shown, rng):
        places = torch.isin(shown[:, ::20] // 2, torch.tensor([1, 9])).nonzero().tolist()
        return [(side, 2 * place + rng.uniform(0.5, 2.3)) for side, place in places]

    assert (after(30, coin, marks) > 0.5).nonzero().ravel().tolist() == [2, 3, 18, 19]


def test_coin_flips_and_stray_marks_blame_nothing():
    assert after(40, coin, lambda _, rng: [(rng.randrange(2), rng.uniform(0, 6))]).max() < 0.15
