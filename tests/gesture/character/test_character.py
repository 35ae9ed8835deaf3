import base64
import copy
import json
import random

import numpy as np
import pytest
import torch

from kinesica import InputError, read_character, read_motion

TIMES = [0, 2, 5, 9]  # seconds; the line has five frames in each
TRIALS = 15


@pytest.fixture
def animate(line, tmp_path):
    def run(path, output="out.glb"):
        character = read_character(path)
        character.save(tmp_path / output, {"line": character.retarget(line.motion, line.body)})
        return tmp_path / output

    return run


def test_all_that_the_character_held_stays_as_it_was(figure, glb, animate, tmp_path):
    tree, blob = figure(rolls=0).gltf()
    size, blob = len(blob), blob + bytes(range(64))
    packed = {"buffer": 0, "byteOffset": size, "byteLength": 32, "byteStride": 4, "count": 100}
    tree["buffers"] = [
        {"byteLength": len(blob), "name": "data"},
        {"byteLength": 400, "extensions": {"EXT_meshopt_compression": {"fallback": True}}},
    ]
    tree["bufferViews"] += [
        {"buffer": 1, "byteLength": 400, "extensions": {"EXT_meshopt_compression": packed}},
        {"buffer": 0, "byteOffset": size + 32, "byteLength": 31},
    ]
    tree["accessors"].append({"componentType": 5126, "count": 9, "type": "VEC3"})
    draco = {"bufferView": len(tree["bufferViews"]) - 1, "attributes": {"POSITION": 0}}
    part = {"attributes": {"POSITION": len(tree["accessors"]) - 1}}
    tree["meshes"][0]["primitives"].append(
        part | {"extensions": {"KHR_draco_mesh_compression": draco}}
    )
    tree["images"] = [{"uri": "https://example.invalid/skin.png"}]
    tree["animations"] = [{"name": "wave", "channels": [], "samplers": []}]
    tree |= {"extras": {"empty": [], "null": None, "名前": ""}, "unheard of": {"a": {}}}
    after = glb.read(animate(glb(tree, blob).write(tmp_path / "me.glb")))

    assert after.blob.startswith(blob)
    assert [animation["name"] for animation in after.tree["animations"]] == ["wave", "line"]
    after.tree["buffers"][0]["byteLength"] = len(blob)
    for grown in ("accessors", "bufferViews", "animations"):
        del after.tree[grown][len(tree[grown]) :]
    assert after.tree == tree


def test_animations_are_added_in_order_under_free_names(figure, glb, line, animate, tmp_path):
    character = read_character(animate(figure().write(tmp_path / "me.glb")))
    moved = character.retarget(line.motion, line.body)
    moved.rotations[1::2] *= -1
    assert character.save(tmp_path / "a.glb", {"line": moved, "b": moved[:5]}) == ["line_2", "b"]
    assert character.save(tmp_path / "c.glb", moved) == ["c"]
    written = glb.read(tmp_path / "c.glb")
    assert [animation["name"] for animation in written.tree["animations"]] == ["line", "c"]
    for sampler in written.tree["animations"][-1]["samplers"]:
        keys = written.floats(sampler["output"])
        assert len(keys) == len(moved)
        assert ((keys[1:] * keys[:-1]).sum(1) > 0).all()
    assert len(read_motion(tmp_path / "a.glb")) < len(read_motion(tmp_path / "a.glb", "line_2"))


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".bvh", ".npz"])
def test_what_is_saved_is_read_back(figure, line, tmp_path, suffix):
    made = figure(style="rigify", broken=True, rolls=2, unit=0.01, scale=(-1, 1, 1), matrices=True)
    character = read_character(made.write(tmp_path / "me.glb"))
    moved = character.retarget(line.motion, line.body)
    moved = type(moved)(moved.skeleton, moved.rotations, moved.translations, 29.97)
    character.save(tmp_path / f"out{suffix}", moved)
    back = read_motion(tmp_path / f"out{suffix}")
    assert back.skeleton.names == character.skeleton.names
    assert back.fps == pytest.approx(29.97, abs=1e-3)
    torch.testing.assert_close(back.positions(), moved.positions(), atol=1e-4, rtol=0)


