import math
import random

import numpy as np
import pytest
import torch
from scipy.special import expit
from scipy.stats import entropy
from torch import nn

from kinesica.base.errors import InputError
from kinesica.preference.aversion import DECIDED
from kinesica.preference.duel import ANSWERS
from kinesica.preference.pairs import RADIUS, evolve
from kinesica.preference.posterior import TERM_CHANCES, Posterior, Tastes
from kinesica.preference.response import Response, effect
from kinesica.preference.reward import RewardTuner
from kinesica.preference.simulate import simulate_duels


def describe(candidates, trial, takes=(0,)):
    """Each control moves its own quality, trials differ a little, and one quality never moves."""
    return torch.cat([candidates + 0.05 * trial, torch.ones(len(candidates), 1)], 1)


def make_tuner(seed=0, start=0.0):
    return RewardTuner(nn.ParameterList([torch.full((8,), start)]), describe, trials=3, seed=seed)


def tuned(taste, flip=0.1, start=0.0):
    tuner = make_tuner(start=start)
    list(simulate_duels(tuner, lambda c, t, _: float(taste(describe(c[None], t)[0])), 40, 3, flip))
    return tuner


def test_more_is_better_moves_that_control_and_no_other():
    tuner = tuned(lambda qualities: qualities[2])
    assert tuner.best()[2] < -0.6
    assert tuner.best().abs().sum() < 0.1 - tuner.best()[2]
    assert tuner.confidence > 0.99


def test_tuning_again_stops_at_the_end_of_a_controls_range():
    assert tuned(lambda qualities: qualities[2], start=-1.8).best()[2] == pytest.approx(-2)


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

    # The evidence is that of the nine winners, each given that its duel was no tie.
    decisive = 1 - prior.chances(duels, torch.zeros(10))[2].T
    before = torch.cat([torch.ones(1, 100_000), likelihoods.cumprod(0)[:8]])
    ratios = (before * likelihoods[:9]).mean(1) / (before * decisive[:9]).mean(1)
    assert posterior.log_evidence == pytest.approx(float((2 * ratios).log().sum()), abs=0.15)


def test_the_chances_of_the_answers_are_rao_and_kuppers():
    terms = [[2, 0]], [[0.8, 0.6]], [[20.0, 0.5]]
    taste = Tastes(*map(torch.tensor, (*terms, [0.2], [0.4], [0.1])))
    duel = torch.tensor([[[0.1, 0.0, 1.0], [0.7, 0.3, 0.4]]])
    margin = 0.8 * (1.0 - 0.4) - 0.6 * (0.4 - 0.2)
    noise = 0.4 * math.sqrt((0.6**2 + 0.3**2 + 0.6**2) / 3 + 0.3**2) + 0.1
    win, loss = expit((margin - 0.2) / noise), expit((-margin - 0.2) / noise)
    expected = [0.08 + 0.82 * win, 0.08 + 0.82 * loss, 0.02 + 0.82 * (1 - win - loss)]
    assert taste.chances(duel, torch.ones(1)).ravel().tolist() == pytest.approx(expected, abs=1e-5)


def test_a_duels_worth_is_the_mutual_information_of_the_answer_and_its_cause():
    torch.manual_seed(0)
    tuner, chances, trust = make_tuner(), torch.randn(3, 5, 1).softmax(0), 0.7
    # The cause is one of five tastes, a coin, or a dislike of either side.
    causes = np.r_[np.full(5, 0.7 * trust / 5), 0.7 * (1 - trust), 0.2, 0.1]
    joint = causes[:, None] * np.r_[chances[..., 0].T, [[0.45, 0.45, 0.1]], DECIDED]
    expected = entropy(joint.ravel(), np.outer(joint.sum(1), joint.sum(0)).ravel())
    found = tuner._information(chances, torch.tensor([[0.2], [0.1]]), trust)
    assert found.item() == pytest.approx(expected, abs=1e-5)


def test_the_response_predicts_qualities_that_are_linear_either_side_of_the_start():
    torch.manual_seed(0)
    start, (up, down) = torch.randn(4), torch.randn(2, 4, 6)

    def qualities(controls, trial, takes):
        return (controls - start).relu() @ up + (start - controls).relu() @ down + trial

    response, move = Response(qualities, start, trials=5), torch.randn(4)
    level = response.measure(start, 3, [0])
    predicted = level + effect(move, response.slopes(level))
    torch.testing.assert_close(predicted, response.measure(start + move, 3, [0]))


def test_the_search_finds_the_takes_and_the_control_that_are_worth_most():
    def worth(pairs):
        gap = pairs.moves[:, 0, 2] - pairs.moves[:, 1, 2]
        return gap + (pairs.takes == torch.tensor([5, 1])).sum(1)

    moves, takes = evolve(worth, 6, 8, torch.Generator().manual_seed(0))
    assert takes.tolist() == [5, 1]
    assert moves[0, 2] - moves[1, 2] > 1.5
    assert moves.norm(dim=1).max() <= RADIUS + 1e-6


def test_a_large_module_is_refused():
    with pytest.raises(InputError, match="use DBGD"):
        RewardTuner(nn.Linear(30, 30), describe, 1)
