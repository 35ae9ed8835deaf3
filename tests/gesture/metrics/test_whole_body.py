from dataclasses import replace

import pytest
import torch

from kinesica.gesture.data.rotations import slerp
from kinesica.gesture.metrics.realism import classifier_auc, repetition
from kinesica.gesture.metrics.whole_body import WholeBodyMetrics


def wander(frames, seed):
    """Two points on smooth random paths, of about 5 cm."""
    noise = torch.randn(6, frames + 28, generator=torch.Generator().manual_seed(seed))
    for _ in range(2):
        noise = torch.nn.functional.avg_pool1d(noise, 15, 1)
    return 0.25 * noise.T.unflatten(1, (2, 3))


def test_the_classifier_is_at_chance_on_one_source_and_sure_of_two():
    # Folds that were not blocked in time would tell the first pair apart by neighbouring clips.
    assert classifier_auc([wander(1500, 0)], [wander(1500, 1)]) == pytest.approx(0.5, abs=0.15)
    assert classifier_auc([0.5 * wander(600, 0)], [wander(600, 1)]) > 0.95


def test_a_repeat_is_found_only_within_its_reach_and_wherever_it_stands():
    path = wander(600, 0)
    looped = torch.cat([path, path + 0.1])
    assert repetition(path, 900) == repetition(looped, 500) == 0
    assert repetition(looped, 900) == pytest.approx((600 - 90) / (1200 - 90), abs=0.02)
    assert repetition(0.01 * looped, 900) == 0


@pytest.fixture(scope="module")
def score(whole_dataset):
    """The scores of a change to a take, with too little held out for the classifier."""
    take = whole_dataset.train[0]
    metrics = WholeBodyMetrics(whole_dataset.body, [take], [take[:90]])
    return lambda **changes: metrics.score([replace(take.motion, **changes)])


def test_movement_is_a_share_of_the_training_takes(score, whole_dataset):
    motion, mean = whole_dataset.train[0].motion, whole_dataset.body.mean_pose
    halved = score(
        rotations=slerp(mean.rotations.expand_as(motion.rotations), motion.rotations, 0.5),
        translations=(motion.translations + mean.translations) / 2,
    )
    assert [halved[part] for part in ("fingers", "legs", "pelvis")] == pytest.approx(
        [0.5] * 3, abs=0.01
    )
    assert "auc" not in halved


def test_feet_slide_as_fast_as_the_body_is_dragged(score, whole_dataset):
    dragged = whole_dataset.train[0].motion.translations.clone()
    dragged[:, 0, 2] += torch.arange(len(dragged))  # a centimetre a frame
    assert score()["foot_sliding"] < 1e-3
    assert score(translations=dragged)["foot_sliding"] == pytest.approx(0.3, abs=0.002)
