from dataclasses import replace

import pytest
import roma
import torch

from kinesica import read_motion
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.limbs import find_fingers, find_legs
from kinesica.gesture.data.mirror import mirrored
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import Skeleton


@pytest.fixture(scope="module")
def motion(whole_dataset):
    return whole_dataset.train[0].motion[:150]


def with_turned_axes(motion):
    """The same motion on a rig whose right side has its axes turned half way round, as in Maya."""
    skeleton = motion.skeleton
    right = torch.tensor([name.startswith("Right") for name in skeleton.names])
    axes = torch.where(right[:, None], torch.tensor([1.0, -1, -1]), 1.0)
    above = axes[[0, *skeleton.parents[1:]]]
    matrices = above[:, :, None] * roma.unitquat_to_rotmat(motion.rotations) * axes[:, None]
    offsets = (skeleton.offsets * above).tolist()
    joints = (replace(j, offset=tuple(o)) for j, o in zip(skeleton.joints, offsets, strict=True))
    rotations = roma.rotmat_to_unitquat(matrices)
    return Motion(Skeleton(tuple(joints)), rotations, motion.translations * above, 30)


@pytest.mark.parametrize("rig", [lambda motion: motion, with_turned_axes], ids=["plain", "turned"])
def test_each_joint_is_where_its_partners_reflection_is(motion, rig):
    motion = rig(motion)
    body, names = find_body([motion]), motion.skeleton.names
    swap = {"Left": "Right", "Righ": "Left"}
    partners = [
        names.index(swap[n[:4]] + n.removeprefix("Left").removeprefix("Right"))
        if n[:4] in swap
        else joint
        for joint, n in enumerate(names)
    ]
    centre = body.mean_pose.positions()[0, 0]
    real, image = ((m.positions() - centre) @ body.axes.T for m in (motion, mirrored(motion, body)))
    torch.testing.assert_close(
        image, real[:, partners] * torch.tensor([-1, 1, 1]), atol=1e-2, rtol=0
    )


def test_a_lopsided_rig_is_not_mirrored(motion):
    lopsided = replace(
        motion,
        skeleton=Skeleton(motion.skeleton.joints[:-1]),
        rotations=motion.rotations[:, :-1],
        translations=motion.translations[:, :-1],
    )
    assert mirrored(lopsided, find_body([lopsided])) is None


def test_legs_and_fingers_are_found(motion):
    body, names = find_body([motion]), motion.skeleton.names
    assert sorted([names[joint] for joint in leg[:3]] for leg in find_legs(body)) == [
        [side + part for part in ("UpLeg", "Leg", "Foot")] for side in ("Left", "Right")
    ]
    assert [names[joint] for joint in find_fingers(body)] == ["LeftIndex", "RightIndex"]


def test_real_rigs_have_legs_and_mirror_back_to_themselves(data):
    for file in sorted((data / "bvh").glob("*.bvh")):
        motion = read_motion(file)[::10]
        body = find_body([motion])
        twice = mirrored(mirrored(motion, body), body)
        assert body.scale * (twice.positions() - motion.positions()).abs().max() < 1e-3, file
        assert len(find_legs(body)) == 2, file
