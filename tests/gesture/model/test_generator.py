"""What holds for any weights, so these generators are not trained."""

import copy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kinesica
from kinesica.base.errors import InputError
from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import Architecture
from kinesica.gesture.model.kinds import row_rngs
from kinesica.gesture.model.signals import Noise

LIVELY = Architecture(16, 8, 4, order=2, feedback=True, noise=4, paced=True, rests=True)
PAPER = Architecture(16, 8, 4, order=3, feedback=False, noise=0, paced=False, rests=False)


@pytest.fixture(scope="module")
def dataset():
    return synthetic_dataset(takes=3, seconds=10, seed=0)


@pytest.fixture(scope="module")
def take(dataset):
    return dataset.train[0]


def untrained(dataset, architecture):
    torch.manual_seed(0)
    generator = Generator(dataset.body, architecture)
    rotations = dataset.body.rotations(dataset.train[0].motion)
    generator.model.space.fit(rotations, rotations[0])
    with torch.no_grad():
        for parameter in (
            *generator.model.network.bottom.parameters(),
            *generator.model.network.top.parameters(),
        ):
            parameter.normal_(std=0.2)
    return generator


@pytest.fixture(scope="module")
def lively(dataset):
    return untrained(dataset, LIVELY)


@pytest.fixture(scope="module", params=[LIVELY, PAPER], ids=["lively", "paper"])
def generator(request, dataset):
    return untrained(dataset, request.param)


def wrist_speeds(generator, motion):
    return generator.body.track(motion)[:, generator.body.wrists].diff(dim=0).norm(dim=-1)


@given(cuts=st.lists(st.integers(0, 32_000), max_size=5))
def test_a_stream_gives_what_the_whole_recording_gives(generator, take, cuts):
    tuned, audio = copy.deepcopy(generator), take.audio().clip(0, 2)
    tuned.controls.values.fill_(0.3)
    stream = tuned.stream(audio.rate, seed=3)
    pieces = [*map(stream.push, np.split(audio.samples, sorted(cuts))), stream.finish()]
    whole = tuned.animate(audio, seed=3).rotations
    torch.testing.assert_close(torch.cat([piece.rotations for piece in pieces]), whole)


def test_a_stream_lags_by_the_prosody_window_alone(lively, take):
    audio = take.audio().clip(0, 2)
    stream = lively.stream(audio.rate)
    assert 60 - len(stream.push(audio.samples)) == REACH
    assert len(stream.finish()) == REACH
    with pytest.raises(InputError, match="finished"):
        stream.push(audio.samples)


def test_each_row_of_a_batch_is_what_animate_gives(generator, take):
    prosody = take.prosody[:180].view(2, 90, 2)
    for row, rotations in enumerate(generator(prosody, seed=[4, 5]).detach()):
        alone = generator.body.rotations(generator.animate(prosody[row], 4 + row))
        torch.testing.assert_close(rotations, alone)


@pytest.mark.parametrize("frames", [0, 1, REACH, 2 * REACH + 1, 1100])
def test_motion_is_as_long_as_the_speech(lively, frames):
    motion = lively.animate(torch.rand(frames, 2))
    assert len(motion) == frames
    assert motion.skeleton == lively.body.skeleton


