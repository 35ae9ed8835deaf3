"""What a judge is shown: a body moving to some speech."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.prosody import LOUDNESS


@dataclass(frozen=True)
class Performance:
    """Clips of equal length. Positions are metres from the pelvis: x left, y up, z forward."""

    body: Body
    rotations: Tensor  # (clips, frames, joints, 4)
    prosody: Tensor  # (clips or 1, frames, FEATURES)
    human: Tensor | None = None  # the speaker's own rotations, where they were recorded

    @cached_property
    def _pose(self) -> tuple[Tensor, Tensor]:
        return self.body.pose(self.rotations)

    def at(self, *joints: int) -> Tensor:
        """The positions (clips, frames, joints, 3) of some of the body's joints."""
        return self._pose[0][:, :, list(joints)]

    @cached_property
    def wrists(self) -> Tensor:
        """(clips, frames, 2, 3), the left one first."""
        return self.at(*self.body.wrists)

    @property
    def gaze(self) -> Tensor:
        """The unit vector (clips, frames, 1, 3) along which the head faces, or 0 without one."""
        has_head = self.body.head != self.body.chest
        return has_head * self._pose[1][:, :, [self.body.head], :, 2]

    @property
    def loudness(self) -> Tensor:
        """(clips or 1, frames - 1), in step with a `rate`. Silence is 0 and usual speech is 1."""
        return self.prosody[:, 1:, LOUDNESS]
