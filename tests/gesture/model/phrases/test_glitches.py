from dataclasses import replace

import pytest
import torch

from kinesica import Generator, PhraseArchitecture
from kinesica.gesture.data.rotations import rotvecs_between, turned
from kinesica.gesture.model.phrases.glitches import without_glitches


def flipped(motion, joint, frames):
    rotations = motion.rotations.clone()
    twist = torch.tensor([2.9, 0, 0]).expand(len(rotations[frames]), 3)
    rotations[frames, joint] = turned(rotations[frames, joint], twist)
    return replace(motion, rotations=rotations)


def degrees(first, second):
    return rotvecs_between(first, second).norm(dim=-1).rad2deg()


@pytest.mark.parametrize("frames", [slice(40, 41), slice(40, 47), slice(0, 2), slice(-1, None)])
def test_a_flip_is_bridged_and_all_else_is_kept(whole_dataset, frames):
    body, clean = whole_dataset.body, whole_dataset.train[0].motion[:90]
    wrist = body.anatomy.wrists[0]
    errors = degrees(
        without_glitches(flipped(clean, wrist, frames), body).rotations, clean.rotations
    )
    assert errors[:, wrist].max() < 20
    assert (errors > 0.01).sum() <= len(errors[frames]) + 4
    assert torch.equal(without_glitches(clean, body).rotations, clean.rotations)


def test_a_library_holds_no_flip_even_where_a_joint_stays_flipped(whole_dataset):
    body, take = whole_dataset.body, whole_dataset.train[0][:300]
    motion = flipped(take.motion, body.anatomy.wrists[1], slice(100, 160))
    model = Generator(body, PhraseArchitecture(4, 4, 4, mirror=False)).model
    model.collect([replace(take, motion=motion)])
    rotvecs = model.library.channels.rotvecs(model.library.frames)
    assert rotvecs.diff(dim=0).norm(dim=-1).rad2deg().max() < 25
