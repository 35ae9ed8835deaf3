from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import kinesica
from kinesica import Cue, InputError
from kinesica.gesture.animation.cue_sheet import parse_cues
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import prosody_of
from kinesica.gesture.data.rotations import from_euler
from kinesica.gesture.data.skeleton import Skeleton
from kinesica.gesture.data.synthetic import synthetic_take
from kinesica.gesture.model.clearance import depths

LIVELY = Path(__file__).parents[2] / "stored" / "0.1.0" / "runs" / "lively"


@pytest.fixture(scope="module", params=["speaker", "lively"])
def generator(request, speaker):
    return speaker if request.param == "speaker" else kinesica.load(LIVELY)


@pytest.fixture(scope="module")
def line(voice):
    return prosody_of(voice[1].clip(0, 5))


def signs(motion, body):
    """What a watcher would know each gesture by, in every frame."""
    places, turns = body.pose(body.rotations(motion))
    gaze = (turns[:, body.chest].mT @ turns[:, body.head])[..., 2]
    chest = (places - places[:, [body.chest]]) @ turns[:, body.chest]
    right = chest[:, body.wrists[1]]
    shoulders = chest[:, list(body.shoulders), 1].mean(1)
    return {
        "point": right[:, 2],
        "wave": right[:, 1] - right[:, 0],
        "shrug": shoulders,
        "nod": -gaze[:, 1],
        "shake": gaze[:, 0],
    }


@pytest.mark.parametrize(
    ("name", "size"),
    [("point", 0.1), ("wave", 0.2), ("shrug", 0.02), ("nod", 0.15), ("shake", 0.2)],
)
def test_a_stroke_lands_on_time_smoothly_and_outside_the_body(generator, line, name, size):
    body, plain = generator.body, generator.animate(line)
    cued = generator.animate(line, cues=[Cue(name, 2)])
    sign = signs(cued, body)[name]
    assert abs(int(sign.argmax()) - 60) <= 2
    assert sign[60] > signs(plain, body)[name][60] + size
    for untouched in (slice(35), slice(125, None)):
        assert torch.equal(cued.rotations[untouched], plain.rotations[untouched])
    assert 30 * body.track(cued).diff(dim=0).norm(dim=-1).max() < 2.5
    assert depths(body, body.to_rotvecs(body.rotations(cued)))[45:75].max() < 0.005


def test_a_users_clip_on_another_skeleton_strikes_at_its_peak_or_where_told(
    speaker, line, tmp_path
):
    still = synthetic_take(3, seed=0)[1][:1]
    lift = 130 * torch.sin(torch.linspace(0, 1, 121) ** 0.8 * torch.pi)[:, None] ** 2
    rotations = still.rotations.repeat(121, 1, 1)
    rotations[:, still.skeleton.index("LeftArm")] = from_euler("ZYX", lift * torch.eye(3)[0])
    slides = still.translations.expand(121, -1, -1)
    replace(still, rotations=rotations, translations=slides, fps=60).save(tmp_path / "hail.bvh")
    peak, plain = int(lift.argmax()) / 60, speaker.body.track(speaker.animate(line))
    for stroke, expected in ((None, 75), (peak - 0.5, 90)):
        cue = Cue(tmp_path / "hail.bvh", 2.5, stroke)
        places = speaker.body.track(speaker.animate(line, cues=[cue]))
        left, right = speaker.body.wrists
        assert abs(int(places[:, left, 1].argmax()) - expected) <= 2
        assert places[expected, left, 1] > places[expected, speaker.body.head, 1]
        torch.testing.assert_close(places[:, right], plain[:, right], atol=1e-3, rtol=0)


def test_cues_layer_on_other_parts_and_take_turns_on_the_same(speaker, line):
    cues = [Cue("point", 2.6), Cue("nod", 2), Cue("wave", 2)]
    seen = signs(speaker.animate(line, cues=cues), speaker.body)
    for cue in cues:
        assert abs(int(seen[cue.gesture].argmax()) - 30 * cue.time) <= 2
    with pytest.raises(InputError, match=r"point@2.2 comes too soon after wave@2: .* 2.50 s"):
        speaker.animate(line, cues=[Cue("point", 2.2), Cue("wave", 2)])


