"""What a motion file holds, as its reader and writer see it, and the limits on its size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.gesture.data.skeleton import Skeleton

MAX_HOURS = 6
MAX_POSES = 100_000_000  # frames × joints
FRAME_RATES = (1, 2000)
_BLOCK = 2048  # frames at a time, where the work on each needs much memory


@dataclass(frozen=True, eq=False)
class MotionData:
    """The fields of a `Motion`, which documents them."""

    skeleton: Skeleton
    rotations: Tensor
    translations: Tensor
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


def frame_blocks(frames: int) -> Iterator[slice]:
    """So many `frames`, in slices that are small enough to pose at once."""
    return (slice(first, first + _BLOCK) for first in range(0, frames, _BLOCK))


def check_size(frames: int, joints: int, fps: float) -> None:
    """Refuse a frame rate that no capture has, or more motion than we promise to handle."""
    slowest, fastest = FRAME_RATES
    if not slowest <= fps <= fastest:
        raise InputError(f"a frame rate of {fps:g} is outside {slowest} to {fastest} a second.")
    most = min(MAX_POSES // joints, math.ceil(MAX_HOURS * 3600 * fps))
    if frames > most:
        raise InputError(
            f"longer than the limit of {most:,} frames for {joints} joints at {fps:g} fps: "
            "cut it into takes."
        )


def check_duration(seconds: float) -> None:
    """Refuse a recording that is over the limit."""
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"over the limit of {MAX_HOURS} hours.")
