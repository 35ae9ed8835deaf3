import json
import os
import struct
import sys

import pytest
import torch

import kinesica
from kinesica import Cue, InputError, animate_lines
from kinesica.gesture.animation import workers


@pytest.fixture
def lines(voice, tmp_path):
    for name, start in (("b.wav", 0), ("act 1/a.flac", 3), ("b.flac", 6)):
        voice[1].clip(start, start + 2).save(tmp_path / "lines" / name)
    return tmp_path / "lines"


def animations(glb):
    data = glb.read_bytes()
    tree = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    assert tree["meshes"]
    return [animation["name"] for animation in tree["animations"]]


def test_a_folder_gives_one_glb_whose_clips_all_join(speaker, lines, tmp_path):
    animate_lines(speaker, lines, tmp_path / "all.glb", idle=2, cues={"b.wav": [Cue("nod", 1)]})
    names = animations(tmp_path / "all.glb")
    assert names == ["idle", "act 1/a", "b", "b.flac"]
    clips = [kinesica.read_motion(tmp_path / "all.glb", name).positions() for name in names]
    ends = torch.cat([clip[[0, -1]] for clip in clips])
    assert (ends - ends[0]).abs().max() < 1e-4
    assert all((clip - ends[0]).abs().max() > 0.2 for clip in clips[1:])


def test_a_bad_line_is_named_and_the_others_are_written(speaker, lines, tmp_path):
    (lines / "a broken.wav").write_text("not sound")
    with pytest.raises(InputError, match=r"Wrote 2 of 4 .*a broken.wav: .*b.wav: The cue nod@9"):
        animate_lines(speaker, lines, tmp_path / "clips", cues={"b": [Cue("nod", 9)]})
    assert sorted(file.name for file in tmp_path.rglob("*.bvh")) == ["a.bvh", "b.flac.bvh"]
    written = kinesica.read_motion(tmp_path / "clips" / "act 1" / "a.bvh").positions()
    expected = speaker.animate(lines / "act 1" / "a.flac", settle=True).positions()
    torch.testing.assert_close(written, expected, atol=0.01, rtol=0)


def test_clips_beside_their_speech_replace_only_earlier_clips(speaker, lines):
    (lines / "b.bvh").write_text("motion capture")
    for _ in range(2):
        with pytest.raises(InputError, match=r"Wrote 2 of 3 .*b.bvh would be overwritten"):
            animate_lines(speaker, lines, lines)
    assert (lines / "b.bvh").read_text() == "motion capture"


@pytest.mark.parametrize(
    ("output", "settings", "message"),
    [
        ("clips.fbx", {}, "name a folder, or a file that ends in"),
        ("clips.bvh", {}, "holds one clip"),
        ("clips", {"format": "fbx"}, "format must be one of"),
        ("clips", {"cues": {"bb": []}}, "Unknown line 'bb'"),
        ("clips", {"cues": {"b": [Cue("nodd", 1)]}}, "^Unknown gesture 'nodd'"),
        ("clips", {"cues": {"b": ["nod@1"]}}, "A cue is such as"),
        ("clips", {"cues": [Cue("nod", 1)]}, "by line"),
        ("clips", {"controls": {"size": 9}}, "^controls.size must be"),
        ("clips", {"idle": 0.1}, "idle must be"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_line(
    speaker, lines, tmp_path, output, settings, message
):
    with pytest.raises(InputError, match=message):
        animate_lines(speaker, lines, tmp_path / output, **settings)
    assert list(tmp_path.iterdir()) == [lines]


def test_an_earlier_clip_that_is_now_a_cue_is_not_replaced(speaker, lines, tmp_path):
    animate_lines(speaker, lines / "b.wav", tmp_path / "clips", format="bvh")
    cues = {"act 1/a": [Cue(tmp_path / "clips" / "b.bvh", 1)]}
    with pytest.raises(InputError, match=r"b\.bvh is also an input"):
        animate_lines(speaker, lines, tmp_path / "clips", cues=cues)


def test_the_mannequin_does_not_replace_a_character(speaker, lines, tmp_path):
    me, out = tmp_path / "me.glb", tmp_path / "out.glb"
    kinesica.mannequin_character().save(me, {})
    me.write_bytes(theirs := me.read_bytes().replace(b'"kinesica"', b'"Blender4"'))
    with pytest.raises(InputError, match="holds a character"):
        animate_lines(speaker, lines / "b.wav", me)
    assert me.read_bytes() == theirs
    for line, character in (("b.wav", me), ("b.wav", None), ("act 1/a.flac", None)):
        animate_lines(speaker, lines / line, out, character=character)
    assert animations(out) == ["a"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*multi-threaded")
def test_lines_that_are_shared_among_cores_come_out_the_same(speaker, lines, tmp_path, monkeypatch):
    (lines / "a broken.wav").write_text("not sound")
    monkeypatch.setattr(workers, "LEAST_SHARE", 1)
    for cores in (1, 2):
        monkeypatch.setattr(workers, "_cores", lambda cores=cores: cores)
        with pytest.raises(InputError, match=r"Wrote 3 of 4 .*a broken.wav: not readable"):
            animate_lines(speaker, lines, tmp_path / f"{cores}.glb", cues={"b": [Cue("nod", 1)]})
    for name in animations(tmp_path / "1.glb"):
        alone, shared = (kinesica.read_motion(tmp_path / f"{n}.glb", name) for n in (1, 2))
        torch.testing.assert_close(shared.positions(), alone.positions(), atol=1e-4, rtol=0)
    with workers.map_on_cores(lambda _: os.getpid(), [1, 2]) as processes:
        assert len({*processes, os.getpid()}) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_line_whose_name_is_not_utf8_gets_its_page(speaker, lines, tmp_path):
    speech = (lines / "b.wav").rename(lines / os.fsdecode(b"caf\xe9.wav"))
    animate_lines(speaker, speech, tmp_path / "page.html")
    assert "<h1>caf?</h1>" in (tmp_path / "page.html").read_text(encoding="utf-8")
