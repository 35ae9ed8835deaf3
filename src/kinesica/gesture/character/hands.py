"""Keeping a character's hands outside its own body, with the least change to its arms."""

import math
from dataclasses import replace

import roma
import torch
from torch import Tensor

from kinesica.gesture.character.bones import ARM
from kinesica.gesture.character.build import measure_build, measure_thighs
from kinesica.gesture.character.humanoid import anatomy_of
from kinesica.gesture.character.joints import Joints
from kinesica.gesture.character.rig import X
from kinesica.gesture.character.skin import Surface
from kinesica.gesture.character.source import zero_pose
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.rotations import slerp
from kinesica.gesture.model.clearance import Clearance

LEEWAY = math.radians(7)  # by which an arm may be turned only to give a hand room
ROOMY_ROUNDS = 2  # which make most of the room
# How readily the shoulder, the elbow and the wrist turn. The elbow would bend the forearm far out
# of line for a small gain, and the wrist gives way only once the leeway is used up.
WEIGHTS = (1, 0.2, 40)
TOUCHING = (-0.04, 0.01, 0.01, 0.01, 0.003)  # the least room, as `Build.room`


class Hands:
    """A hand gets room if its arm need not turn by over `LEEWAY`. Beyond that, it may just touch.

    Args:
        joints: The character's.
        surface: Its mesh, if that can be read.
    """

    def __init__(self, joints: Joints, surface: Surface | None) -> None:
        rig = joints.rig
        anatomy = anatomy_of({bone: rig.rows[bone] for bone in rig.humanoid})
        self.arms = rig.pair(ARM[0]) + rig.pair(ARM[1])
        self.body = Body(zero_pose(rig.figure), anatomy, self.arms + rig.pair(ARM[2]))
        build = measure_build(joints, self.body, surface)
        self.hips = rig.pair("UpperLeg") if rig.has_legs else []
        self.hip_places = self.body.scale * rig.offsets[self.hips, None]
        self.thighs = measure_thighs(joints, self.body, surface) if rig.has_legs else None
        self.roomy = Clearance(self.body, build, WEIGHTS[:2])
        self.tight = Clearance(self.body, replace(build, room=TOUCHING), WEIGHTS)

    def clear(self, rotations: Tensor) -> None:
        """Turn the arms in the figure's `rotations` (frames, bones, 4), in place."""
        upper, before = self.body.joints, rotations[:, self.arms]
        hands, balls = self.roomy.hands(rotations, rotations), self._balls(rotations)
        rotations[:, upper] = self.roomy.push(rotations[:, upper], hands, balls, ROOMY_ROUNDS)
        if not (frames := (rotations[:, self.arms] != before).flatten(1).any(1)).any():
            return
        moved, before = rotations[frames], before[frames]
        after = moved[:, self.arms]
        cosines = (_directions(before) * _directions(after)).sum(-1).unflatten(1, (2, 2))
        shares = LEEWAY / cosines.amin(1).clamp(-1, 1).acos().clamp(min=LEEWAY)
        moved[:, self.arms] = slerp(before, after, shares.repeat(1, 2)[..., None])
        balls = None if balls is None else balls[frames]
        moved[:, upper] = self.tight.push(moved[:, upper], hands[frames], balls)
        rotations[frames] = moved

    def _balls(self, rotations: Tensor) -> Tensor | None:
        """The balls (frames, n, 4) that fill the thighs, as the pelvis sees them."""
        if self.thighs is None:
            return None
        centres, radii = self.thighs.split(3, -1)
        centres = self.hip_places + centres @ roma.unitquat_to_rotmat(rotations[:, self.hips]).mT
        return torch.cat([centres, radii.expand(len(centres), -1, -1, -1)], -1).flatten(1, 2)


def _directions(arms: Tensor) -> Tensor:
    """The lines (frames, 4, 3) of both upper arms and both forearms, seen from the shoulders."""
    upper, lower = roma.unitquat_to_rotmat(arms).chunk(2, dim=1)
    return torch.cat([upper, upper @ lower], 1) @ X
