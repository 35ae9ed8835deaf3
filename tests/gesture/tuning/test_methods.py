import copy
import pickle
from dataclasses import replace
from types import SimpleNamespace

import pytest
import roma
import torch

from kinesica.base.errors import InputError
from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import Architecture
from kinesica.gesture.tuning import judges
from kinesica.gesture.tuning.methods import ControlTuning, WeightTuning
from kinesica.preference.callback import TuneByDuels
from kinesica.preference.dbgd import DBGD
from kinesica.preference.duel import candidate_of
from kinesica.preference.reward import RewardTuner

WEIGHTS = WeightTuning(DBGD, duels=25, clips=3, frames=60, always_keep=True, explore_degrees=2.0)


@pytest.fixture(scope="module")
def dataset():
    return synthetic_dataset(takes=3, seconds=21, seed=0)


@pytest.fixture(scope="module")
def generator(dataset):
    """Random weights, large enough to move like a person."""
    torch.manual_seed(0)
    generator = Generator(dataset.body, Architecture(12, 8, 4, noise=8))
    generator.model.space.fit(dataset.body.rotations(dataset.train[0].motion), dataset.body.rest)
    for weights in generator.model.parameters():
        weights.data.normal_(std=0.4)
    return generator


def tune(method, judge, generator, dataset):
    generator, trainer = copy.deepcopy(generator), SimpleNamespace(callback_metrics={}, loggers=[])
    trainer.is_global_zero = True
    prepare = method.plan(generator, judge, dataset, 0)
    TuneByDuels(prepare, method.duels, always_keep=method.always_keep).on_fit_end(trainer, None)
    return generator, {key.split("/")[1]: value for key, value in trainer.callback_metrics.items()}


def test_dbgd_lowers_the_papers_metric_through_the_top_layer_alone(generator, dataset):
    tuned, metrics = tune(WEIGHTS, judges.paper, generator, dataset)
    assert metrics["after"] < metrics["before"]
    assert metrics["held_out_after"] != metrics["held_out_before"]
    before, after = generator.state_dict(), tuned.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed
    assert all(name.startswith("model.network.top.") for name in changed)


def test_tuning_the_context_weights_changes_nothing_else(generator, dataset):
    tuned, metrics = tune(replace(WEIGHTS, weights="context"), judges.paper, generator, dataset)
    assert metrics["after"] < metrics["before"]
    before, after = generator.state_dict(), tuned.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed == ["model.network.top.context_features"]


def test_the_judge_sees_clips_that_are_already_under_way(generator, dataset):
    _, (train, *_) = WEIGHTS.plan(generator, judges.paper, dataset, 0)()
    shown, take = train.perform(candidate_of(train.module)), dataset.train[0]
    assert torch.equal(shown.prosody[1], take.prosody[60:120])
    lead_in = generator(take.prosody[30:120].expand(2, -1, -1), seed=0)[1]
    torch.testing.assert_close(shown.rotations[1], lead_in[30:])


def test_steps_are_as_many_degrees_as_asked(generator, dataset):
    method = replace(WEIGHTS, explore_degrees=4.0, exploit_degrees=2.0)
    tuner, (train, *_) = method.plan(generator, judges.paper, dataset, 0)()
    unmoved = train.perform(candidate_of(train.module)).rotations
    moved = torch.stack([train.perform(tuner.ask(n).second).rotations for n in range(12)])
    angles = roma.unitquat_geodesic_distance(moved, unmoved)[..., 1:]
    assert float(angles.square().mean().sqrt().rad2deg()) == pytest.approx(4, rel=0.3)
    assert tuner.exploit == tuner.explore / 2


def test_the_reward_tuner_improves_held_out_speech(generator, dataset):
    method = ControlTuning(RewardTuner, duels=15, clips=4, frames=120)
    tuned, metrics = tune(method, judges.energetic, generator, dataset)
    assert metrics["kept"] == 1
    assert metrics["held_out_after"] < 1.2 * metrics["held_out_before"] < 0
    assert torch.equal(candidate_of(tuned.model), candidate_of(generator.model))


def test_a_plan_can_be_sent_to_a_spawned_process(generator, dataset):
    prepare = replace(WEIGHTS, clips=1).plan(generator, judges.paper, dataset, 0)
    assert pickle.loads(pickle.dumps(prepare))()[0].explore == prepare()[0].explore


@pytest.mark.parametrize(
    "change",
    [
        *({"duels": -1}, {"clips": 0}, {"frames": 1.5}, {"flip": 0.9}, {"always_keep": "no"}),
        *({"explore_degrees": 0}, {"exploit_degrees": 0}, {"weights": "top"}),
    ],
)
def test_bad_settings_are_refused_before_training(change):
    with pytest.raises(InputError, match=f"^{next(iter(change))} must"):
        replace(WEIGHTS, **change)


def test_a_bad_judge_is_refused_before_training(generator, dataset):
    with pytest.raises(InputError, match="height must"):
        WEIGHTS.plan(generator, lambda shown: judges.hands_at(shown, "high"), dataset, 0)
    for judge in (lambda shown: 0.0, lambda shown: shown.wrists[..., 1].mean(2)):
        with pytest.raises(InputError, match="one loss for each clip"):
            WEIGHTS.plan(generator, judge, dataset, 0)
