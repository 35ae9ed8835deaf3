"""The record that every motion file becomes, and that every generator returns."""

import math
from dataclasses import dataclass, replace
from typing import Self

import roma
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.gesture.data.rotations import slerp
from kinesica.gesture.data.skeleton import Skeleton, forward_kinematics

MAX_HOURS = 6
MAX_POSES = 100_000_000  # frames × joints
FRAME_RATES = (1, 2000)
_BLOCK = 2048  # frames resampled at a time


@dataclass(frozen=True, eq=False)
class Motion:
    """A skeleton's poses over time, each joint relative to its parent, in the file's own units."""

    skeleton: Skeleton
    rotations: Tensor  # (frames, joints, 4) unit quaternions, xyzw
    translations: Tensor  # (frames, joints, 3): the joint's offset, unless it slides
    fps: float

    def __post_init__(self) -> None:
        size = (len(self.rotations), len(self.skeleton))
        if self.rotations.shape != (*size, 4) or self.translations.shape != (*size, 3):
            raise InputError(
                f"A motion needs rotations {(*size, 4)} and translations {(*size, 3)}, not "
                f"{tuple(self.rotations.shape)} and {tuple(self.translations.shape)}."
            )

    def __len__(self) -> int:
        return len(self.rotations)

    def __getitem__(self, frames: slice) -> Self:
        return replace(
            self,
            rotations=self.rotations[frames],
            translations=self.translations[frames],
            fps=self.fps / (frames.step or 1),
        )

    def __repr__(self) -> str:
        return f"Motion({len(self.skeleton)} joints, {len(self)} frames at {self.fps:g} fps)"

    @property
    def duration(self) -> float:
        """In seconds."""
        return len(self) / self.fps

    def pose(self) -> tuple[Tensor, Tensor]:
        """World positions (frames, joints, 3) and orientations (frames, joints, 3, 3)."""
        matrices = roma.unitquat_to_rotmat(self.rotations)
        return forward_kinematics(self.skeleton.parents, matrices, self.translations)

    def positions(self) -> Tensor:
        """World positions (frames, joints, 3)."""
        return self.pose()[0]

    def resample(self, fps: float) -> Self:
        """The same motion at another frame rate, with rotations interpolated on the sphere."""
        check_size(round(self.duration * fps), len(self.skeleton), fps)
        step = self.fps / fps
        if step.is_integer():
            return replace(self[:: int(step)], fps=fps)
        frames = max(1, round(self.duration * fps))
        places = (torch.arange(frames, dtype=torch.float64) * step).clamp(max=len(self) - 1)
        rotations, translations = zip(*map(self._between, places.split(_BLOCK)), strict=True)
        return replace(
            self, rotations=torch.cat(rotations), translations=torch.cat(translations), fps=fps
        )

    def save(self, path: PathLike) -> None:
        """Write a .bvh or .npz file."""
        from kinesica.gesture.data.formats import write_motion  # the formats build on this record

        write_motion(self, path)

    def _between(self, places: Tensor) -> tuple[Tensor, Tensor]:
        before, after = places.floor().long(), places.ceil().long()
        share = places.frac().to(self.rotations)[:, None, None]
        return (
            slerp(self.rotations[before], self.rotations[after], share),
            self.translations[before].lerp(self.translations[after], share),
        )


def check_size(frames: int, joints: int, fps: float) -> None:
    """Refuse a frame rate that no capture has, or more motion than we promise to handle."""
    slowest, fastest = FRAME_RATES
    if not slowest <= fps <= fastest:
        raise InputError(f"a frame rate of {fps:g} is outside {slowest} to {fastest} a second.")
    if frames > most_frames(joints, fps):
        raise InputError(
            f"longer than the limit of {most_frames(joints, fps):,} frames for {joints} joints "
            f"at {fps:g} fps: cut it into takes."
        )


def most_frames(joints: int, fps: float) -> int:
    """The longest motion that we read."""
    return min(MAX_POSES // joints, math.ceil(MAX_HOURS * 3600 * fps))