def test_a_gltf_and_its_files_become_one_glb(figure, glb, animate, tmp_path):
    tree, blob = figure().gltf()
    expected = glb.read(animate(glb(tree, blob).write(tmp_path / "me.glb"))).places()
    last = tree["bufferViews"][-1]
    inline = "data:application/gltf-buffer;base64,"
    inline += base64.b64encode(blob[last["byteOffset"] :]).decode()
    tree["buffers"] = [
        {"uri": "my%20data.bin", "byteLength": last["byteOffset"]},
        {"uri": inline, "byteLength": last["byteLength"]},
    ]
    (tmp_path / "my data.bin").write_bytes(blob[: last["byteOffset"]])
    last |= {"buffer": 1, "byteOffset": 0}
    tree["images"] = [{"uri": "skin.jpg"}]
    (tmp_path / "skin.jpg").write_bytes(b"pixels")
    (tmp_path / "me.gltf").write_text(json.dumps(tree), encoding="utf-8-sig")
    written = glb.read(animate(tmp_path / "me.gltf", "elsewhere/out.glb"))
    np.testing.assert_array_equal(list(written.places().values()), list(expected.values()))
    image = written.tree["images"][0]
    start = written.tree["bufferViews"][image["bufferView"]]["byteOffset"]
    assert (image["mimeType"], written.blob[start : start + 6]) == ("image/jpeg", b"pixels")
    assert "uri" not in json.dumps(written.tree)


@pytest.mark.parametrize("kind", ["buffers", "images"])
@pytest.mark.parametrize(
    "uri", ["../data.bin", "{}/data.bin", "file://{}/data.bin", "link", "gone"]
)
def test_nothing_is_read_from_outside_the_folder(figure, glb, animate, tmp_path, kind, uri):
    tree, blob = figure(fingers=False).gltf()
    (tmp_path / "data.bin").write_bytes(blob)
    (tmp_path / "me").mkdir()
    (tmp_path / "me/link").symlink_to(tmp_path / "data.bin")
    tree[kind] = [{"uri": uri.format(tmp_path), "byteLength": len(blob)}]
    with pytest.raises(InputError, match="is missing" if uri == "gone" else "outside its folder"):
        animate(glb(tree, blob).write(tmp_path / "me/me.glb"))
    assert not (tmp_path / "out.glb").exists()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: b"", "an empty file"),
        (lambda data: data[:-100], "cut short"),
        (lambda data: data[:6], "damaged"),
        (lambda data: data[:4] + b"\1" + data[5:], "glTF 1"),
        (lambda data: data.replace(b'"nodes"', b'"nodes,', 1), "damaged"),
        (lambda data: data.replace(b'"children": [1]', b'"children": [0]'), "damaged"),
        (lambda data: b"Kaydara FBX Binary", "an FBX file"),
    ],
)
def test_a_damaged_file_gets_one_line(figure, tmp_path, spoil, said):
    file = figure().write(tmp_path / "me.glb")
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(InputError, match=rf"^\S+me.glb: [^\n]*{said}[^\n]*\Z"):
        read_character(file)


def test_no_wrong_value_in_the_json_gives_a_traceback(figure, glb, animate, tmp_path):
    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list) and key not in (
                "translation",
                "rotation",
                "scale",
            ):
                yield from slots(value[key])

    (sound, blob), rng, refusals = figure(fingers=False, vrm=1).gltf(), random.Random(0), 0
    for _ in range(TRIALS):
        tree = copy.deepcopy(sound)
        holder, key = rng.choice(list(slots(tree)))
        holder[key] = rng.choice([None, -1, 0, 999, 1.5, "x", [], {}, [0, 0, 0], [1e300] * 3])
        try:
            animate(glb(tree, blob).write(tmp_path / "me.glb"))
        except InputError:
            refusals += 1
    assert 0 < refusals < TRIALS


