from dataclasses import replace

import numpy as np
import pytest
import roma
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from kinesica import InputError, read_character, read_motion
from kinesica.gesture.character.retarget import retarget
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import Skeleton

KINDS = st.fixed_dictionaries(
    {
        "style": st.sampled_from(["mixamo", "unreal", "rigify", "vroid", "biped", "smplx"]),
        "droop": st.floats(-10, 85),
        "elbow": st.floats(0, 40),
        "spine": st.integers(1, 5),
        "arm": st.floats(0.9, 1.2),
        "leg": st.floats(0.5, 1.2),
        "hips": st.floats(0.6, 1.5),
        "fingers": st.booleans(),
        "legs": st.sampled_from([True, True, False]),
        "twists": st.sampled_from(["", "beside", "between"]),
        "broken": st.booleans(),
        "scale": st.sampled_from([(1, 1, 1), (-1, 1, 1), (100, 100, 100), (1, 1.2, 0.9)]),
        "unit": st.sampled_from([1, 0.01]),
        "turn": st.sampled_from([(0, 0, 0), (-90, 0, 0), (20, 50, 70)]),
        "rolls": st.integers(0, 99),
        "matrices": st.booleans(),
    }
)


@pytest.fixture(scope="module")
def play(glb, line, tmp_path_factory):
    """The world matrices of each node, by name, of a file that is given a motion."""
    folder = tmp_path_factory.mktemp("performed")

    def run(file, motion=line.motion, body=line.body):
        character = read_character(file.write(folder / "me.glb"))
        character.save(folder / "out.glb", character.retarget(motion, body))
        return glb.read(folder / "out.glb").play()

    return run


@pytest.fixture(scope="module")
def perform(play):
    """The same for a made-up character's bones, by key."""

    def run(made, *source):
        world = play(made, *source)
        return {key: world[made.name(key)] for key in made.bones()}

    return run


@pytest.fixture(scope="module")
def character(figure, tmp_path_factory):
    return read_character(figure(droop=45, rolls=0).write(tmp_path_factory.mktemp("a") / "me.glb"))


def errors(line, made, world):
    return line.errors(made.directions({made.name(k): m[:, :3, 3] for k, m in world.items()}))


def degrees(first, second):
    return np.degrees(np.arccos(((np.einsum("...ab,...ab", first, second) - 1) / 2).clip(-1, 1)))


@given(kind=KINDS)
def test_the_limbs_of_any_rig_point_as_the_sources_do(figure, perform, line, kind):
    made = figure(**kind, girth=0.7)
    assert errors(line, made, perform(made)).max() < 10


@pytest.mark.parametrize(
    "kind",
    [
        {"droop": 45, "elbow": 35},
        {"droop": 85, "rolls": 3, "turn": (-90, 0, 0), "unit": 0.01, "matrices": True},
        {"style": "biped"},
        {"style": "rigify", "broken": True, "twists": "between"},
        {"posed": True, "rolls": 4},
    ],
    ids=str,
)
def test_one_body_moves_alike_however_it_is_rigged(figure, perform, kind):
    plain, other = perform(figure()), perform(figure(**kind))
    for key in plain:
        np.testing.assert_allclose(other[key][:, :3, 3], plain[key][:, :3, 3], atol=0.006)


@pytest.mark.parametrize(
    "turns",
    [
        {"hips": [-88, 0, 0], "leftLowerLeg": [60, 0, 0]},
        {"leftUpperLeg": [-90, 0, 0], "rightUpperLeg": [-90, 0, 0]},
        {"head": [20, 40, 0]},
    ],
    ids=["fallen", "sitting", "looking aside"],
)
def test_a_file_saved_in_mid_animation_stands_as_it_was_bound(figure, glb, play, perform, turns):
    made = figure()
    file, heading = glb(*made.gltf()), Rotation.from_euler("y", 37, degrees=True)
    nodes = file.tree["nodes"]
    for key, turn in turns.items():
        quaternion = Rotation.from_rotvec(turn, degrees=True).as_quat()
        nodes[file.index(made.name(key))]["rotation"] = quaternion.tolist()
    nodes[file.index("Scale")] |= {"rotation": heading.as_quat().tolist(), "translation": [5, 1, 0]}
    world = play(file)
    for key, plain in perform(made).items():
        placed = np.linalg.inv(world["Scale"]) @ world[made.name(key)]
        np.testing.assert_allclose(placed, plain, atol=1e-3)


