import copy
from dataclasses import replace

import pytest
import torch

from kinesica.gesture.data.limbs import Fingertips, hand_directions
from kinesica.gesture.data.rotations import from_euler
from kinesica.gesture.metrics.statistics import trunk_depth
from kinesica.gesture.model.clearance import Clearance, depths
from kinesica.gesture.model.resting import resting_pose
from kinesica.gesture.model.stances import STANCES, stance_directions


@pytest.fixture(scope="module")
def poses(whole_dataset):
    """The body, its recorded poses, and the same with the hands pulled into the trunk."""
    body, take = whole_dataset.body, whole_dataset.train[0]
    rotvecs = body.to_rotvecs(body.rotations(take.motion))
    stances = dict(zip(STANCES, stance_directions(body), strict=True))
    return body, rotvecs, rotvecs - 2.5 * stances["hand_width"] - 1.5 * stances["hand_reach"]


def inside(body, rotations):
    positions, turns = body.pose(rotations)
    wrists = positions[:, body.wrists]
    tips = wrists + 0.15 * (turns[:, body.wrists] @ hand_directions(body)[..., None])[..., 0]
    return (trunk_depth(torch.cat([wrists, tips], 1), positions[:, body.shoulders]) > 0).any(1)


def test_hands_are_moved_out_by_the_arms_alone(poses):
    body, _, pulled = poses
    before = body.from_rotvecs(pulled)
    after = Clearance(body)(before)
    assert inside(body, before).float().mean() > 0.1
    assert not inside(body, after).any()
    changed = (after != before).any(-1).any(0).nonzero().flatten().tolist()
    assert set(changed) <= {*body.shoulders, *body.elbows}
    steps = (body.positions(each).diff(dim=0).norm(dim=-1).max() for each in (after, before))
    assert next(steps) < 3 * next(steps)


def tips_of(body, motion):
    """By the whole skeleton's kinematics, from the pelvis."""
    positions, orientations = motion.pose()
    fingers = [body.skeleton.index(f"{side}Index") for side in ("Left", "Right")]
    tips = positions[:, fingers] + orientations[:, fingers] @ torch.tensor([0.0, -7, 0])
    return body.scale * (tips - positions[:, [body.anatomy.pelvis]]) @ body.axes.T


def test_fingertips_are_where_the_whole_skeleton_puts_them(whole_dataset):
    body, motion = whole_dataset.body, whole_dataset.train[0].motion
    positions, turns = body.pose(body.rotations(motion))
    ours = Fingertips(body)(motion.rotations) @ turns[:, body.wrists].mT
    ours = ours[:, :, 0] + positions[:, body.wrists]
    torch.testing.assert_close(ours, tips_of(body, motion), atol=1e-4, rtol=0)


def test_a_finger_that_points_at_the_trunk_is_kept_out(whole_dataset, poses):
    body, _, pulled = poses
    long, recorded = copy.copy(body), whole_dataset.train[0].motion
    long.mean_pose = replace(body.mean_pose, translations=body.mean_pose.translations.clone())
    long.mean_pose.translations[0, -2:] = torch.tensor([[-7.0, -9, 0], [7, -9, 0]])  # to one side
    bones = long.mean_pose.translations.expand(len(pulled), -1, -1)
    whole = replace(long.mean_pose, rotations=recorded.rotations.clone(), translations=bones)
    whole.rotations[:, -2:] = from_euler("ZYX", torch.tensor([[-90.0, 0, 0], [90, 0, 0]]))

    def share_inside(rotations):
        tips = tips_of(body, body.motion(rotations, whole))
        return (trunk_depth(tips, body.positions(rotations)[:, body.shoulders]) > 0).float().mean()

    before = body.from_rotvecs(pulled)
    assert share_inside(Clearance(body)(before)) > 0
    assert share_inside(Clearance(long)(before, whole.rotations)) == 0


def test_clear_frames_are_left_exactly_as_they_were(poses):
    body, rotvecs, _ = poses
    rotations = body.from_rotvecs(rotvecs[depths(body, rotvecs).amax(1) < 0])
    assert len(rotations) > 300
    assert torch.equal(Clearance(body)(rotations), rotations)


def test_the_resting_pose_faces_ahead_and_is_never_one_with_a_hand_inside(poses):
    body, rotvecs, pulled = poses
    still = pulled[depths(body, pulled).amin(1).argmax()].expand(
        200, -1, -1
    )  # silent, and motionless
    loudness = torch.cat([torch.zeros(200), torch.ones(len(rotvecs))])
    frames, pose = resting_pose(body, torch.cat([still, rotvecs]), loudness)
    assert min(frames) >= 200
    assert not pose[body.head].any()
