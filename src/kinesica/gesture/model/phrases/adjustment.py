"""How duels on the HFCRBM's weights reach a performance of phrases."""

import torch
from torch import Tensor

from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.easing import bell
from kinesica.gesture.model.signals import Filter

POSTURE, HASTE = 3 * FPS, FPS // 2  # frames over which each is smoothed
RECOVERY = FPS  # frames after which a step that was scaled has been made up for
STILL = 0.002  # radians a frame, added to both speeds so that their ratio is finite
MOST_GAIN = 2


class Adjustment:
    """Carries over to the phrases how a tuned proposal differs from the untuned one.

    Each joint shifts as the tuned posture has, and moves as much more or less. Adding the whole
    difference would lay a second, unrelated gesture over the speaker's.

    Args:
        rows: Performances in the batch.
        joints: In the upper body.
        like: A tensor of the wanted type and device.
    """

    def __init__(self, rows: int, joints: int, like: Tensor) -> None:
        def each(kernel: Tensor, channels: int) -> Filter:
            return Filter(
                kernel.expand(channels, -1), like.new_zeros(rows, len(kernel) - 1, channels)
            )

        self.posture = each(bell(POSTURE), 3 * joints)
        self.hastes = [each(bell(HASTE), joints) for _ in range(2)]
        self.recovery = each(torch.linspace(0, 1, RECOVERY) ** 2, 3 * joints)
        self.last: Tensor | None = None

    def __call__(self, phrases: Tensor, tuned: Tensor, untuned: Tensor) -> Tensor:
        """What to add to the next frames of `phrases`. All are (rows, frames, joints, 3)."""
        series = torch.stack([phrases, tuned, untuned])
        steps = series.diff(dim=2, prepend=series[:, :, :1] if self.last is None else self.last)
        self.last = series[:, :, -1:]
        new, old = (
            STILL + haste(each.norm(dim=-1))
            for haste, each in zip(self.hastes, steps[1:], strict=True)
        )
        gain = MOST_GAIN ** (new / old).log().tanh()
        extra = (gain[..., None] - 1) * steps[0]
        shift = self.posture((tuned - untuned).flatten(2)) + self.recovery(extra.flatten(2))
        return shift.view_as(phrases)
