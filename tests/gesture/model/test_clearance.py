import pytest
import torch

from kinesica.gesture.data.limbs import hand_directions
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
