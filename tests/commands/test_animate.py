import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from hydra.utils import instantiate

import kinesica
from kinesica.commands.conf import read_conf
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.synthetic import synthetic_take
from kinesica.gesture.model.generator import Generator


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """An untrained model and two seconds of speech."""
    folder = tmp_path_factory.mktemp("animate")
    audio, motion = synthetic_take(3, seed=0)
    torch.manual_seed(0)
    architecture = instantiate(read_conf("gesture/model/lively"))
    Generator(find_body([motion]), architecture).save(folder / "model.safetensors")
    audio.clip(0, 2).save(folder / "speech.wav")
    return {"model": folder / "model.safetensors", "input": folder / "speech.wav"}


def settings(files, **changes):
    return [f"{key}={value}" for key, value in (files | changes).items()]


@pytest.mark.parametrize("output", ["out.bvh", "new/out.NPZ"])
def test_the_file_is_what_the_library_gives(cli, files, output):
    assert cli("animate", *settings(files, output=output, seed=3)).status == 0
    written = kinesica.read_motion(output)
    expected = kinesica.load(files["model"]).animate(files["input"], seed=3)
    assert (written.duration, written.skeleton.names) == (2, expected.skeleton.names)
    np.testing.assert_allclose(written.positions(), expected.positions(), atol=1e-3)


def test_the_shipped_speaker_is_the_default_and_takes_direction(cli, files):
    direction = ["controls.energy=0.5", "cues=wave@0.8,nod@1.2", "settle=true", "cues=shake@1.5"]
    assert cli("animate", f"input={files['input']}", "output=out.bvh", *direction).status == 0
    cues = [kinesica.Cue("wave", 0.8), kinesica.Cue("nod", 1.2), kinesica.Cue("shake", 1.5)]
    expected = kinesica.load("speaker").animate(
        files["input"], settle=True, controls={"energy": 0.5}, cues=cues
    )
    written = kinesica.read_motion("out.bvh")
    np.testing.assert_allclose(written.positions(), expected.positions(), atol=1e-2)


def test_a_run_named_speaker_is_taken_only_when_it_is_named(cli, files, tmp_path):
    (tmp_path / "speaker").mkdir()
    shutil.copy(files["model"], "speaker")
    own, shipped = (
        kinesica.load(name, "gesture").body.skeleton.names for name in ("speaker", None)
    )
    assert own == kinesica.load(files["model"]).body.skeleton.names != shipped
    for model, names in ((["model=speaker"], own), ([], shipped)):
        assert cli("animate", f"input={files['input']}", "output=out.bvh", *model).status == 0
        assert kinesica.read_motion("out.bvh").skeleton.names == names


def test_a_slash_names_a_folder_and_the_idle_needs_no_speech(cli, files):
    assert cli("animate", *settings(files, output="take.one/")).status == 0
    assert kinesica.read_motion("take.one/speech.bvh").duration == 2
    assert cli("animate", "output=rest.bvh", "idle=3").status == 0
    assert kinesica.read_motion("rest.bvh").duration == 3
    assert "input= is required" in cli("animate", "output=rest.bvh").err


def test_the_default_seed_is_the_speechs_own(cli, files):
    assert cli("animate", *settings(files, output="out.bvh")).status == 0
    generator, written = kinesica.load(files["model"]), kinesica.read_motion("out.bvh").positions()
    np.testing.assert_allclose(written, generator.animate(files["input"]).positions(), atol=1e-3)
    assert (written - generator.animate(files["input"], seed=0).positions()).abs().max() > 0.01


@pytest.mark.parametrize(("output", "mark"), [("out.html", b"new Figure"), ("out.mp4", b"ftyp")])
def test_players_and_videos_are_written(cli, files, tmp_path, output, mark):
    size = {"size": 64} if output == "out.mp4" else {}
    assert cli("animate", *settings(files, output=output, **size)).status == 0
    assert mark in (tmp_path / output).read_bytes()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"output": "out.fbx"}, ".bvh, .npz, .html, .mp4"),
        ({"output": "out.mp4", "size": 101}, "an even number"),
        ({"output": "out.mp4", "size": 64.0}, "size must be a whole number"),
        ({"size": 64}, "size= is for a video"),
        ({"controls.enrgy": 1}, "Did you mean 'energy'?"),
        ({"controls": "{enrgy: 1}"}, "Did you mean 'energy'?"),
        ({"controls.energy": 50}, "controls.energy must be a number of at least -2"),
        ({"controls": 1}, "controls must give names their values"),
        ({"cues": "wave"}, "write GESTURE@SECONDS"),
        ({"cues": "wav@1"}, "Did you mean 'wave'?"),
        ({"cues": "wave@9"}, "after the speech ends"),
        ({"cues": "out.bvh@1"}, "also an input"),
        ({"character": "out.bvh"}, "also an input"),
        ({"character": "me.glb", "output": "out.html"}, "shows the mannequin"),
        ({"output": "out.vrm"}, "needs a character"),
        ({"idle": "true"}, "output=out format=bvh"),
        ({"format": "glb"}, "format= is for a folder"),
        ({"settle": "perhaps"}, "settle must be true or false"),
        ({"input": ""}, "input= is empty"),
        ({"input": "absent.wav"}, "absent.wav: no such file"),
        ({"input": "out.bvh"}, "also an input"),
        ({"model": "absent"}, "No model at absent"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_refusal_is_one_line_and_loses_nothing(cli, files, tmp_path, changes, message):
    (tmp_path / "out.bvh").write_text("earlier work")
    outcome = cli("animate", *settings(files, **{"output": "out.bvh"} | changes))
    assert outcome.status != 0
    assert message in outcome.err
    assert outcome.err.count("\n") == 1
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier work"]


def test_gestures_beside_their_speech_replace_no_take_and_become_none(cli, files, tmp_path):
    beside = settings(files, input=shutil.copy(files["input"], "line.wav"), output="line.bvh")
    assert [cli("animate", *beside, f"seed={seed}").status for seed in (0, 1)] == [0, 0]
    with pytest.raises(kinesica.InputError, match="holds no take"):
        kinesica.read_dataset(tmp_path)
    (tmp_path / "line.bvh").write_text("motion capture")
    assert "would be overwritten" in cli("animate", *beside).err
    assert (tmp_path / "line.bvh").read_text() == "motion capture"


def test_a_click_of_silence_gives_one_frame_and_says_so(cli, files, tmp_path):
    Audio(np.zeros(100, np.float32), 44_100).save(tmp_path / "blank.wav")
    outcome = cli("animate", *settings(files, input="blank.wav", output="out.bvh"))
    assert "No voice was heard in blank.wav" in outcome.out
    assert len(kinesica.read_motion("out.bvh")) == 1


def test_writing_motion_imports_nothing_heavy(files, tmp_path):
    arguments = ["animate", *settings(files, output=tmp_path / "out.bvh")]
    script = f"import sys, kinesica.cli; kinesica.cli.main({arguments}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "kinesica.gesture.data.bvh" in modules
    assert not {
        "scipy",
        "pandas",
        "matplotlib",
        "pytorch_lightning",
        "PIL",
        "torch._dynamo",
    }.intersection(modules)
