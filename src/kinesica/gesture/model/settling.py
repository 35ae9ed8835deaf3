"""Clips that start and end in the idle pose, so that any of them can follow any other."""

from dataclasses import replace

import numpy as np
import roma
import torch
from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.branches import Branches
from kinesica.gesture.data.limbs import find_legs
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import rotvecs_between
from kinesica.gesture.model.blending import blend, body_parts
from kinesica.gesture.model.clearance import Clearance
from kinesica.gesture.model.easing import moving_mean, ramp
from kinesica.gesture.model.legs import LegSolver, about_up, headings_of

# The most that a blend may add to the speed of a wrist, in m/s, and of any joint of an arm or of
# the head, in rad/s. Each of these parts takes the shortest blend that keeps to them.
WRIST_SPEED, TURNS = 0.9, {"left_arm": 3.5, "right_arm": 3.5, "head": 0.5}
SHORTEST, LONGEST = FPS // 3, 2 * FPS  # frames of such a blend
TRUNK = 3 * FPS // 2  # frames of the blend for the rest of the body
PLANTED = 0.005  # metres within which feet count as staying where they are
TRAVEL = 2 * FPS + 1  # frames over which the speaker's place and heading are averaged
MOST_SWAY = 0.07  # metres that the pelvis may go from its idle place


def settled(motion: Motion, idle: Motion, clearance: Clearance) -> Motion:
    """`motion`, eased out of the one frame `idle` and back into it, without a step."""
    motion, frames = _planted(motion, idle, clearance.body), torch.arange(len(motion))
    rotations, translations = motion.rotations.clone(), motion.translations.clone()
    ends = frames.minimum(frames.flip(0)) <= LONGEST  # the middle stays as it is
    eased = _eased(
        replace(motion, rotations=rotations[ends], translations=translations[ends]), idle, clearance
    )
    rotations[ends], translations[ends] = eased.rotations, eased.translations
    return replace(motion, rotations=rotations, translations=translations)


def _eased(motion: Motion, idle: Motion, clearance: Clearance) -> Motion:
    body, frames = clearance.body, np.arange(len(motion))
    away = (ramp(frames, TRUNK) * ramp(frames[::-1], TRUNK))[:, None]
    weights = away.repeat(1, len(body.skeleton))
    angles = rotvecs_between(idle.rotations.expand_as(motion.rotations), motion.rotations)
    reaches = (body.track(motion) - body.track(idle))[:, list(body.wrists)].norm(dim=-1)
    wrist_seconds = dict(zip(("left_arm", "right_arm"), reaches.T / WRIST_SPEED, strict=True))
    for part, joints in body_parts(body).items():
        if part in TURNS and joints:
            seconds = angles[:, joints].norm(dim=-1).amax(1) / TURNS[part]
            needs = FPS * seconds.maximum(wrist_seconds.get(part, seconds))
            weights[:, joints] = (_leaving(needs) * _leaving(needs.flip(0)).flip(0))[:, None]
    motion = replace(
        motion, translations=idle.translations.lerp(motion.translations, away[:, None])
    )
    return blend(motion, idle.rotations, 1 - weights, clearance)


def _leaving(needs: Tensor) -> Tensor:
    """The quickest ramp from 0 to 1 that is no rush.

    `needs` is how many frames it would take, at top speed, to reach each frame from the idle pose.
    """
    lengths, first = np.arange(SHORTEST, LONGEST + 1)[:, None], needs[:LONGEST]
    rushed = (ramp(np.arange(len(first) + 1), lengths).diff() * first).amax(1) > 1
    return ramp(np.arange(len(needs)), min(lengths[~rushed.numpy(), 0], default=LONGEST))


def _planted(motion: Motion, idle: Motion, body: Body) -> Motion:
    """`motion` on the spot and the feet of `idle`. The pelvis still sways over them, and turns."""
    skeleton, pelvis, legs = body.skeleton, body.anatomy.pelvis, find_legs(body)
    supports = [leg.ankle for leg in legs] or [pelvis]
    ankles, _ = _world(motion, body, supports)
    homes, soles = (values[0] for values in _world(idle, body, supports))
    if (ankles - homes).norm(dim=-1).max() < PLANTED:
        return motion
    carriers = skeleton.lineage(pelvis)
    below = carriers + [joint for first in body.anatomy.legs for joint in skeleton.subtree(first)]
    rotations, translations = motion.rotations.clone(), idle.translations.repeat(len(motion), 1, 1)
    rotations[:, below] = idle.rotations[:, below]
    sliding = [joint for joint in carriers if skeleton.joints[joint].slides]
    if not sliding:  # only a pelvis that can travel can turn over planted feet
        return replace(motion, rotations=rotations, translations=translations)

    def parent_axes(joint: int) -> Tensor:
        return _world(idle, body, [skeleton.parents[joint]])[1][0, 0] if joint else body.axes

    hips, facings = (values[:, 0] for values in _world(motion, body, [pelvis]))
    home, facing = (values[0, 0] for values in _world(idle, body, [pelvis]))
    unturn = about_up(-moving_mean(headings_of(facings @ facing.T)[:, None], TRAVEL)[:, 0])
    rotations[:, pelvis] = roma.rotmat_to_unitquat(parent_axes(pelvis).T @ unturn @ facings)
    over_feet = hips - moving_mean(ankles.mean(1), TRAVEL)
    sway = (unturn @ over_feet[..., None])[..., 0] - (home - homes.mean(0))
    sway = MOST_SWAY * (sway / MOST_SWAY).tanh()
    if legs:
        balls = torch.stack([body.scale * leg.ball for leg in legs])
        balls = homes + (soles @ balls[..., None])[..., 0] - home
        tilts = (soles @ _world(body.mean_pose, body, supports)[1].mT).expand(len(sway), -1, -1, -1)
        sway[:, 1] += LegSolver(body, legs).reach(rotations, balls - sway[:, None], tilts)
    translations[:, sliding[-1]] += sway @ parent_axes(sliding[-1]) / body.scale
    return replace(motion, rotations=rotations, translations=translations)


def _world(motion: Motion, body: Body, joints: list[int]) -> tuple[Tensor, Tensor]:
    """The places and orientations of a few `joints`, in the body's axes and standard metres."""
    branches = Branches(body.skeleton, joints)
    places, orientations = branches.pose(motion.rotations, motion.translations)
    return body.scale * places @ body.axes.T, body.axes @ orientations
