"""Changes of stance, such as higher hands or a forward lean, worked out for any body."""

import torch
from torch import Tensor

from kinesica.gesture.data.body import Body

ARMS, TORSO, HEAD = (1.0, 1.0, 0.0, 0.0), (0.0, 0.0, 1.0, 0.0), (0.0, 0.0, 0.0, 1.0)
STILL = (0.0, 0.0, 0.0)

# Which regions turn, and how far each landmark should go: metres to the left, up and forward.
STANCES: dict[str, tuple[tuple[float, ...], dict[str, tuple[float, float, float]]]] = {
    "hand_height": (ARMS, {"left_wrist": (0, 0.14, 0), "right_wrist": (0, 0.14, 0)}),
    "hand_width": (ARMS, {"left_wrist": (0.09, 0, 0), "right_wrist": (-0.09, 0, 0)}),
    "hand_reach": (ARMS, {"left_wrist": (0, 0, 0.1), "right_wrist": (0, 0, 0.1)}),
    "left_higher": (ARMS, {"left_wrist": (0, 0.08, 0), "right_wrist": (0, -0.08, 0)}),
    "elbows_out": (
        ARMS,
        {
            "left_elbow": (0.07, 0, 0),
            "right_elbow": (-0.07, 0, 0),
            "left_wrist": STILL,
            "right_wrist": STILL,
        },
    ),
    "lean_forward": (TORSO, {"neck": (0, 0, 0.07)}),
    "lean_left": (TORSO, {"neck": (0.05, 0, 0)}),
    "chin_up": (HEAD, {"gaze": (0, 0.06, 0)}),
}
GAZE = 0.3  # metres from the head to the point that stands for where it faces
DAMPING = 0.04  # metres per radian: a landmark that is harder to move than this is left short


def regions(body: Body) -> Tensor:
    """Which joints make the left arm, the right arm, the torso and the head, as (4, joints)."""

    def carrying(end: int) -> Tensor:
        chain = set(body.skeleton.lineage(body.joints[end])) & set(body.moving)
        return torch.tensor([joint in chain for joint in body.joints])

    left, right = map(carrying, body.wrists)
    torso = left & right
    return torch.stack([left & ~torso, right & ~torso, torso, carrying(body.head) & ~torso]).float()


def stance_directions(body: Body) -> Tensor:
    """The least rotation vectors (stances, joints, 3) that make each of `STANCES`.

    Damped least squares: Δ = WJ'(JWJ' + λ²)⁻¹ d, with J the landmarks' Jacobian and W how easily
    each joint turns.
    """
    step = 1e-2  # radians, for central differences
    probes = step * torch.eye(3 * len(body.joints)).unflatten(1, (-1, 3))
    ahead, behind = _landmarks(body, probes), _landmarks(body, -probes)
    parts = regions(body)
    collarbones = [body.parents[shoulder] for shoulder in body.shoulders]
    parts[:2, collarbones] *= 0.1  # or the figure would move its hands by shrugging
    directions = []
    for free, goals in STANCES.values():
        jacobian = torch.cat([ahead[name] - behind[name] for name in goals], 1).T / (2 * step)
        ease = (torch.tensor(free) @ parts).repeat_interleave(3)
        gram = jacobian * ease @ jacobian.T + DAMPING**2 * torch.eye(len(jacobian))
        shift = torch.tensor(list(goals.values())).flatten()
        directions.append(ease * (jacobian.T @ torch.linalg.solve(gram, shift)))
    return torch.stack(directions).unflatten(1, (-1, 3))


def _landmarks(body: Body, rotvecs: Tensor) -> dict[str, Tensor]:
    positions, orientations = body.pose(body.from_rotvecs(rotvecs))
    return {
        "left_wrist": positions[:, body.wrists[0]],
        "right_wrist": positions[:, body.wrists[1]],
        "left_elbow": positions[:, body.elbows[0]],
        "right_elbow": positions[:, body.elbows[1]],
        "neck": positions[:, list(body.shoulders)].mean(1),
        "gaze": GAZE * orientations[:, body.head, :, 2],
    }
