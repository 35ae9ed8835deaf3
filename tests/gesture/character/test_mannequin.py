import numpy as np
import pygltflib
import pytest
from scipy.spatial import cKDTree

import kinesica
from kinesica.gesture.data.body import Body, find_body
from kinesica.gesture.data.synthetic import synthetic_take


def rows(gltf, accessor, dtype, width):
    layout = gltf.accessors[accessor]
    start = gltf.bufferViews[layout.bufferView].byteOffset
    return np.frombuffer(gltf.binary_blob(), dtype, layout.count * width, start).reshape(-1, width)


def test_the_mannequin_stands_on_the_floor_with_its_skin_on_its_bones(tmp_path):
    character = kinesica.mannequin_character()
    assert len(character.humanoid) == 52
    character.save(tmp_path / "ours.glb", {})
    gltf = pygltflib.GLTF2.load(tmp_path / "ours.glb")
    joints = np.array([gltf.nodes[joint].translation for joint in gltf.skins[0].joints])
    for parent, node in enumerate(gltf.nodes[: len(joints)]):
        joints[node.children] += joints[parent]
    inverse_binds = rows(gltf, gltf.skins[0].inverseBindMatrices, "f4", 16)
    assert inverse_binds[:, 12:15] == pytest.approx(-joints, abs=1e-5)

    parts = [primitive.attributes for primitive in gltf.meshes[0].primitives]
    places, carriers, weights = (
        np.concatenate([rows(gltf, getattr(part, name), *layout) for part in parts])
        for name, *layout in [("POSITION", "f4", 3), ("JOINTS_0", "u2", 4), ("WEIGHTS_0", "f4", 4)]
    )
    assert places[:, 1].min() == pytest.approx(0, abs=1e-5)
    assert 1.7 < places[:, 1].max() < 1.85
    assert weights.sum(axis=1) == pytest.approx(1)
    for joint, place in enumerate(joints):
        carried = places[((carriers == joint) & (weights > 0.4)).any(axis=1)]
        assert cKDTree(carried).query(place)[0] < 0.12, gltf.nodes[joint].name


def test_the_mannequin_takes_a_speakers_proportions():
    motion = synthetic_take(1, seed=0)[1]
    body = find_body([motion])
    body.mean_pose.translations[0, list(body.anatomy.wrists)] *= 1.2
    body = Body(body.mean_pose, body.anatomy, body.moving)
    character = kinesica.mannequin_character(body)
    for bone, joint in [("leftLowerArm", body.anatomy.elbows), ("leftHand", body.anatomy.wrists)]:
        length = character.skeleton.offsets[character.humanoid[bone]].norm()
        wanted = body.scale * body.mean_pose.translations[0, joint[0]].norm()
        assert float(length) == pytest.approx(float(wanted), rel=1e-3)
