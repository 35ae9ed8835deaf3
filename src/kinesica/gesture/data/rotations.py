"""What we need of rotations beyond roma. Quaternions are unit length and ordered xyzw."""

import math

import numpy as np
import roma
import torch
from torch import Tensor


def from_euler(order: str, degrees: Tensor) -> Tensor:
    """Quaternions (..., 4) of intrinsic rotations by `degrees` (..., 3) about `order`, like "ZXY".

    The product of the three single-axis quaternions, multiplied out: large files hold millions.
    """
    i, j, k = ("XYZ".index(axis) for axis in order)
    parity = 1 if (j - i) % 3 == 1 else -1
    half = (degrees * (math.pi / 360)).movedim(-1, 0).contiguous()
    (c1, c2, c3), (s1, s2, s3) = half.cos(), half.sin()
    cc, sc, cs, ss = c1 * c2, s1 * c2, c1 * s2, parity * s1 * s2
    parts = {
        i: sc * c3 + parity * cs * s3,
        j: cs * c3 - parity * sc * s3,
        k: cc * s3 + ss * c3,
        3: cc * c3 - ss * s3,
    }
    return torch.stack([parts[index] for index in range(4)], dim=-1)


def euler_curves(order: str, rotations: Tensor) -> np.ndarray:
    """Euler angles (frames, ..., 3), in degrees, of `rotations`, with no needless jumps.

    (a, b, c) and (a + 180, 180 - b, c + 180) are one rotation. Each frame takes whichever is nearer
    to the frame before, so that a program which interpolates the curves shows no flips.
    """
    angles = np.degrees(roma.unitquat_to_euler(order, rotations.double()).numpy())
    twins = angles * [1, -1, 1] + 180
    stay, switch = (
        np.abs((choice[1:] - angles[:-1] + 180) % 360 - 180).sum(axis=-1)
        for choice in (angles, twins)
    )
    switched = np.insert(switch < stay, 0, False, axis=0).cumsum(axis=0) % 2 == 1
    return np.unwrap(np.where(switched[..., None], twins, angles), period=360, axis=0)


def mean_rotation(rotations: Tensor) -> Tensor:
    """The chordal mean (joints, 4) of `rotations` (frames, joints, 4), whatever their signs."""
    scatter = torch.einsum("fja,fjb->jab", rotations.double(), rotations.double())
    mean = torch.linalg.eigh(scatter).eigenvectors[..., -1].to(rotations.dtype)
    return torch.where(mean[:, 3:] < 0, -mean, mean)


def rotvecs_between(start: Tensor, end: Tensor) -> Tensor:
    """The shortest rotation vectors v (..., 3) for which `end` = `start` exp(v)."""
    return roma.unitquat_to_rotvec(roma.quat_product(roma.quat_conjugation(start), end))


def turned(start: Tensor, rotvecs: Tensor) -> Tensor:
    """The rotations (..., 4) `start` exp(v), for `rotvecs` v: the inverse of `rotvecs_between`."""
    return roma.quat_product(start, roma.rotvec_to_unitquat(rotvecs))


def sandwich(before: Tensor, after: Tensor) -> Tensor:
    """The matrices (joints, 4, 4) that take a quaternion q to `before` q `after`, for `mapped`."""
    basis = torch.eye(4, dtype=before.dtype)[:, None].expand(-1, len(before), -1)
    ends = before.expand_as(basis), after.expand_as(basis)
    return roma.quat_product(roma.quat_product(ends[0], basis), ends[1]).permute(1, 2, 0)


def mapped(matrices: Tensor, vectors: Tensor) -> Tensor:
    """`vectors` (frames, joints, n), each multiplied by its joint's matrix (joints, n, n)."""
    return torch.einsum("jab,fjb->fja", matrices.to(vectors), vectors)


def slerp(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
    """The rotations (..., 4) a `share` (..., 1) of the shortest way from `start` to `end`."""
    return turned(start, share * rotvecs_between(start, end))


def swing(start: Tensor, end: Tensor) -> Tensor:
    """The least rotations (..., 3, 3) that turn the unit vectors `start` (..., 3) onto `end`."""
    halfway = [torch.linalg.cross(start, end), 1 + torch.linalg.vecdot(start, end)[..., None]]
    return roma.unitquat_to_rotmat(torch.nn.functional.normalize(torch.cat(halfway, -1), dim=-1))
