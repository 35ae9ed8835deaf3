import json
from dataclasses import replace

import numpy as np
import pytest
import roma
import torch

from kinesica import read_motion
from kinesica.base.errors import InputError
from kinesica.gesture.data.body import Body, find_body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import Joint, Skeleton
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


def test_names_are_not_needed(motion):
    assert find_body([anonymous(motion)]).anatomy == find_body([motion]).anatomy


def test_left_is_found_when_the_right_arm_comes_first(motion):
    flip = torch.tensor([1.0, -1, -1, 1])
    mirrored = with_joints(
        motion, lambda _, joint: {"offset": (-joint.offset[0], *joint.offset[1:])}
    )
    mirrored = replace(
        mirrored, rotations=motion.rotations * flip, translations=motion.translations * -flip[:3]
    )
    assert find_body([anonymous(mirrored)]).wrists == (12, 8)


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
        ({"wrists": ["LeftHand", "LeftHand"]}, "no shoulder and elbow"),
        ({"wrists": ["LeftHand", "Paw"]}, "Unknown joint 'Paw'"),
    ],
)
def test_bad_overrides_are_refused(motion, options, message):
    with pytest.raises(InputError, match=message):
        find_body([motion], **options)


def test_a_snake_is_refused():
    snake = Skeleton(tuple(Joint(f"s{index}", index - 1, (0, 1, 0)) for index in range(6)))
    still = Motion(snake, torch.eye(4)[3].expand(2, 6, 4), snake.offsets.expand(2, 6, 3), 30)
    with pytest.raises(InputError, match=r"no pair of arms.*dataset\.wrists"):
        find_body([still])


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
