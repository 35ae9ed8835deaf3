import copy

import numpy as np
import pytest
import roma
import torch

import kinesica
from kinesica.gesture.data.limbs import Fingertips
from kinesica.gesture.data.prosody import prosody_of
from kinesica.gesture.model.clearance import depths


def track(motion, *names):
    """In metres."""
    return motion.positions()[:, list(map(motion.skeleton.index, names))] / 100


def speeds(places):
    return 30 * torch.gradient(places, dim=0)[0].norm(dim=-1)


@pytest.fixture(scope="module")
def takes(speaker, voice):
    prosody = prosody_of(voice[1])
    return [speaker.animate(prosody, seed) for seed in range(6)]


def test_strokes_fall_on_the_stressed_syllables_of_the_script(takes, voice):
    syllables = [syllable for phrase in voice[0] for syllable in phrase.syllables]
    peaks = np.array([round(30 * (each.start + each.length / 2)) for each in syllables])
    stressed = np.array([each.stress > 0 for each in syllables])
    heights = torch.stack([track(take, "LeftHand", "RightHand")[..., 1].sum(1) for take in takes])
    falls = -30 * torch.gradient(heights, dim=1)[0].mean(0)
    assert falls[peaks[stressed]].mean() > falls[peaks[~stressed]].mean() + 0.2
    lags = range(-6, 7)
    assert abs(max(lags, key=lambda lag: falls[peaks[stressed] + lag].mean())) <= 1


def test_hands_work_at_chest_height_at_a_human_speed_and_never_meet(speaker, takes):
    skeleton = speaker.body.skeleton
    for take in takes:
        wrists, places = track(take, "LeftHand", "RightHand"), take.positions() / 100
        assert 1.15 < wrists[..., 1].amax(1).median() < 1.4
        assert speeds(wrists).max() < 2
        hands = [places[:, skeleton.subtree(wrist)] for wrist in speaker.body.anatomy.wrists]
        assert torch.cdist(*hands).min() > 0.03
        assert (
            depths(speaker.body, speaker.body.to_rotvecs(speaker.body.rotations(take))).max()
            < 0.005
        )


def test_different_lines_do_not_open_alike(speaker, voice):
    prosody = prosody_of(voice[1])
    starts = [round(30 * phrase.syllables[0].start) for phrase in voice[0]][:3]
    lines = torch.stack([prosody[start : start + 120] for start in starts]).repeat(8, 1, 1)
    wrists = speaker.body.positions(speaker(lines, seed=0))[:, :, speaker.body.wrists]
    paths = (wrists - wrists.mean(1, keepdim=True)).flatten(1)
    first, second = np.triu_indices(len(lines), 1)
    assert np.corrcoef(paths)[first, second][(first - second) % 3 > 0].mean() < 0.2


def test_weight_shifts_over_feet_that_stay(takes):
    for take in takes:
        feet = track(take, "LeftFoot", "RightFoot", "LeftToeBase", "RightToeBase")
        assert (feet - feet[0]).abs().max() < 1e-3
        assert np.ptp(track(take, "Hips")[:, 0, 0].numpy()) > 0.03


@pytest.mark.parametrize(
    ("hand", "pinch", "reaches"),
    [
        ("precision", (0, 0.025), "..++"),
        ("open", (0.08, 1), "++++"),
        ("point", (0.06, 1), "+---"),
        ("fist", (0, 0.05), "----"),
    ],
)
def test_hand_shapes_are_what_their_names_say(speaker, hand, pinch, reaches):
    posture = speaker.model.repertoire.both_arms({"arm": [0] * 7, "hand": hand})
    rotations = speaker.model.standing(posture[None]).rotations
    for thumb, *fingers in Fingertips(speaker.body)(rotations)[0]:
        assert pinch[0] < (thumb - fingers[0]).norm() < pinch[1]
        for tip, reach in zip(fingers, reaches, strict=True):
            assert reach in (".", "+" if tip.norm() > 0.13 else "-")


