from dataclasses import replace
from functools import partial

import pytest

import kinesica
from kinesica.crowd.data.datasets import split_people
from kinesica.crowd.evaluation.entropy import Entropy
from kinesica.crowd.evaluation.simulation import AutomaticTuning, FullEntropy, Similarity
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.simulation.social_force import SocialForce
from kinesica.crowd.simulation.tuning import tune
from kinesica.preference.minimise import minimise

RANGES = {"potential": {"h": [0.05, 5]}, "social_force": {"relaxation": [0.1, 10]}}


@pytest.fixture(scope="module")
def dataset():
    return split_people([kinesica.simulate_crowd(20, arrivals=5)])


def search(duels):
    return partial(minimise, duels=duels, step=1.0)


def test_tuning_finds_a_known_optimum_within_its_ranges():
    def loss(forces):
        return (forces.strength - 3) ** 2 + forces.falloff

    ranges = {"strength": [0.1, 10], "falloff": [0.2, 1]}
    tuned = tune(SocialForce(), ranges, loss, search(150))
    assert tuned.strength == pytest.approx(3, rel=0.1)
    assert 0.2 <= tuned.falloff < 0.27
    assert tuned.relaxation == SocialForce().relaxation


@pytest.mark.parametrize("ranges", [{"strenght": [1, 2]}, {"strength": [2, 3]}, {"strength": 2}])
def test_bad_ranges_are_refused(ranges):
    with pytest.raises(kinesica.InputError, match="strength"):
        tune(SocialForce(), ranges, lambda forces: 0, search(1))


def test_tuning_improves_a_poor_potential_on_the_test(model, dataset):
    tuning = AutomaticTuning(search=search(6), ranges=RANGES, repeats=1)
    metrics = tuning(model, dataset, Readout(h=2.0, samples=30)).metrics
    assert metrics["tuned/h"] < 2
    assert metrics["tuning/entropy_after"] < metrics["tuning/entropy_before"]


def test_the_test_data_has_no_say_in_what_is_tuned(model, dataset):
    tuning = AutomaticTuning(search=search(8), ranges=RANGES)
    one, other = (
        tuning(model, data).metrics for data in (dataset, replace(dataset, test=dataset.train))
    )
    assert one["tuned/relaxation"] == other["tuned/relaxation"] != SocialForce().relaxation
    assert one["tuning/entropy_after"] != other["tuning/entropy_after"]


def test_a_models_full_entropy_without_noise_is_its_plain_entropy(model, dataset):
    plain = Entropy()(model, dataset).metrics["entropy"]
    metrics = FullEntropy(noise=1e-5)(model, dataset).metrics
    assert metrics["entropy"] == pytest.approx(plain, abs=1e-4)
    assert metrics["full_entropy"] == pytest.approx(plain, abs=1e-2)


def test_a_users_simulator_takes_the_models_place(model, dataset):
    evaluation = Similarity(goals=True, simulator=kinesica.SocialForceSimulator())
    metrics = evaluation(model, dataset).metrics
    assert metrics["similarity/path_length"] == metrics["social_force/path_length"] > 0


def test_a_simulator_sees_no_goals_when_they_are_switched_off(model, dataset):
    def path_length(goals, simulator_uses_them):
        simulator = kinesica.SocialForceSimulator(goals=simulator_uses_them)
        return Similarity(goals, simulator=simulator)(model, dataset).metrics[
            "similarity/path_length"
        ]

    assert path_length(False, True) == path_length(True, False) != path_length(None, True)


def test_social_force_is_told_the_goals_only_if_the_forecaster_is(model, straight, dataset):
    def baseline(goals, forecaster):
        return Similarity(goals)(forecaster, dataset).metrics["social_force/absolute_difference"]

    assert baseline(None, straight) == baseline(False, straight) > baseline(None, model)


def test_a_recording_too_long_to_simulate_is_refused_before_training(dataset, monkeypatch):
    monkeypatch.setattr("kinesica.crowd.simulation.timeline._MOST_ROWS", 10)
    with pytest.raises(kinesica.InputError, match="up to 10 positions"):
        Similarity().check(kinesica.ConstantVelocity(), dataset)