def test_ik_targets_and_second_legs_move_with_the_bones_that_they_double(figure, glb, play):
    made = figure()
    file, places = glb(*made.gltf()), {key: place for key, (_, place) in made.bones().items()}
    leg = ["hips", "leftUpperLeg", "leftLowerLeg", "leftFoot"]
    steps = np.diff([places[key] for key in leg], axis=0)
    file.hang(made.name("hips"), *zip([f"{key}D" for key in leg[1:]], steps, strict=True))
    file.hang(made.name("root"), ("ik_root", [0, 0, 0]), ("rightHandD", places["rightHand"]))
    world = play(file)
    for key in (*leg[1:], "rightHand"):
        np.testing.assert_allclose(world[f"{key}D"], world[made.name(key)], atol=1e-4)


@pytest.mark.parametrize("one_skin", [False, True])
def test_a_second_figure_in_the_file_is_left_alone(figure, glb, line, tmp_path, one_skin):
    file = glb(*figure().gltf())
    nodes, skins, meshes = (file.tree[kind] for kind in ("nodes", "skins", "meshes"))
    top, count = file.index("Scale"), len(nodes)
    for node in nodes[:count]:
        children = [child + count for child in node.get("children", [])]
        nodes.append(node | {"name": f"Bob:{node['name']}", "children": children})
    nodes[top + count]["translation"], nodes[-1]["skin"] = [1.5, 0, 0], 1
    skins.append(skins[0] | {"joints": [joint + count for joint in skins[0]["joints"]]})
    if one_skin:  # and every joint of it is taken to move some of a compressed mesh
        skins[:] = [{"joints": skins[0]["joints"] + skins[1]["joints"]}] * 2
        del file.tree["accessors"][meshes[0]["primitives"][0]["attributes"]["JOINTS_0"]][
            "bufferView"
        ]
    nodes.append({"name": "RootNode", "children": [top, top + count]})
    file.tree["scenes"][0]["nodes"] = [len(nodes) - 1]
    choices = {False: None} if one_skin else {False: None, True: {"hips": "Bob:mixamorig:Hips"}}
    for is_bob, bones in choices.items():
        character = read_character(file.write(tmp_path / "two.glb"), bones)
        character.save(tmp_path / "out.glb", character.retarget(line.motion, line.body))
        channels = glb.read(tmp_path / "out.glb").tree["animations"][0]["channels"]
        assert {channel["target"]["node"] >= count for channel in channels} == {is_bob}
        assert read_motion(tmp_path / "out.glb").skeleton.names == character.skeleton.names


def test_palms_fingers_and_head_turn_as_the_sources_do(figure, perform, line):
    world, orientations = perform(figure(girth=0.5)), line.motion.pose()[1].numpy()
    pairs = {"leftHand": "LeftHand", "rightHand": "RightHand", "head": "Head"}
    for key, name in (pairs | {"leftIndex1": "LeftHandIndex2"}).items():
        theirs = orientations[:, line.motion.skeleton.index(name)]
        assert degrees(theirs, theirs[0]).max() > 5
        assert degrees(world[key][:, :3, :3], theirs).max() < 8