def test_a_seed_fixes_the_take(lively, take):
    first, again, other = (lively.animate(take.prosody, seed).rotations for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert (first - other).abs().max() > 0.01


def test_the_body_starts_and_ends_at_rest(lively):
    prosody = torch.cat([torch.tensor([0.0, 1.0]).expand(150, 2), torch.zeros(200, 2)])
    motion = lively.animate(prosody)
    speeds = wrist_speeds(lively, motion)
    assert speeds[0].max() < 0.2 * speeds[:150].mean()
    assert speeds[-60:].mean() < 0.1 * speeds[:150].mean()
    poses = lively.model.space.encode(lively.body.rotations(motion))
    assert (poses[[0, -1]] - lively.model.space.resting).abs().max() < 0.3


def test_a_settled_model_does_not_open_with_a_swing(dataset):
    generator, silence = untrained(dataset, PAPER), torch.zeros(30, 2)
    swing = wrist_speeds(generator, generator.animate(silence)).max()
    generator.model.settle_start()
    assert wrist_speeds(generator, generator.animate(silence)).max() < 0.01 * swing


def test_a_body_that_rests_keeps_its_resting_pose(lively):
    settled = copy.deepcopy(lively).model
    settled.settle_start()
    assert torch.equal(settled.space.resting, lively.model.space.resting)


def test_wild_weights_stay_inside_the_joint_ranges(generator, take):
    wild = copy.deepcopy(generator)
    wild.model.network.bottom.weights.data *= 30
    rotvecs = wild.body.to_rotvecs(wild(take.prosody[None])[0])
    human = wild.body.to_rotvecs(wild.body.rotations(take.motion))
    assert (rotvecs <= human.amax(0) + 1e-4).all()
    assert (rotvecs >= human.amin(0) - 1e-4).all()


def test_poses_decode_to_the_rotations_that_they_came_from(lively, take):
    rotations, space = lively.body.rotations(take.motion), lively.model.space
    decoded = lively.body.from_rotvecs(space.decode(space.encode(rotations)))
    assert (decoded * rotations).sum(-1).abs().min() > 1 - 1e-6


def test_noise_has_unit_variance_from_its_first_frame():
    noise = Noise(4, row_rngs(0, 2000), torch.zeros(1))(2)
    torch.testing.assert_close(noise[:, 0].var(0), torch.ones(4), atol=0.1, rtol=0)
    assert noise.diff(dim=1).std() < 0.3


def test_a_saved_generator_animates_alike(generator, take, tmp_path):
    generator.save(tmp_path / "model.safetensors")
    loaded = kinesica.load(tmp_path / "model.safetensors")
    made, remade = (each.animate(take.speech).rotations for each in (generator, loaded))
    assert torch.equal(made, remade)


def test_animating_needs_no_lightning():
    check = "import kinesica.gesture.model.generator, sys; exit('pytorch_lightning' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("seed", [-1, 0.5, "one", [1, 2]])
def test_a_bad_seed_is_refused(lively, seed):
    with pytest.raises(InputError, match="seed"):
        lively.animate(torch.zeros(5, 2), seed)


@pytest.mark.parametrize(
    "speech", [torch.zeros(9), torch.zeros(9, 3), torch.full((9, 2), torch.nan), np.zeros(9), None]
)
def test_bad_speech_is_refused(lively, speech):
    with pytest.raises(InputError, match=r"Speech|Prosody"):
        lively.animate(speech)


@pytest.mark.parametrize(
    "batch",
    [torch.zeros(9, 2), torch.zeros(0, 9, 2), torch.zeros(1, 0, 2), np.zeros((1, 9, 2))],
)
def test_a_bad_batch_is_refused(lively, batch):
    with pytest.raises(InputError, match="rosody"):
        lively(batch)


def test_a_batch_may_be_in_double_precision(lively, take):
    assert torch.equal(lively(take.prosody[None, :9].double()), lively(take.prosody[None, :9]))


def test_only_an_idle_pose_of_its_own_skeleton_can_settle_a_clip(lively, take, speaker):
    for other in (take.motion, speaker.idle_pose()):
        with pytest.raises(InputError, match=r"^settle must"):
            lively.animate(take.prosody, settle=other)


@pytest.mark.parametrize(
    "change",
    [
        {"hidden": 0},
        {"hidden": 9000, "factors": 9000},
        {"order": 1.5},
        {"order": 500},
        {"noise": -1},
        {"rests": "no"},
    ],
)
def test_a_bad_architecture_is_refused(change):
    with pytest.raises(InputError, match=f"^{next(iter(change))} must"):
        replace(LIVELY, **change)
