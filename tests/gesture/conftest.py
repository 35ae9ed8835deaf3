from dataclasses import replace

import numpy as np
import pytest
import torch

import kinesica
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.rotations import from_euler
from kinesica.gesture.data.skeleton import Skeleton, SkeletonJoint
from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.data.synthetic_voice import compose, speak


def with_whole_body(motion):
    """The synthetic speaker with a finger on each hand, shifting its weight on planted feet."""
    skeleton, time = motion.skeleton, torch.arange(len(motion)) / 30

    def roll(degrees):
        return from_euler("ZYX", degrees[:, None] * torch.tensor([1, 0, 0]))

    fingers = [
        SkeletonJoint(f"{side}Index", skeleton.index(f"{side}Hand"), (0, -9, 0), tip=(0, -7, 0))
        for side in ("Left", "Right")
    ]
    curls = [roll(sign * 25 * (1 + (2.1 * time + sign).sin()))[:, None] for sign in (-1, 1)]
    rotations, lean = torch.cat([motion.rotations, *curls], 1), 4 * (0.9 * time).sin()
    for side in ("Left", "Right"):
        rotations[:, skeleton.index(f"{side}UpLeg")] = roll(lean)
        rotations[:, skeleton.index(f"{side}Foot")] = roll(-lean)
    skeleton = Skeleton((*skeleton.joints, *fingers))
    whole = Motion(skeleton, rotations, skeleton.offsets.repeat(len(time), 1, 1), 30)
    ankles = whole.positions()[:, [skeleton.index(f"{s}Foot") for s in ("Left", "Right")]].mean(1)
    whole.translations[:, 0] -= ankles - ankles[0]
    return whole


@pytest.fixture(scope="session")
def whole_dataset():
    """Two takes of 20 s to train on, with moving fingers, legs and pelvis."""
    splits = synthetic_dataset(takes=4, seconds=20).splits
    splits = [[replace(t, motion=with_whole_body(t.motion)) for t in takes] for takes in splits]
    return Dataset(find_body([take.motion for take in splits[0]]), *splits)


@pytest.fixture(scope="session")
def speaker():
    """The one that ships. A test that changes it must copy it first."""
    return kinesica.load("speaker")


@pytest.fixture(scope="session")
def voice():
    """The script and the sound of 20 s of synthetic speech."""
    rng = np.random.default_rng(5)
    script = compose(20, rng)
    return script, speak(script, 20, rng)
