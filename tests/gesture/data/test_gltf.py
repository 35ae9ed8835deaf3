import base64
import json

import numpy as np
import pytest
import torch
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

from kinesica import InputError, read_dataset, read_motion
from kinesica.gesture.data.pairing import pair_files
from kinesica.gesture.data.synthetic import synthetic_take
from kinesica.gesture.data.take import read_take

TYPES = {"f4": 5126, "i2": 5122, "i1": 5120}


def write(path, *animations, scale=1):
    """A holder with a bone and a tip. An animation is (node, path, times, keys, kind)."""
    tree = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "buffers": []}
    tree["nodes"] = [
        {"name": "holder", "children": [1], "translation": [0, 1, 0], "scale": [scale] * 3},
        {"name": "bone", "children": [2]},
        {"name": "tip", "translation": [1, 0, 0]},
    ]
    tree["skins"], tree["animations"] = [{"joints": [1, 2]}], []

    def store(values):
        values, index = np.asarray(values), len(tree["buffers"])
        values = values if values.dtype.itemsize < 4 else values.astype("f4")
        uri = "data:application/octet-stream;base64," + base64.b64encode(values.tobytes()).decode()
        tree["buffers"].append({"uri": uri, "byteLength": values.nbytes})
        tree["bufferViews"].append({"buffer": index, "byteLength": values.nbytes})
        kind = "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}"
        layout = {"bufferView": index, "count": len(values), "type": kind}
        layout |= {"componentType": TYPES[values.dtype.str[1:]], "normalized": values.itemsize < 4}
        tree["accessors"].append(layout)
        return index

    for number, (node, what, times, keys, kind) in enumerate(animations):
        sampler = {"input": store(times), "output": store(keys), "interpolation": kind}
        channel = {"sampler": 0, "target": {"node": node, "path": what}}
        tree["animations"].append(
            {"name": f"take{number}", "samplers": [sampler], "channels": [channel]}
        )
    path.write_text(json.dumps(tree))
    return path


def turns(*degrees):
    return Rotation.from_euler("z", np.array(degrees)[:, None], degrees=True).as_quat()


def tip_angles(motion):
    x, y, _ = motion.positions().diff(dim=1)[:, 0].T
    return torch.atan2(y, x).rad2deg().numpy()


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-3), ("i2", 0.01), ("i1", 1)])
def test_linear_keys_take_the_short_way_on_the_sphere(tmp_path, dtype, tolerance):
    keys = turns(0, 150) * [[1], [-1]]
    keys = keys if dtype == "f4" else (keys * np.iinfo(dtype).max).round().astype(dtype)
    motion = read_motion(write(tmp_path / "a.gltf", (1, "rotation", [0, 1], keys, "LINEAR")))
    assert (motion.skeleton.names, motion.fps) == (("bone", "tip"), 30)
    np.testing.assert_allclose(tip_angles(motion), np.linspace(0, 150, 31), atol=tolerance)


@pytest.mark.parametrize("fps", [12, 24, 29.97, 120])
def test_step_keys_keep_their_rate_and_their_frames(tmp_path, fps):
    frames = np.array([1, 2, 3, 7, 8, 4000])  # an exporter may drop keys that change nothing
    keys = (1, "rotation", frames / fps, turns(*range(6)), "STEP")
    motion = read_motion(write(tmp_path / "a.gltf", keys))
    assert motion.fps == pytest.approx(fps)
    np.testing.assert_allclose(tip_angles(motion)[:9], [0, 0, 1, 2, 2, 2, 2, 3, 4], atol=1e-3)
    assert (len(motion), round(tip_angles(motion)[-1])) == (4001, 5)


def test_splines_are_hermite_curves(tmp_path):
    times, (places, slopes) = [0, 0.5, 2], np.random.default_rng(0).normal(size=(2, 3, 3))
    keys = np.stack([slopes, places, slopes], 1).reshape(-1, 3)
    motion = read_motion(write(tmp_path / "a.gltf", (2, "translation", times, keys, "CUBICSPLINE")))
    expected = CubicHermiteSpline(times, places, slopes)(np.arange(61) / 30)
    np.testing.assert_allclose(motion.translations[:, 1], expected, atol=1e-5)
    assert motion.skeleton.joints[1].slides


