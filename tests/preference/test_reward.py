import random

import pytest
import torch
from torch import nn

from kinesica.base.errors import InputError
from kinesica.preference.duel import ANSWERS
from kinesica.preference.posterior import TERM_CHANCES, Posterior, Tastes
from kinesica.preference.reward import RewardTuner
from kinesica.preference.simulate import simulate_duels


def describe(candidates, trial, take=0):
    """Each control moves its own quality, trials differ a little, and one quality never moves."""
    return torch.cat([candidates + 0.05 * trial, torch.ones(len(candidates), 1)], 1)


def make_tuner(seed=0):
    return RewardTuner(nn.ParameterList([torch.zeros(8)]), describe, trials=3, seed=seed)


def tuned(taste, flip=0.1):
    tuner = make_tuner()
    list(simulate_duels(tuner, lambda c, t, _: float(taste(describe(c[None], t)[0])), 40, 3, flip))
    return tuner


def test_more_is_better_moves_that_control_and_no_other():
    tuner = tuned(lambda qualities: qualities[2])
    assert tuner.best()[2] < -0.6
    assert tuner.best().abs().sum() < 0.1 - tuner.best()[2]
    assert tuner.confidence > 0.99


def test_an_ideal_point_is_approached_and_not_overshot():
    assert tuned(lambda qualities: abs(qualities[5] - 0.45)).best()[5] == pytest.approx(
        0.4, abs=0.15
    )


def test_two_qualities_are_learned_together():
    best = tuned(lambda qualities: qualities[0] - qualities[7], flip=0).best()
    assert best[0] < -0.3 < 0.3 < best[7]


@pytest.mark.parametrize("seed", range(2))
def test_coin_flips_move_little(seed):
    tuner, coin = make_tuner(seed), random.Random(seed)
    for trial in range(30):
        duel = tuner.ask(trial % 3)
        assert (duel.first - duel.second).norm() > 0.3, "the sides differ visibly"
        tuner.tell(duel, coin.choice(["first", "second"]))
    assert tuner.best().abs().max() < 0.07
    assert tuner.confidence < 0.2


def test_the_posterior_agrees_with_brute_force():
    torch.manual_seed(0)
    duels = torch.randn(10, 2, 3)
    answers = [0 if first[1] > second[1] else 1 for first, second in duels[:9]] + [2]
    posterior = Posterior(3)
    for duel, answer in zip(duels, answers, strict=True):
        posterior.update(duel, ANSWERS[answer])

    prior = Tastes.from_uniform(torch.rand(100_000, len(TERM_CHANCES), 5), 3)
    likelihoods = prior.chances(duels, torch.zeros(10))[answers, :, range(10)]
    weights = likelihoods.prod(0) / likelihoods.prod(0).sum()
    new = torch.randn(6, 2, 3), torch.arange(6) % 2
    expected = (weights[:, None] * prior.chances(*new)).sum(1)
    torch.testing.assert_close(
        posterior.sample(4000).chances(*new).mean(1), expected, atol=0.03, rtol=0
    )


def test_a_large_module_is_refused():
    with pytest.raises(InputError, match="use DBGD"):
        RewardTuner(nn.Linear(30, 30), describe, 1)
