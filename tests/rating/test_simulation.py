import copy
import pickle
from collections import defaultdict
from dataclasses import replace

import pytest
import roma
import torch

from kinesica.base.errors import InputError
from kinesica.gesture.taste import judges
from kinesica.preference.duel import candidate_of
from kinesica.rating.simulation import DbgdTuning, RewardTuning, duel_callback, no_tuning

DBGD = DbgdTuning(25, 3, 60, 0.0, True, explore_degrees=2.0, exploit_degrees=2.0)


def tune(tuning, judge, generator, dataset):
    generator, curves = copy.deepcopy(generator), defaultdict(list)
    callback = duel_callback(
        tuning, judge, generator, dataset, 0, lambda tag, value, _: curves[tag].append(value)
    )
    callback.tune()
    return generator, callback.metrics, curves


def test_dbgd_lowers_the_papers_metric_through_the_top_layer_alone(generator, dataset):
    tuned, metrics, curves = tune(DBGD, judges.paper, generator, dataset)
    assert (
        metrics["duel_metric/after"] == curves["duels/metric"][-1] < metrics["duel_metric/before"]
    )
    assert metrics["duel_metric/held_out_after"] != metrics["duel_metric/held_out_before"]
    before, after = generator.state_dict(), tuned.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed
    assert all(name.startswith("network.top.") for name in changed)


def test_steps_are_as_many_degrees_as_asked(generator, dataset):
    contest = replace(DBGD, explore_degrees=4.0).contest(generator, judges.paper, dataset, 0)
    unmoved = contest.arena.perform(candidate_of(contest.module)).rotations
    moved = torch.stack(
        [contest.arena.perform(contest.tuner.ask(n).second).rotations for n in range(12)]
    )
    angles = roma.unitquat_geodesic_distance(moved, unmoved)[..., 1:]
    assert float(angles.square().mean().sqrt().rad2deg()) == pytest.approx(4, rel=0.3)
    assert contest.tuner.exploit == contest.tuner.explore / 2


def test_the_reward_tuner_improves_held_out_speech(generator, dataset):
    tuning = RewardTuning(duels=15, clips=4, frames=120, flip=0.0, always_keep=False)
    tuned, metrics, _ = tune(tuning, judges.energetic, generator, dataset)
    assert metrics["duel_metric/kept"] == 1
    assert metrics["duel_metric/held_out_after"] < 1.2 * metrics["duel_metric/held_out_before"] < 0
    assert torch.equal(candidate_of(tuned.network), candidate_of(generator.network))


def test_the_callback_can_be_sent_to_a_spawned_process(generator, dataset):
    callback = duel_callback(DBGD, judges.paper, generator, dataset, 0, print)
    assert pickle.loads(pickle.dumps(callback)).duels == 25


def test_a_tuners_key_without_a_tuner_is_pointed_out(caplog):
    assert no_tuning(duels=50, flip=None) is None
    assert caplog.messages == ["tuner=none runs no duels, whatever tuner.duels says."]


@pytest.mark.parametrize(
    "change", [{"duels": -1}, {"clips": 0}, {"frames": 1.5}, {"flip": 0.9}, {"explore_degrees": 0}]
)
def test_bad_settings_are_refused_before_training(change):
    with pytest.raises(InputError, match=f"tuner.{next(iter(change))}"):
        replace(DBGD, **change)
