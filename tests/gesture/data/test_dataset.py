import shutil
from dataclasses import replace
from unittest.mock import Mock

import av
import numpy as np
import pytest
import torch
from safetensors import SafetensorError

from kinesica.base.errors import InputError
from kinesica.base.outputs import write_output
from kinesica.gesture.data import take as take_module
from kinesica.gesture.data.dataset import read_dataset, read_takes
from kinesica.gesture.data.pairing import pair_files
from kinesica.gesture.data.prosody import LOUDNESS
from kinesica.gesture.data.skeleton import Skeleton
from kinesica.gesture.data.synthetic import synthetic_dataset, synthetic_take, write_synthetic

AUDIO, MOTION = synthetic_take(15, seed=0)


@pytest.fixture
def folder(tmp_path):
    AUDIO.save(tmp_path / "a.wav")
    MOTION.save(tmp_path / "a.bvh")
    return tmp_path


def touched(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def names(takes):
    return [take.name for take in takes]


@pytest.mark.parametrize(
    "pairs",
    [
        ["a.bvh a.wav", "b.BVH B.mp3"],
        ["smplxflame_30/2_x_1.npz wave16k/2_x_1.wav"],
        ["trn/main/bvh/t0.bvh trn/main/wav/t0.wav", "val/main/bvh/t0.bvh val/main/wav/t0.flac"],
        ["ann/take.1.bvh ann/take.1.wav", "bob/take.1.bvh bob/take.1.wav"],
    ],
)
def test_files_pair_by_name_in_any_layout(tmp_path, pairs):
    touched(tmp_path, " ".join([*pairs, "._a.bvh .cache/a.wav notes.txt"]))
    assert pair_files(tmp_path) == [tuple(tmp_path / n for n in pair.split()) for pair in pairs]


def test_linked_folders_are_followed_once(tmp_path):
    touched(tmp_path, "takes/a.bvh elsewhere/a.wav")
    (tmp_path / "takes/sound").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "takes/loop").symlink_to(tmp_path / "takes")
    assert len(pair_files(tmp_path / "takes")) == 1


def test_files_without_a_partner_are_named(tmp_path, caplog):
    with pytest.raises(InputError, match=r"Without a partner: a\.bvh, b\.wav"):
        pair_files(touched(tmp_path, "a.bvh b.wav"))
    assert len(pair_files(touched(tmp_path, "a.wav"))) == 1
    assert "b.wav" in caplog.text


def test_a_phones_file_or_a_video_stands_in_for_a_missing_wav(tmp_path):
    touched(tmp_path, "a.bvh a.wav a.m4a a.mp4 a.glb b.bvh b.m4a b.mov c.glb c.mp4")
    pairs = [f"{motion.name} {sound.name}" for motion, sound in pair_files(tmp_path)]
    assert pairs == ["a.bvh a.wav", "b.bvh b.m4a", "c.glb c.mp4"]


def test_a_folder_mentions_what_it_does_not_use(tmp_path, caplog):
    with pytest.raises(InputError, match=r"partner: a\.wav\. .* BVH or glTF: a\.fbx\.$"):
        pair_files(touched(tmp_path, "a.fbx a.wav"))
    np.savez(touched(tmp_path, "b.bvh b.mp4 me.vrm") / "shape.npz", betas=np.zeros(16))
    with av.open(tmp_path / "b.mp4", "w") as mute:
        video = mute.add_stream("mpeg4", 1, width=16, height=16)
        mute.mux([*video.encode(av.VideoFrame(16, 16)), *video.encode(None)])
    assert pair_files(tmp_path, soundless=True) == [(tmp_path / "b.bvh", None)]
    assert "a.fbx. Not used: b.mp4, me.vrm, shape.npz." in caplog.text


def test_two_possible_partners_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"could go with .*a\.mp3 or .*a\.wav"):
        pair_files(touched(tmp_path, "a.bvh a.wav a.mp3"))


def test_one_take_is_split_in_time(folder):
    dataset = read_dataset(folder)
    parts = [*dataset.train, *dataset.validation, *dataset.test]
    assert [(take.start, len(take)) for take in parts] == [(0, 292), (292, 68), (360, 90)]
    np.testing.assert_allclose(parts[2].motion.positions(), MOTION[360:].positions(), atol=1e-3)
    np.testing.assert_allclose(parts[2].audio().samples, AUDIO.clip(12, 15).samples, atol=1e-4)


def test_held_out_motion_does_not_reach_the_mean_pose(folder):
    before = read_dataset(folder)
    rotations = torch.cat([MOTION.rotations[:292], MOTION.rotations[292:].flip(1)])
    replace(MOTION, rotations=rotations).save(folder / "a.bvh")
    after = read_dataset(folder)
    np.testing.assert_allclose(after.body.rest, before.body.rest, atol=1e-6)
    assert after.checksum != before.checksum


def test_whole_takes_are_held_out_and_copies_stay_together(tmp_path):
    write_synthetic(tmp_path, takes=3, seconds=3, seed=0)
    for suffix in ("bvh", "wav"):
        shutil.copy(tmp_path / f"take_3.{suffix}", tmp_path / f"take_9_mirrored.{suffix}")
    dataset = read_dataset(tmp_path)
    assert names(dataset.train + dataset.validation) == ["take_1", "take_2"]
    assert names(dataset.test) == ["take_3", "take_9_mirrored"]


def test_any_frame_rate_gives_the_same_take(folder):
    MOTION.resample(120).save(folder / "a.bvh")
    (take,) = read_takes(folder)
    np.testing.assert_allclose(take.motion.positions(), MOTION.positions(), atol=1e-3)


