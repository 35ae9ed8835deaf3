from dataclasses import replace

import numpy as np
import pytest
import roma
import torch
from scipy.spatial.transform import Rotation, Slerp

from kinesica import read_motion
from kinesica.base.errors import InputError
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.rotations import from_euler, mean_rotation
from kinesica.gesture.data.skeleton import ORDERS, Skeleton, SkeletonJoint, forward_kinematics

SKELETON = Skeleton(
    (SkeletonJoint("a", -1, (0, 0, 0), slides=True), SkeletonJoint("b", 0, (1, 0, 0)))
)


def turning(rotations, fps):
    quaternions = torch.tensor(rotations.as_quat()).float()[:, None].repeat(1, 2, 1)
    quaternions[::2] *= -1
    translations = SKELETON.offsets.repeat(len(quaternions), 1, 1)
    translations[:, 0, 1] = torch.arange(len(quaternions)) / fps
    return Motion(SKELETON, quaternions, translations, fps)


@pytest.mark.parametrize("order", ORDERS)
def test_euler_angles_match_scipy(order):
    angles = np.random.default_rng(0).uniform(-400, 400, (20, 3))
    expected = Rotation.from_euler(order, angles, degrees=True).as_matrix()
    np.testing.assert_allclose(
        roma.unitquat_to_rotmat(from_euler(order, torch.tensor(angles))), expected, atol=1e-12
    )


def test_the_mean_rotation_matches_scipy():
    rotations = Rotation.from_rotvec(np.random.default_rng(0).normal([0, 3, 0], 0.3, (50, 3)))
    mean = mean_rotation(turning(rotations, 30).rotations)[0]
    assert (Rotation.from_quat(mean).inv() * rotations.mean()).magnitude() < 1e-6


@pytest.mark.parametrize("fps", [15, 24, 29.97, 30, 100, 120])
def test_resampling_follows_the_sphere(fps):
    rotations = Rotation.random(60, rng=0)
    motion = turning(rotations, fps).resample(30)
    assert (motion.fps, len(motion)) == (30, round(60 / fps * 30))
    times = np.minimum(np.arange(len(motion)) / 30, 59 / fps)
    expected = Slerp(np.arange(60) / fps, rotations)(times)
    assert (Rotation.from_quat(motion.rotations[:, 0]).inv() * expected).magnitude().max() < 1e-5
    np.testing.assert_allclose(motion.translations[:, 0, 1], times, atol=1e-6)


def test_forward_kinematics_has_true_gradients():
    def positions(rotvecs):
        return forward_kinematics([-1, 0, 1], roma.rotvec_to_rotmat(rotvecs), bones)[0]

    bones = torch.eye(3).double()
    assert torch.autograd.gradcheck(positions, torch.ones(2, 3, 3).double().requires_grad_())


def test_a_failed_save_leaves_the_old_file(tmp_path):
    motion = turning(Rotation.random(3, rng=0), 30)
    motion.save(tmp_path / "take.bvh")
    with pytest.raises(InputError, match="not finite"):
        replace(motion, rotations=motion.rotations * torch.nan).save(tmp_path / "take.bvh")
    with pytest.raises(InputError, match=r"\.bvh, \.npz"):
        motion.save(tmp_path / "take.fbx")
    assert len(read_motion(tmp_path / "take.bvh")) == 3


def test_a_long_motion_is_converted_and_saved_across_its_blocks(tmp_path):
    motion = turning(Rotation.from_rotvec(np.outer(np.arange(4500) / 100, [0, 0, 1])), 30)
    copy = motion.converted(SKELETON, lambda block: (block.rotations, block.translations))
    assert copy.rotations.equal(motion.rotations)
    motion.save(tmp_path / "long.glb")
    again = read_motion(tmp_path / "long.glb")
    assert torch.allclose(again.positions(), motion.positions(), atol=1e-3)
    assert (again.rotations[1:] * again.rotations[:-1]).sum(-1).min() > 0.99


def test_frames_are_picked_by_slices_which_may_be_empty():
    motion = turning(Rotation.identity(3), 30)
    assert (len(motion[:0].resample(50)), motion[:0].resample(50).fps) == (0, 50)
    with pytest.raises(InputError, match="slice"):
        motion[1]