def test_near_the_ends_a_cue_keeps_its_time_and_a_settled_clip_its_idle_pose(speaker, line):
    free = speaker.animate(line, cues=[Cue("wave", 0), Cue("point", 5)])
    assert len(free) == len(line)
    assert signs(free, speaker.body)["wave"].argmax() <= 2
    eased = speaker.animate(line, settle=True, cues=[Cue("wave", 0.5), Cue("point", 4.9)])
    seen, rest = signs(eased, speaker.body), speaker.idle(1).positions()[0]
    assert abs(seen["wave"].argmax() - 15) <= 2
    assert abs(seen["point"].argmax() - 147) <= 2
    torch.testing.assert_close(
        eased.positions()[[0, -1]], rest.expand(2, -1, -1), atol=1e-3, rtol=0
    )
    with pytest.raises(InputError, match=r"the earliest is 0\.50 s"):
        speaker.animate(line, settle=True, cues=[Cue("wave", 0.1)])


def test_a_stream_takes_a_cue_at_once_as_animate_would_at_that_time(speaker, voice):
    audio, stream = voice[1].clip(0, 5), speaker.stream(voice[1].rate, seed=0)
    first, *others = np.array_split(audio.samples, 7)
    pieces, time = [stream.push(first)], stream.cue(Cue("wave"))
    pieces += [*map(stream.push, others), stream.finish()]
    whole = speaker.animate(audio, seed=0, cues=[Cue("wave", time)]).positions()
    torch.testing.assert_close(torch.cat([p.positions() for p in pieces]), whole, atol=0.01, rtol=0)
    assert time < 1.3


def test_cues_are_read_from_text():
    assert parse_cues("wave@1, my@clip.bvh#0.4@.5s", False) == [
        Cue("wave", 1),
        Cue("my@clip.bvh", 0.5, stroke=0.4),
    ]
    assert parse_cues(["act/1:nod@2"], True) == {"act/1": [Cue("nod", 2)]}
    with pytest.raises(InputError, match="write LINE:nod@2"):
        parse_cues("nod@2", True)
    assert parse_cues("no, really:nod@2; 12:30@home:C:/a, b.bvh@1.", True) == {
        "no, really": [Cue("nod", 2)],
        "12:30@home": [Cue("C:/a, b.bvh", 1)],
    }
    by_line = {"a": [Cue("wave", 1), Cue("nod", 2)], "7": [Cue("nod", 3)]}
    assert parse_cues({"a": "wave@1, nod@2", 7: ["nod@3"]}, True) == by_line


@pytest.mark.parametrize("written", ["wave@1 nod@2", "{wave: 1}", {"wave": 1}, "wave@1,5", "@1"])
@pytest.mark.parametrize(("by_line", "form"), [(False, "write GESTURE@"), (True, "write LINE:")])
def test_a_miswritten_cue_is_shown_the_form(written, by_line, form):
    with pytest.raises(InputError, match=form):
        parse_cues(written, by_line)


def test_a_skeleton_without_a_head_nods_with_its_chest(line):
    take = synthetic_take(3, seed=0)[1][:1]
    kept = [j for j, name in enumerate(take.skeleton.names) if name not in ("Neck", "Head")]
    joints = [take.skeleton.joints[j] for j in kept]
    joints[1:] = [replace(joint, parent=kept.index(joint.parent)) for joint in joints[1:]]
    pose = Motion(Skeleton(tuple(joints)), take.rotations[:, kept], take.translations[:, kept], 30)
    body = find_body([pose])
    torch.manual_seed(0)
    motion = kinesica.Generator(body, kinesica.Architecture()).animate(line, cues=[Cue("nod", 2)])
    bow = -body.pose(body.rotations(motion))[1][45:90, body.chest, 1, 2]
    assert abs(bow.argmax() - 15) <= 2
    assert bow[15] - bow[22] > 0.1