def test_unequal_lengths_are_named(folder, caplog):
    MOTION[:390].save(folder / "a.bvh")
    assert len(read_takes(folder)[0]) == 390
    assert "Take a has 13.0 s of motion and 15.0 s of speech" in caplog.text
    replace(MOTION, fps=60).save(folder / "a.bvh")
    with pytest.raises(
        InputError, match=r"mismatch .*a\.bvh .* 7\.5 s of .*may be 30 .*set it to 1"
    ):
        read_takes(folder)
    assert len(read_takes(folder, mismatch=1)[0]) == 225


@pytest.mark.parametrize("written", [24, 25, 150])
def test_a_wrong_frame_rate_is_suspected_and_can_be_stated(folder, caplog, written):
    replace(MOTION, fps=written).save(folder / "a.bvh")
    (take,) = read_takes(folder, fps=30)
    np.testing.assert_allclose(take.motion.positions(), MOTION.positions(), atol=1e-3)
    assert not caplog.text
    assert read_takes(folder, mismatch=1)[0].checksum != take.checksum
    assert f"frame rate may be 30 and not {written}, which dataset.fps=30" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [({"name": "Skull"}, "joint 5 is 'Skull' here"), ({"offset": (40, 0, 0)}, "'Head' has the")],
)
def test_another_skeleton_is_refused(folder, change, message):
    joints = tuple(replace(j, **change) if j.name == "Head" else j for j in MOTION.skeleton.joints)
    translations = Skeleton(joints).offsets.expand_as(MOTION.translations)
    replace(MOTION, skeleton=Skeleton(joints), translations=translations).save(folder / "b.bvh")
    AUDIO.save(folder / "b.wav")
    with pytest.raises(InputError, match=rf"b\.bvh has another skeleton than take a: {message}"):
        read_dataset(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 0.9}, "nothing to train"),
        ({"test": "x"}, "test must"),
        ({"fps": 0}, "fps must"),
        ({"test": 0.01}, "too little"),
    ],
)
def test_impossible_splits_are_refused(folder, options, message):
    with pytest.raises(InputError, match=message):
        read_dataset(folder, **options)


def test_features_are_cached_and_a_damaged_cache_is_rebuilt(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / ".cache"))
    expected = read_takes(folder)[0].prosody.clone()
    (cached,) = folder.glob(".cache/**/*.safetensors")
    cached.write_bytes(cached.read_bytes()[:1000])
    assert read_takes(folder)[0].prosody.equal(expected)
    monkeypatch.delattr(take_module, "read_motion")
    assert read_takes(folder)[0].prosody.equal(expected)


def test_the_synthetic_speaker_is_seeded_and_follows_the_voice():
    audio, motion = synthetic_take(15, seed=0)
    assert np.array_equal(audio.samples, AUDIO.samples)
    assert motion.rotations.equal(MOTION.rotations)
    dataset = synthetic_dataset(takes=3, seconds=20)
    (take,), body = dataset.test, dataset.body
    speed = body.track(take.motion)[:, body.wrists].diff(dim=0).norm(dim=-1).mean(dim=1)
    assert np.corrcoef(speed, take.prosody[1:, LOUDNESS])[0, 1] > 0.3


def test_our_own_outputs_are_not_data(folder):
    for name in ("run/gestures.bvh", "run/gestures.wav", "b.bvh"):
        with write_output(folder / name) as temporary:
            (AUDIO if name.endswith("wav") else MOTION).save(temporary)
    AUDIO.save(folder / "b.wav")
    touched(folder, "old/gestures.bvh old/gestures.wav old/gestures.html old/data.sha256")
    assert names(read_takes(folder)) == ["a"]
    MOTION[:440].save(folder / "b.bvh")  # as if the user had edited it
    assert names(read_takes(folder)) == ["a", "b"]


@pytest.mark.parametrize("name", [f"take_{n}.{end}" for n in "123" for end in ("bvh", "wav")])
def test_the_checksum_covers_every_file_of_every_split(tmp_path, name):
    write_synthetic(tmp_path, takes=3, seconds=3, seed=0)
    before = read_dataset(tmp_path).checksum
    audio, motion = synthetic_take(3, seed=9)
    (audio if name.endswith("wav") else motion).save(tmp_path / name)
    assert read_dataset(tmp_path).checksum != before


def test_hands_that_never_move_are_refused_before_training(folder):
    with pytest.raises(InputError, match="hands never move"):
        read_dataset(folder, joints=["Head"])
    rotations = MOTION.rotations[torch.arange(len(MOTION)).clamp(max=350)]
    replace(MOTION, rotations=rotations).save(folder / "a.bvh")
    with pytest.raises(InputError, match=r"hands never move in .* from 12\.0 s"):
        read_dataset(folder)


@pytest.mark.parametrize("fault", ["unwritable", "full"])
def test_a_cache_that_cannot_be_written_changes_nothing(tmp_path, monkeypatch, fault):
    expected = synthetic_dataset(takes=3, seconds=3)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    if fault == "unwritable":
        (tmp_path / "cache").touch()  # stops root too, which permissions would not
    else:
        error = SafetensorError("No space left on device")
        monkeypatch.setattr("safetensors.torch.save_file", Mock(side_effect=error))
    dataset = synthetic_dataset(takes=3, seconds=3)
    assert dataset.checksum == expected.checksum
    assert dataset.test[0].motion.rotations.equal(expected.test[0].motion.rotations)
    assert dataset.test[0].audio().duration == 3
