from dataclasses import replace

import numpy as np
import pytest
import sklearn.linear_model
import torch

from kinesica.base.errors import InputError
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import LOUDNESS
from kinesica.gesture.data.rotations import slerp
from kinesica.gesture.data.smplx import generic_skeleton
from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.evaluation.baselines import MotionMatching, Ridge
from kinesica.gesture.evaluation.report import PaperEvaluation, evaluate
from kinesica.gesture.metrics.motion import MotionMetrics
from kinesica.gesture.model.context import windows


@pytest.fixture(scope="module")
def dataset():
    return synthetic_dataset(takes=3, seconds=20)


def scores_of(motion, dataset):
    scores = evaluate(lambda prosody, seed: motion, dataset, seeds=2, baselines=False)
    return {key.removeprefix("gesture/"): value for key, value in scores.items()}


def test_the_human_scores_perfectly(dataset):
    human = dataset.test[0].motion
    scores = scores_of(human, dataset)
    for name in ("speed", "jerk", "spread", "novelty"):
        assert scores[name] == pytest.approx(1)
    for name in ("hellinger", "frechet", "diversity", "intrusion"):
        assert scores[name] == pytest.approx(0, abs=1e-5)
    assert scores["coupling"] == scores["human/coupling"] > 0.3
    assert abs(scores["coupling_mismatched"]) < 0.1
    paper = PaperEvaluation(seeds=1)(lambda prosody, seed: human, dataset)
    assert paper["gesture/paper_metric"] == 0 < paper["ridge/paper_metric"]


def test_a_frozen_body_is_exposed(dataset):
    scores = scores_of(dataset.body.motion(dataset.body.rest.expand(600, -1, -1)), dataset)
    assert scores["speed"] == scores["jerk"] == scores["coupling"] == 0
    assert scores["hellinger"] == pytest.approx(np.sqrt(1 - np.sqrt(1 / 20)), abs=0.01)
    assert scores["frechet"] > 2 * scores["mocap/frechet"]


def test_a_copy_of_the_training_motion_is_exposed(dataset):
    scores = scores_of(dataset.train[0].motion, dataset)
    assert scores["novelty"] < 0.01
    assert scores["coupling"] < scores["human/coupling"] / 2
    assert scores["frechet"] == scores["mocap/frechet"]


def test_coupling_is_cheap_to_raise_by_retiming_unrelated_motion(dataset):
    body, loudness = dataset.body, dataset.test[0].prosody[:, LOUDNESS]
    rotations = body.rotations(dataset.train[0].motion)
    steps = body.positions(rotations)[:, body.wrists].diff(dim=0).norm(dim=-1).mean(1)
    travelled = np.append(0, steps.cumsum(0))
    wanted = travelled[-1] * (loudness.cumsum(0) / loudness.sum()).numpy()
    frames = torch.tensor(np.interp(wanted, travelled, np.arange(len(travelled)))).float()
    before, after = rotations[frames.floor().long()], rotations[frames.ceil().long()]
    retimed = body.motion(slerp(before, after, frames.frac()[:, None, None]))
    assert scores_of(retimed, dataset)["coupling"] > 0.95


def test_half_the_movement_scores_a_half(dataset):
    metrics = MotionMetrics(dataset.body, dataset.train, dataset.test)
    scores = metrics.score([[track / 2 for track in metrics.human]], dataset.test)
    assert [scores[name] for name in ("speed", "jerk", "spread")] == pytest.approx([0.5] * 3)


def test_ridge_matches_scikit_learn_with_the_penalty_best_on_validation(dataset):
    ridge = Ridge(dataset)

    def pairs(take):
        rotvecs = dataset.body.to_rotvecs(dataset.body.rotations(take.motion))
        return windows(take.prosody).flatten(1).double(), rotvecs.flatten(1).double().numpy()

    (x, y), (held_x, held_y) = pairs(dataset.train[0]), pairs(dataset.validation[0])
    fits = [sklearn.linear_model.Ridge(len(x) * each).fit(x, y) for each in Ridge.PENALTIES]
    best = min(fits, key=lambda fit: np.square(fit.predict(held_x) - held_y).sum())
    take = replace(dataset.test[0], motion=ridge(dataset.test[0].prosody))
    x, predicted = pairs(take)
    np.testing.assert_allclose(predicted, best.predict(x), atol=1e-4)


def test_motion_matching_replays_a_take_from_its_own_speech(dataset, monkeypatch):
    monkeypatch.setattr(MotionMatching, "CHOICES", 1)
    take = dataset.train[0][60:500]
    replayed = MotionMatching(dataset)(take.prosody)
    assert len(replayed) == len(take)
    torch.testing.assert_close(*(dataset.body.track(m)[:420] for m in (replayed, take.motion)))


def test_baselines_stand_beside_the_generator(dataset):
    scores = evaluate(MotionMatching(dataset), dataset, "validation")
    assert scores["gesture/frechet"] == scores["matching/frechet"]
    assert scores["matching/diversity"] > 0.1 > scores["ridge/diversity"]
    assert scores["matching/novelty"] < scores["ridge/novelty"]


@pytest.mark.parametrize("options", [{"split": "train"}, {"seeds": 0}, {"baselines": "no"}])
def test_bad_settings_are_refused(dataset, options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} must"):
        evaluate(Ridge(dataset), dataset, **options)


def test_a_motion_that_cannot_be_scored_is_refused(dataset):
    human = dataset.test[0].motion
    for motion in (human[:-1], replace(human, rotations=human.rotations * torch.nan)):
        with pytest.raises(InputError, match="600 frames of finite numbers"):
            scores_of(motion, dataset)


def test_a_model_of_another_skeleton_is_not_scored(dataset):
    skeleton, frames = generic_skeleton(), len(dataset.test[0])
    rotations = torch.tensor([0.0, 0, 0, 1]).expand(frames, len(skeleton), 4)
    with pytest.raises(InputError, match="other joints"):
        scores_of(Motion(skeleton, rotations, skeleton.offsets.expand(frames, -1, -1), 30), dataset)


def test_only_a_motion_at_the_speechs_frame_rate_is_scored(dataset):
    human = dataset.test[0].motion
    for given in (human.rotations, replace(human, fps=60)):
        with pytest.raises(InputError, match="must return a Motion at 30 fps"):
            scores_of(given, dataset)


def test_a_data_set_without_test_takes_is_refused(dataset):
    with pytest.raises(InputError, match="no test takes"):
        scores_of(dataset.test[0].motion, replace(dataset, test=[]))
