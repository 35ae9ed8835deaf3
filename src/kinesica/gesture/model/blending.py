"""Blending parts of the body from one motion toward another, with the hands kept outside it."""

from dataclasses import replace

from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.rotations import rotvecs_between, slerp, turned
from kinesica.gesture.model.clearance import Clearance

ONSET = 0.1  # the weight of a blend from which the hands are moved all the way out of the body


def body_parts(body: Body) -> dict[str, list[int]]:
    """The skeleton's joints in each arm, collarbone to fingers, and in the head and the torso."""
    skeleton, anatomy = body.skeleton, body.anatomy

    def branch(end: int) -> list[int]:
        line = skeleton.lineage(end)[len(skeleton.lineage(anatomy.chest)) :]
        return skeleton.subtree(line[0]) if line else []

    left, right, head = map(branch, (*anatomy.wrists, anatomy.head))
    torso = skeleton.lineage(anatomy.chest)[len(skeleton.lineage(anatomy.pelvis)) :]
    return {"left_arm": left, "right_arm": right, "head": head, "torso": torso}


def blend(motion: Motion, toward: Tensor, weights: Tensor, clearance: Clearance) -> Motion:
    """`motion`, with each joint turned by its `weights` (frames, joints) of the way `toward`.

    The way between two poses that are clear of the body can lead through it, so the result is
    cleared too. That sets in with the blend, since some models leave their hands inside.
    """
    body = clearance.body
    # By way of the mean pose: the shortest way would flip as the two passed half a turn apart.
    mean = body.mean_pose.rotations.expand_as(motion.rotations)
    start, end = (rotvecs_between(mean, x.expand_as(mean)) for x in (motion.rotations, toward))
    mixed = replace(motion, rotations=turned(mean, start.lerp(end, weights[..., None])))
    upper = body.rotations(mixed)
    share = (weights.amax(1) / ONSET).clamp(max=1)[:, None, None]
    return body.motion(slerp(upper, clearance(upper, mixed.rotations), share), mixed)