def test_a_twist_bone_takes_its_share_of_the_hands_twist(figure, perform, line):
    rotations = line.motion.rotations.clone()
    angles = torch.linspace(-0.8, 0.8, len(rotations))[:, None] * torch.tensor([1, 0, 0])
    rotations[:, line.motion.skeleton.index("LeftHand")] = roma.rotvec_to_unitquat(angles)
    world = perform(figure(twists="beside"), replace(line.motion, rotations=rotations))
    forearm, helper, hand = (
        world[f"left{k}"][:, :3, :3] for k in ("LowerArm", "HandTwist", "Hand")
    )
    quaternions = roma.rotmat_to_unitquat(torch.from_numpy(forearm.mT @ hand)).numpy()
    twists = np.degrees(2 * np.abs(np.arctan(quaternions[:, 0] / quaternions[:, 3])))
    assert twists.max() > 30
    np.testing.assert_allclose(degrees(forearm, helper), twists / 2, atol=1)


@pytest.mark.parametrize("kind", [{"leg": 0.5, "hips": 1.6}, {"leg": 1.2, "hips": 0.6}], ids=str)
def test_feet_stay_planted_on_the_floor(figure, perform, line, kind):
    assert np.ptp(line.places("Hips")[:, 0]) > 1  # centimetres
    made = figure(**kind)
    world = perform(made)
    for key in ("leftToes", "rightToes"):
        assert np.ptp(world[key][:, :3, 3], axis=0).max() < 0.001
        np.testing.assert_allclose(world[key][:, 1, 3], made.bones()[key][1][1], atol=0.001)


def test_steps_and_jumps_are_scaled_by_the_legs(figure, perform, line):
    translations = line.motion.translations[:2].clone()
    translations[1] = translations[0]
    translations[1, 0] += torch.tensor([84.0, 42, 0])  # a leg's length, and half of one
    motion = Motion(line.motion.skeleton, line.motion.rotations[[0, 0]], translations, 30)
    hips = perform(figure(leg=0.5), motion)["hips"][:, :3, 3]
    np.testing.assert_allclose(hips[1] - hips[0], [0.41, 0.205, 0], atol=0.02)


def test_hands_stay_outside_a_stout_body_and_are_left_alone_by_a_slim_one(figure, perform, line):
    def depths(world, made):
        keys = [key for key in world if key.endswith(("Hand", "Index2", "Thumb2", "Little2"))]
        points = np.stack([world[key][:, :, 3] for key in keys], 1)
        local = points @ np.linalg.inv(world["spine0"]).mT
        level = (local[..., 1] > -0.3) & (local[..., 1] < 0.3)
        return np.where(level, 1 - np.linalg.norm(local[..., [0, 2]] / made.radii, axis=-1), -1)

    slim, stout = figure(girth=0.5), figure(girth=2.3)
    unaided = perform(slim)
    assert errors(line, slim, unaided)[:4].max() < 0.5
    assert depths(unaided, stout).max() > 0.1
    assert depths(perform(stout), stout).max() < 0.03


def test_hands_stay_outside_the_thighs(figure, perform):
    world = perform(figure(hips=3, girth=0.5))
    places = {key: matrices[:, :3, 3] for key, matrices in world.items()}
    tips = np.stack([places[f"left{finger}2"] for finger in ("Thumb", "Index", "Little")])
    tips, thigh = tips - places["leftUpperLeg"], places["leftLowerLeg"] - places["leftUpperLeg"]
    along = (np.vecdot(tips, thigh) / np.vecdot(thigh, thigh)).clip(0, 1)
    assert np.linalg.norm(tips - along[..., None] * thigh, axis=-1).min() > 0.07  # an adult's


def test_a_stream_gives_what_the_whole_clip_does(character, line):
    step = character.retargeter(line.motion.skeleton, line.body)
    chunks = [step(line.motion[start:end]) for start, end in [(0, 0), (0, 1), (1, 9), (9, 60)]]
    whole = character.retarget(line.motion, line.body)
    streamed = torch.cat([chunk.positions() for chunk in chunks])
    torch.testing.assert_close(streamed, whole.positions(), atol=2e-4, rtol=0)


def test_one_pose_of_the_source_is_one_pose_in_every_clip(character, line):
    first, second = (character.retarget(m, line.body) for m in (line.motion[:21], line.motion[20:]))
    torch.testing.assert_close(first.positions()[-1], second.positions()[0], atol=1e-4, rtol=0)


