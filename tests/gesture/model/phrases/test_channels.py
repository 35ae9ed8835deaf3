from dataclasses import replace

import numpy as np
import pytest
import roma
import torch

from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import Skeleton, SkeletonJoint
from kinesica.gesture.model.phrases.channels import Channels
from kinesica.gesture.model.phrases.footing import Footing


def under_a_root(motion, turn):
    """`motion` under a new root on the floor, which carries it and is turned by `turn`."""
    joints = [replace(j, parent=j.parent + 1, slides=False) for j in motion.skeleton.joints]
    skeleton = Skeleton((SkeletonJoint("Root", -1, (0, 0, 0), slides=True), *joints))
    turned = roma.rotvec_to_unitquat(torch.tensor(turn)).expand(len(motion), 1, 4)
    translations = skeleton.offsets.repeat(len(motion), 1, 1)
    path = motion.translations[:, 0] - skeleton.offsets[1]
    translations[:, 0] = path @ roma.unitquat_to_rotmat(turned[0, 0]).T
    return Motion(skeleton, torch.cat([turned, motion.rotations], 1), translations, 30)


@pytest.mark.parametrize("turn", [None, (0, 2.0, 0), (np.pi / 2, 0, 0)], ids=["plain", "root", "z"])
def test_frames_decode_to_the_motion_that_they_came_from(whole_dataset, turn):
    motion = whole_dataset.train[0].motion
    motion = under_a_root(motion, turn) if turn else motion
    body = find_body([motion])
    channels = Channels(body, whole=True)
    decoded, joints = channels.decode(channels.encode(motion)), channels.moving
    errors = (decoded.positions() - motion.positions()).norm(dim=-1)  # centimetres
    knees = [leg.knee for leg in channels.legs]  # which are never quite locked
    assert errors[:, sorted({*joints} - {*knees})].max() < 1.5
    assert errors[:, knees].max() < 4


def test_a_take_that_stands_elsewhere_and_faces_away_gives_the_same_frames(whole_dataset):
    here, away = (under_a_root(whole_dataset.train[0].motion, (0, a, 0)) for a in (0.0, 2.5))
    away.translations[:, 0] += torch.tensor([300, 0, -80])
    channels = Channels(find_body([here]), whole=True)
    torch.testing.assert_close(channels.encode(away), channels.encode(here), atol=1e-4, rtol=0)


def test_legs_reach_feet_that_stand_wider_than_recorded(whole_dataset):
    channels = Channels(whole_dataset.body, whole=True)
    frames = channels.encode(whole_dataset.train[0].motion)
    ankles = [leg.ankle for leg in channels.legs]
    before = channels.decode(frames).positions()[:, ankles]
    shifts = torch.tensor([[0.1, 0, 0.05], [-0.1, 0, -0.05]])
    channels.feet(frames)[..., :2] += shifts[:, ::2]
    moved = (channels.decode(frames).positions()[:, ankles] - before) @ channels.body.axes.T / 100
    torch.testing.assert_close(moved, shifts.expand_as(moved), atol=1e-3, rtol=0)


def test_only_a_stepping_foot_moves_and_it_mends_the_stance():
    footing = Footing(np.array([[[0.3, 0, 0], [-0.1, 0, 0]]]))
    recorded, steps = np.zeros((2, 35, 2, 3))
    steps[10:, 0, 1] = 0.04
    recorded[..., 0], recorded[..., 1] = [0.1, -0.1], steps[..., 1].cumsum(0)
    (places,) = footing(recorded[None], steps[None], 1.0 * (steps[None, ..., 1] > 0))
    assert (places[:10] == places[0]).all()
    assert (places[:, 1] == [-0.1, 0, 0]).all()
    assert places[-1, 0] == pytest.approx([0.1, 1.0, 0], abs=0.02)