def test_in_silence_it_breathes_and_keeps_its_hands_down(speaker):
    wrists = track(speaker.animate(torch.zeros(900, 2)), "LeftHand", "RightHand")
    assert wrists[..., 1].max() < 0.95
    assert 0.003 < speeds(wrists).mean() < 0.03


def test_a_stream_a_batch_and_a_saved_copy_give_the_same_take(speaker, voice, takes, tmp_path):
    audio, stream = voice[1], speaker.stream(voice[1].rate, seed=1)
    pieces = [*map(stream.push, np.array_split(audio.samples, 23)), stream.finish()]
    streamed = torch.cat([piece.positions() for piece in pieces])
    torch.testing.assert_close(streamed, takes[1].positions(), atol=0.01, rtol=0)
    batch = speaker(prosody_of(audio).expand(2, -1, -1), seed=[0, 1])
    torch.testing.assert_close(batch[1], speaker.body.rotations(takes[1]), atol=1e-4, rtol=0)
    speaker.save(tmp_path / "copy.safetensors")
    copied = kinesica.load(tmp_path / "copy.safetensors").animate(audio, seed=1)
    torch.testing.assert_close(copied.rotations, takes[1].rotations)


def test_named_controls_add_to_a_tuned_models_own(speaker, voice):
    line, tuned, both = voice[1].clip(0, 3), copy.deepcopy(speaker), copy.deepcopy(speaker)
    tuned.controls.size = 0.25
    both.controls.update({"size": 0.75, "chin_up": -1})
    directed = tuned.animate(line, controls={"size": 0.5, "chin_up": -1})
    torch.testing.assert_close(directed.rotations, both.animate(line).rotations)
    assert (tuned.controls.size, tuned.controls.chin_up) == (0.25, 0)
    with pytest.raises(kinesica.InputError, match="Did you mean 'energy'"):
        tuned.controls.enrgy = 1


def test_size_widens_gestures_and_no_control_bends_an_elbow_backward(speaker, voice, takes):
    def spread(motion):
        return track(motion, "LeftHand", "RightHand")[..., 0].abs().quantile(0.9)

    prosody = prosody_of(voice[1])
    assert spread(speaker.animate(prosody, 0, controls={"size": 1})) > spread(takes[0]) + 0.04
    for controls in ({"size": 2}, {"hand_height": -2}, {"hand_height": 2}, {"energy": 2}):
        motion = speaker.animate(prosody[:240], 0, controls=controls)
        elbow = motion.rotations[:, motion.skeleton.index("RightForeArm")]
        forearm = roma.unitquat_to_rotmat(elbow) @ torch.tensor([-1.0, 0, 0])
        bends = torch.atan2(forearm[:, 2], -forearm[:, 0]).rad2deg()
        assert 5 < bends.min() < bends.max() < 160


@pytest.mark.parametrize("whose", ["stream", "model"])
def test_a_stream_glides_to_new_controls(speaker, voice, whose):
    model, line = copy.deepcopy(speaker), voice[1].clip(0, 4)
    stream, (first, *others) = model.stream(line.rate, seed=0), np.split(line.samples, [32_000] * 2)
    before = stream.push(first)
    (stream if whose == "stream" else model).controls.hand_height = 1
    pieces = [before, *map(stream.push, others), stream.finish()]
    streamed = torch.cat([track(piece, "LeftHand", "RightHand") for piece in pieces])
    plain, raised = (
        track(speaker.animate(line, 0, controls={"hand_height": value}), "LeftHand", "RightHand")
        for value in (0, 1)
    )
    assert (raised - plain)[len(before)].norm(dim=-1).max() > 0.08
    torch.testing.assert_close(streamed[: len(before)], plain[: len(before)])
    torch.testing.assert_close(streamed[-20:], raised[-20:], atol=1e-4, rtol=0)
    assert speeds(streamed - plain).max() < 0.5
