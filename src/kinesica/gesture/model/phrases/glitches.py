"""Bridging the flips that a mocap solver leaves in a joint, so that no phrase replays them."""

import math
from dataclasses import replace

import numpy as np
import torch

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.rotations import rotvecs_between, turned

FLIP = math.radians(45)  # in one frame: faster than a speaker turns any joint
STEEPEST = FLIP / 3  # the most that a bridge turns in one frame
MARGIN = 2  # frames on either side of a flip, in which the solver is already astray
RELAPSE = 10  # frames: flips that are no further apart get one bridge


def without_glitches(motion: Motion, body: Body) -> Motion:
    """`motion`, in which each joint that flips goes straight from before the flip to after it.

    Flips are sought in the rotation vectors about the mean pose, as a library holds them, so a
    joint that passes half a turn from its mean has one too. Only the pelvis may do that.
    """
    means = body.mean_pose.rotations.expand_as(motion.rotations)
    rotvecs = rotvecs_between(means, motion.rotations)
    flips = rotvecs.diff(dim=0).norm(dim=-1) > FLIP
    flips[:, body.skeleton.lineage(body.anatomy.pelvis)] = False
    rotations = motion.rotations.clone()
    for joint in flips.any(0).nonzero()[:, 0]:
        bridged = _bridged(rotvecs[:, joint].numpy(), np.flatnonzero(flips[:, joint]))
        rotations[:, joint] = turned(means[:, joint], torch.from_numpy(bridged).to(rotations))
    return replace(motion, rotations=rotations)


def _bridged(curve: np.ndarray, flips: np.ndarray) -> np.ndarray:
    """`curve` (frames, 3), with a straight line over each run of `flips` to the next frame."""
    curve, last = curve.copy(), len(curve) - 1
    for run in np.split(flips, np.flatnonzero(np.diff(flips) > RELAPSE) + 1):
        start, end = run[0] - MARGIN, run[-1] + 1 + MARGIN
        while True:
            # A glitch at an end of the take has only one side that can be trusted.
            before = curve[start if start >= 0 else min(end, last)]
            after = curve[end] if end <= last else before
            if np.linalg.norm(after - before) <= STEEPEST * (end - start):
                break
            start, end = start - 1, end + 1
        frames = np.arange(max(start, 0), min(end, last) + 1)
        curve[frames] = before + (after - before) * ((frames - start) / (end - start))[:, None]
    return curve