def test_what_carries_the_skeleton_moves_its_root(tmp_path):
    file = write(tmp_path / "a.gltf", (0, "rotation", [0, 1], turns(0, 90), "LINEAR"), scale=2)
    np.testing.assert_allclose(read_motion(file).positions()[-1], [[0, 1, 0], [0, 3, 0]], atol=1e-5)


def test_one_of_several_animations_is_chosen(tmp_path, caplog):
    stills = ((1, "rotation", [0], turns(angle), "LINEAR") for angle in (10, 20, 30))
    file = write(tmp_path / "a.gltf", *stills)
    angles = [tip_angles(read_motion(file, choice))[0] for choice in (0, "take1", None)]
    assert angles == pytest.approx([10, 20, 30], abs=1e-3)
    assert "holds 3 animations: reading 'take2'" in caplog.text
    with pytest.raises(InputError, match="Choose from: take0, take1, take2"):
        read_motion(file, "walk")


@pytest.mark.parametrize(
    ("animations", "said"),
    [
        ([], "no animation"),
        ([(2, "weights", [0], [1.0], "LINEAR")], "moves no bone"),
        ([(1, "rotation", [1, 0], turns(0, 0), "LINEAR")], "out of order"),
        ([(1, "rotation", [0, 1, 2], turns(0, 0), "LINEAR")], "damaged"),
        ([(1, "rotation", [0, 1], np.zeros((2, 4)), "LINEAR")], "damaged"),
        ([(1, "rotation", [0, 1e9], turns(0, 0), "LINEAR")], "longer than the limit"),
    ],
)
def test_an_animation_that_is_no_motion_is_refused(tmp_path, animations, said):
    with pytest.raises(InputError, match=said):
        read_motion(write(tmp_path / "a.gltf", *animations))


def test_glb_takes_are_the_takes_that_were_saved(tmp_path):
    audio, motion = synthetic_take(15, seed=0)
    audio.save(tmp_path / "take.wav")
    motion.save(tmp_path / "take.glb")
    dataset = read_dataset(tmp_path)
    taken = dataset.train[0].motion
    assert taken.skeleton.names == motion.skeleton.names
    torch.testing.assert_close(
        taken.positions(), motion[: len(taken)].positions(), atol=1e-3, rtol=0
    )
    assert [dataset.body.names[row] for row in dataset.body.wrists] == ["LeftHand", "RightHand"]


def test_a_take_is_read_again_when_its_bin_changes(tmp_path):
    synthetic_take(2, seed=0)[0].save(tmp_path / "a.wav")
    file = write(tmp_path / "a.gltf", (1, "rotation", [0, 2], turns(0, 0), "LINEAR"))
    tree = json.loads(file.read_text())
    tree["buffers"][1]["uri"] = "a.bin"
    file.write_text(json.dumps(tree))
    for angle in (10, 20):
        turns(angle, angle).astype("f4").tofile(tmp_path / "a.bin")
        take = read_take("a", file, tmp_path / "a.wav")
        assert tip_angles(take.motion)[0] == pytest.approx(angle, abs=1e-3)


def test_a_character_among_takes_is_no_take_even_with_a_voice(tmp_path):
    for name in ("a.bvh", "a.wav", "me.wav"):
        (tmp_path / name).touch()
    write(tmp_path / "me.gltf")
    assert pair_files(tmp_path, soundless=True) == [(tmp_path / "a.bvh", tmp_path / "a.wav")]


def test_a_true_frame_rate_replaces_the_files(tmp_path):
    file = write(tmp_path / "a.gltf", (1, "rotation", [0, 1], turns(0, 90), "LINEAR"))
    assert (len(read_motion(file, fps=60)), read_motion(file, fps=60).fps) == (31, 60)
