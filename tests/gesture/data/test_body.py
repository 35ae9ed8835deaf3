import json
from dataclasses import replace

import numpy as np
import pytest
import roma
import torch

from kinesica import read_motion
from kinesica.base.errors import InputError
from kinesica.gesture.data.body import Body, find_body
from kinesica.gesture.data.limbs import find_legs
from kinesica.gesture.data.mirror import mirrored
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import Skeleton, SkeletonJoint
from kinesica.gesture.data.synthetic import synthetic_take


@pytest.fixture(scope="module")
def motion():
    return synthetic_take(6, seed=0)[1]


def with_joints(motion, change):
    joints = tuple(
        replace(joint, **change(i, joint)) for i, joint in enumerate(motion.skeleton.joints)
    )
    return replace(motion, skeleton=Skeleton(joints))


def anonymous(motion):
    return with_joints(motion, lambda index, _: {"name": f"bone{index}"})


def test_landmarks_and_joints(motion):
    body = find_body([motion])
    arm = ["Shoulder", "Arm", "ForeArm", "Hand"]
    arms = [side + name for side in ("Left", "Right") for name in arm]
    assert body.names == ["Hips", "Spine", "Chest", "Neck", "Head", *arms]
    assert (body.chest, body.head) == (2, 4)
    assert (body.shoulders, body.elbows, body.wrists) == ((6, 10), (7, 11), (8, 12))


def test_long_hair_and_high_wings_do_not_lose_the_head(motion):
    skeleton, count = motion.skeleton, len(motion.skeleton)
    head, chest = skeleton.index("Head"), skeleton.index("Chest")
    added = [("Hair", head, (0, -70, -15)), ("Breast", chest, (0, 0, 10))]
    added += [("Wing", chest, (0, 1, -10)), ("WingTip", count + 2, (0, 90, -20))]
    joints = [replace(skeleton.joints[head], name=n, parent=p, offset=o) for n, p, o in added]
    skeleton = Skeleton((*skeleton.joints, *joints))
    rotations = motion.rotations[:1, [*range(count), *[head] * len(added)]]
    assert find_body([Motion(skeleton, rotations, skeleton.offsets[None], 30)]).anatomy.head == head


def test_names_are_not_needed(motion):
    assert find_body([anonymous(motion)]).anatomy == find_body([motion]).anatomy


def test_left_is_found_when_the_right_arm_comes_first(motion):
    flip = torch.tensor([1.0, -1, -1, 1])
    flipped = with_joints(
        motion, lambda _, joint: {"offset": (-joint.offset[0], *joint.offset[1:])}
    )
    flipped = replace(
        flipped, rotations=motion.rotations * flip, translations=motion.translations * -flip[:3]
    )
    assert find_body([anonymous(flipped)]).wrists == (12, 8)


def test_units_and_axes_make_no_difference(motion):
    metres = with_joints(motion, lambda _, joint: {"offset": tuple(np.divide(joint.offset, 100))})
    rotations = motion.rotations.clone()
    rotations[:, 0] = roma.euler_to_unitquat("ZX", torch.tensor([130.0, 90]), degrees=True)
    z_up = replace(metres, rotations=rotations, translations=motion.translations / 100)
    expected = find_body([motion]).track(motion)
    np.testing.assert_allclose(find_body([z_up]).track(z_up), expected, atol=1e-5)


def test_positions_are_the_skeletons_own_in_metres(motion):
    body = find_body([motion])
    world = motion.positions()[:, body.joints]
    expected = (world - world[:, :1]) @ body.axes.T / 100
    np.testing.assert_allclose(body.track(motion), expected, atol=1e-5)
    np.testing.assert_allclose(body.axes, np.eye(3), atol=0.1)
    np.testing.assert_allclose(body.pose(body.rest)[1], np.tile(np.eye(3), (13, 1, 1)), atol=1e-5)


def test_joints_that_are_not_chosen_keep_their_mean_pose(motion):
    body = find_body([motion], joints=["Left*Arm"])
    rebuilt = body.motion(body.rotations(motion))
    moves = rebuilt.rotations.std(dim=0).sum(dim=1) > 1e-6
    assert np.array(motion.skeleton.names)[moves].tolist() == ["LeftArm", "LeftForeArm"]
    assert rebuilt.rotations[:, moves].equal(motion.rotations[:, moves])


def test_a_body_survives_json(motion):
    body = find_body([motion], wrists=["RightHand", "LeftHand"])
    copy = Body.from_dict(json.loads(json.dumps(body.to_dict())))
    assert (copy.skeleton, copy.wrists) == (body.skeleton, (12, 8))
    assert copy.track(motion).equal(body.track(motion))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"joints": ["Nek"]}, "Did you mean 'Neck'"),
        ({"joints": "Neck"}, "a list of names"),
        ({"wrists": ["LeftHand"]}, "two wrists"),
        ({"wrists": ["LeftHand", "LeftHand"]}, "no shoulder, elbow and wrist"),
        ({"wrists": ["LeftHand", "Paw"]}, "Unknown joint 'Paw'"),
    ],
)
def test_bad_overrides_are_refused(motion, options, message):
    with pytest.raises(InputError, match=message):
        find_body([motion], **options)


