"""A posture is a row of angles that an animator would name, such as `bend` or `nod`.

They are in degrees, but for `weight` (1 on the left leg, -1 on the right), `sway` (centimetres
forward) and `breath` (1 when full). An arm's angles mean the same on either side.
"""

from collections.abc import Mapping

import numpy as np
import roma
import torch
from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import find_legs
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import from_euler
from kinesica.gesture.data.skeleton import Skeleton
from kinesica.gesture.model.legs import LegSolver
from kinesica.gesture.model.speaker.skeleton import FINGERS, SIDES

# The upper arm forward, sideways and turning outward; the elbow; the palm turning up; the wrist
# toward the palm and toward the thumb.
REACHING = ("lift", "out", "turn", "bend", "supinate", "flex", "deviate")
# The thumb across the palm, toward the index and curling; each finger's curl; more curl in their
# outer joints alone; their spread.
SHAPING = ("oppose", "close", "thumb", "index", "middle", "ring", "pinky", "claw", "spread")
ARM = (*REACHING, *SHAPING, "shrug")
TRUNK = ("weight", "sway", "breath", "lean", "side", "twist", "nod", "look", "tilt")
ANGLES = (*(f"{side}.{name}" for side in SIDES for name in ARM), *TRUNK)

SHIFT = 4.8  # centimetres that the pelvis moves over the leg that bears the weight
FOREARM_SHARE = 0.5  # of the palm's turn: skin that took it all at the wrist would wring

# The rotation vector, in degrees, that one unit of an angle gives a joint. The neck and head undo
# most of what the trunk does, so that the speaker keeps facing the listener.
Gains = dict[str, dict[str, tuple[float, float, float]]]
_SPINE: Gains = {
    "weight": {
        "Hips": (0, 3.5, 4.4),
        "Spine": (0, -0.8, -3.2),
        "Spine1": (0, -0.8, -2.3),
        "Spine2": (0, -0.6, -0.9),
        "Neck": (0, -1.3, 1.4),
    },
    "breath": {"Spine1": (-0.4, 0, 0), "Spine2": (-0.7, 0, 0), "Neck": (0.8, 0, 0)},
    "lean": {
        "Hips": (0.15, 0, 0),
        "Spine": (0.3, 0, 0),
        "Spine1": (0.3, 0, 0),
        "Spine2": (0.25, 0, 0),
        "Head": (-0.7, 0, 0),
    },
    "side": {"Spine": (0, 0, -0.4), "Spine1": (0, 0, -0.6), "Neck": (0, 0, 0.6)},
    "twist": {
        "Hips": (0, 0.25, 0),
        "Spine": (0, 0.2, 0),
        "Spine1": (0, 0.25, 0),
        "Spine2": (0, 0.3, 0),
        "Neck": (0, -0.4, 0),
        "Head": (0, -0.4, 0),
    },
    "nod": {"Neck": (0.35, 0, 0), "Head": (0.65, 0, 0)},
    "look": {"Neck": (0, 0.4, 0), "Head": (0, 0.6, 0)},
    "tilt": {"Neck": (0, 0, -0.4), "Head": (0, 0, -0.6)},
}
_LEFT_HAND: Gains = {
    "shrug": {"Shoulder": (0, 0, 1)},
    "lift": {"Shoulder": (0, -0.12, 0.05)},
    "out": {"Shoulder": (0, 0, 0.1)},
    "oppose": {"HandThumb1": (1, 0, 0)},
    "close": {"HandThumb1": (0, 1, 0)},
    "thumb": {"HandThumb2": (0.34, 0.67, -0.24), "HandThumb3": (0.42, 0.84, -0.3)},
    **{
        finger.lower(): {f"Hand{finger}{n}": (0, 0, -g) for n, g in ((1, 1), (2, 1.15), (3, 0.7))}
        for finger in FINGERS
    },
    "claw": {f"Hand{f}{n}": (0, 0, -g) for f in FINGERS for n, g in ((2, 1), (3, 0.6))},
    "spread": {f"Hand{f}1": (0, g, 0) for f, g in zip(FINGERS, (-0.8, 0, 0.7, 1.5), strict=True)},
}
# The legs stand a little apart, with the toes out and the knees unlocked.
_LEFT_LEG = {"UpLeg": (-4, 7, 2), "Leg": (9, 0, 0), "Foot": (-5, 0, -2)}


