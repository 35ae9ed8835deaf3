from dataclasses import replace
from pathlib import Path

import pytest
import roma
import torch

import kinesica
from kinesica.gesture.data.limbs import find_legs
from kinesica.gesture.data.prosody import prosody_of
from kinesica.gesture.model.clearance import Clearance
from kinesica.gesture.model.settling import settled

STORED = Path(__file__).parents[2] / "stored" / "0.1.0" / "runs"


@pytest.fixture(scope="module", params=["speaker", "phrases", "lively", "paper"])
def generator(request, speaker, whole_dataset):
    if request.param != "phrases":
        return speaker if request.param == "speaker" else kinesica.load(STORED / request.param)
    torch.manual_seed(0)
    generator = kinesica.Generator(whole_dataset.body, kinesica.PhraseArchitecture())
    generator.model.collect(whole_dataset.train)
    return generator


def places(motion, body):
    return body.scale * motion.positions()


def test_any_clips_and_the_idle_join_without_a_jump_a_slide_or_a_rush(generator, voice):
    body, prosody = generator.body, prosody_of(voice[1])
    # These start and end in the middle of speech, and some are too short to gesture in.
    lines = [prosody[30:200], prosody[300:345], prosody[40:50], prosody[40:41]]
    clips = [generator.animate(line, settle=True, controls={"hand_height": 0.5}) for line in lines]
    assert list(map(len, clips)) == list(map(len, lines))
    idle = generator.idle(3)
    rest, feet = places(idle, body)[0], [leg.ankle for leg in find_legs(body)]
    for clip in (idle, *clips):
        joined = torch.cat([rest[None], places(clip, body), rest[None]])
        steps = joined.diff(dim=0).norm(dim=-1).amax(1)
        assert steps[[0, -1]].max() < 1e-5
        assert steps[[1, -2]].max() < 0.003
        assert 30 * steps.max() < 3
        assert (joined[:, feet] - rest[feet]).norm(dim=-1).max() < 0.005


def test_the_middle_of_a_settled_clip_is_the_performance_itself(generator, voice):
    line, body = prosody_of(voice[1])[30:200], generator.body
    plain, eased = (body.track(generator.animate(line, settle=each)) for each in (False, True))
    torch.testing.assert_close(eased[60:-60], plain[60:-60], atol=1e-4, rtol=0)


def test_a_speaker_who_wanders_off_and_turns_is_kept_on_the_spot(speaker, voice):
    body, motion = speaker.body, speaker.animate(voice[1].clip(0, 6))
    progress, idle = torch.linspace(0, 1, len(motion))[:, None], motion[:1]
    rotations, translations = motion.rotations.clone(), motion.translations.clone()
    turn = roma.rotvec_to_unitquat(progress * torch.tensor([0, 1.5, 0]))
    rotations[:, 0] = roma.quat_product(turn, rotations[:, 0])
    translations[:, 0] += progress * torch.tensor([120, 0, -40])
    wandering = replace(motion, rotations=rotations, translations=translations)
    kept, rest = places(settled(wandering, idle, Clearance(body)), body), places(idle, body)
    feet = [joint for leg in find_legs(body) for joint in body.skeleton.subtree(leg.ankle)]
    assert (kept - rest)[:, feet].norm(dim=-1).max() < 0.005
    assert (kept - places(motion, body))[60:-60].norm(dim=-1).max() < 0.06
