"""Motion with left and right exchanged, on a rig with any of the usual joint axes."""

from dataclasses import replace

import roma
import torch
from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import Skeleton

# A rig's two sides differ by one reversed axis in each joint, or by all three.
_FLIPS = torch.tensor([[-1.0, 1, 1], [1, -1, 1], [1, 1, -1], [-1, -1, -1]])
_TOLERANCE = 0.2  # the share by which a rig's bones may differ from their mirror images


def mirrored(motion: Motion, body: Body) -> Motion | None:
    """`motion` reflected in the mid-plane of `body`, or None if the rig's sides are not alike.

    A joint takes its partner's rotation R as P R C, where C reverses the axes in which the two
    joints differ and P does so for their parents. The root's P is the reflection itself.
    """
    skeleton, partners = body.skeleton, _partners(body)
    if partners is None:
        return None
    left = body.axes[0]
    reflection = torch.eye(3) - 2 * torch.outer(left, left)
    means, flips = roma.unitquat_to_rotmat(body.mean_pose.rotations[0]), list[Tensor]()
    for joint, parent in enumerate(skeleton.parents):
        seen = means[partners[joint]].T @ (flips[parent] if joint else reflection) @ means[joint]
        flips.append(_FLIPS[(_FLIPS @ seen.diagonal()).argmax()].diag())
    above = torch.stack([reflection, *(flips[parent] for parent in skeleton.parents[1:])])

    limbs = skeleton.subtree(body.anatomy.pelvis)[1:]
    bones = body.mean_pose.translations[0]
    misfits = (above @ bones[partners, :, None])[..., 0] - bones
    if misfits[limbs].norm(dim=-1).sum() > _TOLERANCE * bones[limbs].norm(dim=-1).sum():
        return None
    matrices = above @ roma.unitquat_to_rotmat(motion.rotations[:, partners]) @ torch.stack(flips)
    slides = above @ (motion.translations - bones)[:, partners, :, None]
    return replace(
        motion, rotations=roma.rotmat_to_unitquat(matrices), translations=bones + slides[..., 0]
    )


def _partners(body: Body) -> list[int] | None:
    """Each joint's counterpart on the other side. One outside the limbs is its own."""
    skeleton, anatomy = body.skeleton, body.anatomy
    arms = [skeleton.path(anatomy.chest, wrist)[1] for wrist in anatomy.wrists]
    partners = list(range(len(skeleton)))
    pairs = [tuple(limbs) for limbs in (arms, anatomy.legs) if limbs]
    while pairs:
        one, other = pairs.pop()
        partners[one], partners[other] = other, one
        ours, theirs = (_children_by_name(skeleton, joint) for joint in (one, other))
        if len(ours) != len(theirs):  # a helper bone on one side only
            ours, theirs = ([j for j in side if skeleton.children[j]] for side in (ours, theirs))
            if not ours or len(ours) != len(theirs):
                return None
        pairs += zip(ours, theirs, strict=True)
    return partners


def _children_by_name(skeleton: Skeleton, joint: int) -> list[int]:
    """In order of name, which both sides share."""
    return sorted(skeleton.children[joint], key=skeleton.names.__getitem__)