def posture(angles: Mapping[str, float], side: str = "") -> np.ndarray:
    """A row that is 0 but for `angles`, of which an arm's belong to `side`."""
    row = np.zeros(len(ANGLES))
    for name, value in angles.items():
        row[ANGLES.index(f"{side}.{name}" if name in ARM else name)] = value
    return row


class Puppet:
    """Turns postures into the rotations of the speaker's `skeleton`."""

    def __init__(self, skeleton: Skeleton) -> None:
        gains = np.zeros((len(ANGLES), len(skeleton), 3))
        stance = np.zeros((len(skeleton), 3))
        for angle, joints in _SPINE.items():
            for joint, gain in joints.items():
                gains[ANGLES.index(angle), skeleton.index(joint)] = gain
        for side, sign in SIDES.items():
            mirror = np.array([1, sign, sign])
            for angle, joints in _LEFT_HAND.items():
                for joint, gain in joints.items():
                    row = ANGLES.index(f"{side}.{angle}")
                    gains[row, skeleton.index(side + joint)] = mirror * gain
            for joint, rotvec in _LEFT_LEG.items():
                stance[skeleton.index(side + joint)] = mirror * rotvec
        self.gains, self.stance = (torch.tensor(np.radians(x)).float() for x in (gains, stance))
        self.collars, *self.arms = (
            [skeleton.index(side + joint) for side in SIDES]
            for joint in ("Shoulder", "Arm", "ForeArm", "Hand")
        )

    def __call__(self, postures: Tensor) -> Tensor:
        """The rotations (frames, joints, 4) of `postures` (frames, angles)."""
        rotations = roma.rotvec_to_unitquat(self.stance + torch.tensordot(postures, self.gains, 1))
        arms = postures[:, : 2 * len(ARM)].unflatten(1, (2, -1))
        lift, out, turn, bend, supinate, flex, deviate = arms[..., : len(REACHING)].unbind(-1)
        still = torch.zeros_like(lift)

        def euler(order: str, *angles: Tensor) -> Tensor:
            return from_euler(order, torch.stack(angles, -1))

        hanging = euler("ZXY", still - 90, still, still)
        left = [
            roma.quat_product(euler("XZY", -lift, out, turn), hanging),
            euler("YXZ", -bend, -FOREARM_SHARE * supinate, still),
            euler("XZY", (FOREARM_SHARE - 1) * supinate, -flex, -deviate),
        ]
        # An arm's angles are from the chest, wherever the collarbone has gone.
        mirror = torch.tensor([[1, 1, 1, 1], [1, -1, -1, 1]])
        for joints, quaternions in zip(self.arms, left, strict=True):
            rotations[:, joints] = mirror * quaternions
        collars = roma.quat_conjugation(rotations[:, self.collars])
        rotations[:, self.arms[0]] = roma.quat_product(collars, rotations[:, self.arms[0]])
        return rotations


class Standing:
    """Turns postures into the motion of the speaker's `body`, on feet that never move."""

    def __init__(self, body: Body) -> None:
        self.body, self.puppet = body, Puppet(body.skeleton)
        legs = find_legs(body)
        self.solver = LegSolver(body, legs)
        places, orientations = (values[0] for values in body.mean_pose.pose())
        balls = torch.stack(
            [places[leg.ankle] + orientations[leg.ankle] @ leg.ball for leg in legs]
        )
        self.balls = balls - places[0]

    def __call__(self, postures: np.ndarray) -> Motion:
        """The motion of `postures` (frames, angles)."""
        body, angles = self.body, torch.from_numpy(postures).float()
        rotations, shifts = self.puppet(angles), torch.zeros(len(angles), 3)
        shifts[:, 0] = SHIFT * angles[:, ANGLES.index("weight")]
        shifts[:, 2] = angles[:, ANGLES.index("sway")]
        balls = body.scale * (self.balls - shifts[:, None])
        flat = torch.eye(3).expand(len(angles), 2, 3, 3)
        shifts[:, 1] = self.solver.reach(rotations, balls, flat) / body.scale
        translations = body.mean_pose.translations.repeat(len(angles), 1, 1)
        translations[:, 0] += shifts
        return Motion(body.skeleton, rotations, translations, FPS)