def test_what_cannot_be_saved_is_refused(figure, line, tmp_path):
    character = read_character(figure().write(tmp_path / "me.glb"))
    moved = character.retarget(line.motion[:3], line.body)
    for name, motions, said in [
        ("a.fbx", moved, "must end in"),
        ("a.vrm", moved, "is no VRM"),
        ("a.bvh", {"a": moved, "b": moved}, "holds one motion"),
        ("a.glb", line.motion, "`retarget` it first"),
        ("a.glb", moved[:0], "empty"),
    ]:
        with pytest.raises(InputError, match=said):
            character.save(tmp_path / name, motions)
    with pytest.raises(InputError, match="needs a character"):
        moved.save(tmp_path / "a.vrma")
    assert [file.name for file in tmp_path.iterdir()] == ["me.glb"]


def test_a_vrma_has_the_bones_that_vrm_requires_and_is_no_character(figure, glb, animate, tmp_path):
    file = animate(
        figure(legs=False, spine=0, scale=(100,) * 3).write(tmp_path / "a.glb"), "a.vrma"
    )
    tree = glb.read(file).tree
    bones = tree["extensions"]["VRMC_vrm_animation"]["humanoid"]["humanBones"]
    assert {"spine", "head", "leftFoot", "rightUpperLeg"} <= set(bones)
    targets = [channel["target"] for channel in tree["animations"][0]["channels"]]
    assert [t["node"] for t in targets if t["path"] != "rotation"] == [bones["hips"]["node"]]
    assert 1.1 < read_motion(file).positions()[0, :, 1].max() < 1.8
    with pytest.raises(InputError, match="animation, not a character"):
        read_character(file)


def test_three_js_plays_valid_files_as_the_source_moves(figure, line, animate, oracles, tmp_path):
    kinds = {
        "a.glb": figure("unreal", droop=45, elbow=30, rolls=1, unit=0.01, matrices=True),
        "b.glb": figure("rigify", broken=True, rolls=2, scale=(-1, 1.1, 1), turn=(-90, 0, 0)),
        "c.vrm": figure("vroid", vrm=0, leg=0.7, spine=2),
        "d.vrm": figure("anonymous", vrm=1, rolls=3),
    }
    files = {name: made.write(tmp_path / name) for name, made in kinds.items()}
    jobs = [{"file": animate(file, f"out-{name}"), "on": name} for name, file in files.items()]
    for name, avatar in [("c.vrm", "c.vrm"), ("d.vrm", "d.vrm"), ("a.glb", "c.vrm")]:
        file = animate(files[name], f"{name}.vrma")
        jobs.append({"file": file, "avatar": files[avatar], "on": avatar})
    line.motion.save(tmp_path / "bare.glb")
    *played, bare = oracles(
        [*(job | {"times": TIMES} for job in jobs), {"file": tmp_path / "bare.glb"}]
    )
    assert bare["errors"] == []
    for job, result in zip(jobs, played, strict=True):
        assert result["errors"] == []
        directions = kinds[job["on"]].directions(result["places"])
        assert line.errors(directions, [5 * time for time in TIMES]).max() < 10, job
    for own, vrma in zip(played[2:4], played[4:6], strict=True):  # a VRM's .vrma is exact on it
        np.testing.assert_allclose(*(list(r["places"].values()) for r in (own, vrma)), atol=1e-3)


def test_real_characters_stay_valid_and_follow_the_source(data, line, animate, oracles):
    files = [file for file in sorted(data.glob("characters/*")) if file.suffix != ".vrma"]
    jobs = [{"file": animate(file, file.name), "times": TIMES} for file in files]
    results = oracles([*jobs, *({"file": file} for file in files)])
    for file, after, before in zip(files, results, results[len(files) :], strict=False):
        assert after["errors"] == before["errors"]
        character = read_character(file)
        places = {
            b: np.array(after["places"][character.skeleton.names[j]])
            for b, j in character.humanoid.items()
        }
        ends = [
            ("UpperArm", "LowerArm"),
            ("LowerArm", "Hand"),
            ("UpperLeg", "LowerLeg"),
            ("LowerLeg", "Foot"),
        ]
        steps = np.array(
            [places[s + b] - places[s + a] for a, b in ends for s in ("left", "right")]
        )
        facing = np.sign(places["leftUpperLeg"] - places["rightUpperLeg"])[0, 0]
        directions = steps / np.linalg.norm(steps, axis=-1, keepdims=True) * [facing, 1, facing]
        assert line.errors(directions, [5 * time for time in TIMES]).max() < 10, file
