import pytest
import torch

from kinesica import InputError, Recipe, read_dataset, train_generator
from kinesica.gesture.data.prosody import prosody_of
from kinesica.gesture.data.synthetic import write_synthetic
from kinesica.gesture.evaluation.report import evaluate
from kinesica.gesture.metrics.motion import MotionMetrics, coupling


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_synthetic(folder, takes=3, seconds=20, seed=0)
    for sound in folder.glob("*.wav"):
        sound.unlink()
    return folder


@pytest.fixture(scope="module")
def dataset(folder):
    return read_dataset(folder, soundless=True)


def test_motion_alone_must_be_asked_for(folder):
    with pytest.raises(InputError, match=r"^soundless is false.*take_1\.bvh"):
        read_dataset(folder)


def test_only_the_training_takes_voice_follows_their_hands(dataset):
    metrics = MotionMetrics(dataset.body, dataset.train, dataset.test)
    assert coupling(metrics.mocap, dataset.train)["coupling"] > 0.3
    assert abs(coupling(metrics.human, dataset.test)["coupling"]) < 0.25
    take = dataset.train[0]
    torch.testing.assert_close(prosody_of(take.audio()), take.prosody)
    assert take[30:90].audio().duration == 2


def test_a_model_of_motion_alone_follows_a_voice(dataset):
    generator = train_generator(dataset, recipe=Recipe(1, 1, 0, batches=4))
    scores = evaluate(generator.animate, dataset, seeds=2, baselines=False)
    assert scores["gesture/coupling"] > 0.2
    assert "human/coupling" not in scores