TRUNK = "Root - 0 0, Pelvis Root 0 95, Spine Pelvis 0 10, Chest Spine 0 20, Neck Chest 0 22, "
HEAD = "Head Neck 0 9, "
LEGS = "*Thigh Pelvis 9 -5, *Calf *Thigh 0 -43, *Foot *Calf 0 -42, "
COLLARS = "*Collar Chest 3 18, *Arm *Collar 14 0, "
ARMS = COLLARS + "*Elbow *Arm 20 -20, *Hand *Elbow 18 -17, "
RIGS = {
    "no legs": TRUNK + HEAD + ARMS,
    "no collars": TRUNK + LEGS + ARMS.replace(COLLARS, "*Arm Chest 17 18, "),
    "arms on the neck": TRUNK + HEAD + LEGS + ARMS.replace("Chest 3 18", "Neck 3 -3"),
    "twist bones": TRUNK + LEGS + COLLARS + "*Roll *Arm 14 0, *Elbow *Roll 14 0, "
    "*Twist *Elbow 13 0, *Hand *Twist 13 0, *Finger *Hand 9 0, ",
    "helper bones": TRUNK + LEGS + ARMS + "ik_hands Root 0 0, *ik_hand ik_hands 50 110, ",
    "Talking With Hands": TRUNK + LEGS + COLLARS + "*_arm_twist *Arm 9 0, *Elbow *_arm_twist 19 0, "
    "*_wrist_twist *Elbow 26 0, *Hand *_wrist_twist 0 0, *Finger *Hand 9 0, ",
    "a roll bone named for the hand": TRUNK + LEGS + COLLARS + "*Elbow *Arm 28 0, "
    "*HandRoll *Elbow 13 0, *Hand *HandRoll 13 0, ",
    "a helper named for the hand": TRUNK + LEGS + COLLARS + "*Elbow *Arm 28 0, "
    "*Hand_fix *Elbow 13 0, *Hand *Hand_fix 13 0, ",
    "wristbands": TRUNK + LEGS + ARMS + "*Wristband *Elbow 15 -14, *Finger *Hand 6 -6, ",
    "braids": TRUNK + HEAD + LEGS + ARMS + "*A Head 8 10, *B *A 3 -15, *C *B 0 -15, *D *C 0 -15, ",
}


def rig(text):
    """A still skeleton from "name parent x y, ...", where * stands for both sides."""
    index, joints = {"-": -1}, []
    for name, parent, x, y in map(str.split, text.split(", ")[:-1]):
        for side, sign in (("R", -1), ("L", 1)) if "*" in name else [("", 1)]:
            offset = (sign * float(x), float(y), 0)
            joints.append(
                SkeletonJoint(name.replace("*", side), index[parent.replace("*", side)], offset)
            )
            index[joints[-1].name] = len(joints) - 1
    skeleton = Skeleton(tuple(joints))
    return Motion(skeleton, torch.eye(4)[3].expand(1, len(joints), 4), skeleton.offsets[None], 30)


@pytest.mark.parametrize("style", RIGS)
def test_rigs_of_every_style(style):
    motion = rig(RIGS[style])
    names = np.array(motion.skeleton.names)
    named, unnamed = (find_body([each]).anatomy for each in (motion, anonymous(motion)))
    for found in (named, unnamed):
        assert names[found.pelvis] == "Pelvis"
        arm = names[[found.shoulders[0], found.elbows[0], found.wrists[0]]]
        assert [name[1:] for name in arm] == ["Arm", "Elbow", "Hand"]
    assert names[named.wrists[0]] == "LHand"


def test_the_wrist_below_a_twist_bone_moves():
    body = find_body([rig(RIGS["Talking With Hands"].replace("*Arm 9 0", "*Arm 0 0"))])
    assert body.names[body.shoulders[0]] == "LArm"
    assert {"L_wrist_twist", "LHand"} <= {body.skeleton.names[joint] for joint in body.moving}


def test_a_troll_has_legs():
    troll = with_joints(rig(RIGS["braids"]), lambda _, joint: {"name": f"Troll:{joint.name}"})
    assert len(find_legs(find_body([troll]))) == 2


def test_a_helper_bone_on_one_side_does_not_stop_mirroring():
    motion = rig(RIGS["Talking With Hands"] + "Deltoid LCollar 2 1, ")
    body, rotations = find_body([motion]), motion.rotations.clone()
    rotations[0, body.anatomy.elbows[0]] = torch.tensor([0, 0, 0.6, 0.8])
    motion = replace(motion, rotations=rotations)
    left, right = (each.positions()[0] for each in (motion, mirrored(motion, body)))
    wrists = body.anatomy.wrists
    np.testing.assert_allclose(
        right[wrists[1]], left[wrists[0]] * torch.tensor([-1, 1, 1]), 0, 1e-4
    )


@pytest.mark.parametrize("text", [TRUNK + HEAD, TRUNK + LEGS + COLLARS + "*Elbow *Arm 28 0, "])
def test_a_body_without_hands_is_refused(text):
    with pytest.raises(InputError, match=r"wrists must name .*: .*no "):
        find_body([rig(text)])


def test_real_skeletons_give_the_same_arms_with_and_without_names(data):
    files = [*data.glob("bvh/*.bvh"), *data.glob("zeggs_*/*.bvh"), *data.glob("beat2/*/*.npz")]
    assert files
    for file in files:
        motion = read_motion(file)
        named, unnamed = (find_body([each]).anatomy for each in (motion, anonymous(motion)))
        assert (named.shoulders, named.elbows) == (unnamed.shoulders, unnamed.elbows), file
        elbow = motion.skeleton.names[named.elbows[0]].lower()
        assert any(
            word in elbow for word in ("leftfore", "lowerarm_l", "ftelbow", "ft_elb", "lrad")
        )