def rerolled(motion, turns):
    """The same motion with each joint's axes turned, so that the zero pose is a tangle."""
    above = torch.cat([turns, torch.eye(3)[None]])[list(motion.skeleton.parents)]
    translations = (motion.translations[..., None, :] @ above)[..., 0, :]
    joints = [
        replace(joint, offset=tuple(offset.tolist()), tip=None)
        for joint, offset in zip(motion.skeleton.joints, translations[0], strict=True)
    ]
    rotations = roma.rotmat_to_unitquat(
        above.mT @ roma.unitquat_to_rotmat(motion.rotations) @ turns
    )
    return Motion(Skeleton(tuple(joints)), rotations, translations, motion.fps)


def test_a_source_whose_zero_pose_is_no_pose_is_followed(figure, perform, line):
    torch.manual_seed(0)
    made, tangled = figure(), rerolled(line.motion, roma.random_rotmat(len(line.motion.skeleton)))
    plain, world = perform(made), perform(made, tangled, None)
    assert errors(line, made, world).max() < 10
    for key in ("head", "leftHand", "rightFoot", "hips"):
        assert degrees(world[key][:, :3, :3], plain[key][:, :3, :3]).max() < 12


def test_a_source_without_legs_or_fingers_leaves_them_at_ease(figure, perform, line, tmp_path):
    bust = read_character(figure(legs=False, fingers=False, spine=1).write(tmp_path / "bust.glb"))
    made = figure()
    world = perform(made, bust.retarget(line.motion, line.body), None)
    assert errors(line, made, world)[:4].max() < 10
    np.testing.assert_allclose(world["leftToes"][-1, :3, 3], made.bones()["leftToes"][1], atol=1e-4)
    curls = degrees(world["leftIndex1"][:, :3, :3], world["leftHand"][:, :3, :3])
    assert 20 < curls.min() <= curls.max() < 50


def test_a_character_without_legs_keeps_its_hips_still(figure, perform):
    world = perform(figure(legs=False))
    assert np.ptp(world["hips"], axis=0).max() < 1e-5 < np.ptp(world["spine0"], axis=0).max()


def test_a_clip_moves_onto_a_speakers_skeleton(character, line):
    back = retarget(character.retarget(line.motion, line.body), line.body)
    assert back.skeleton is line.body.skeleton
    assert (back.positions() - line.motion.positions()).norm(dim=-1).mean() < 2  # centimetres


def test_motion_that_cannot_be_followed_is_refused(character, line):
    stub = Skeleton(line.motion.skeleton.joints[:4])
    spine = Motion(stub, line.motion.rotations[:, :4], line.motion.translations[:, :4], 30)
    with pytest.raises(InputError, match="no humanoid"):
        character.retarget(spine)
    with pytest.raises(InputError, match="another skeleton"):
        character.retarget(spine, line.body)
    with pytest.raises(InputError, match="not finite"):
        character.retarget(replace(line.motion, rotations=line.motion.rotations * torch.nan))


@pytest.mark.parametrize("name", ["zeggs_speech/067_Speech_2.bvh", "bvh/fair_dab_mixed_order.bvh"])
def test_real_captures_are_followed(character, data, name):
    motion = read_motion(data / name)[::20]
    body = find_body([motion])
    ours, theirs = character.retarget(motion, body).positions(), motion.positions() @ body.axes.T
    for start, end in [
        ("LeftArm", "LeftForeArm"),
        ("RightForeArm", "RightHand"),
        ("LeftLeg", "LeftFoot"),
    ]:
        steps = [
            places[:, skeleton.index(prefix + end)] - places[:, skeleton.index(prefix + start)]
            for places, skeleton, prefix in [
                (ours, character.skeleton, "mixamorig:"),
                (theirs, motion.skeleton, ""),
            ]
        ]
        assert torch.cosine_similarity(*steps).quantile(0.05) > np.cos(np.radians(15))
