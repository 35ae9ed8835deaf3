"""What a training run does, epoch by epoch."""

from dataclasses import dataclass, fields
from typing import Literal

from kinesica.base.errors import InputError

Stage = Literal["bottom", "top", "rollout"]
STAGES: tuple[Stage, ...] = ("bottom", "top", "rollout")
SHORTEST = 30  # frames: a rollout must be long enough to hold a gesture
_LEAST = {"rollout_epochs": 0, "rollouts": 2, "rollout_frames": SHORTEST, "frames": SHORTEST}


@dataclass(frozen=True)
class Recipe:
    """The length of each stage and the size of its batches.

    An epoch is a fixed number of batches, so training takes as long on hours as on minutes.
    """

    bottom_epochs: int
    top_epochs: int
    rollout_epochs: int
    batches: int
    """In an epoch."""
    batch_frames: int
    """In a batch of contrastive divergence."""
    sweeps: int
    """The k of CD-k."""
    rollouts: int
    """In a batch of rollouts."""
    rollout_frames: int
    frames: int | None = None
    """Train on only the first so many frames."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            least = _LEAST.get(field.name, 1)
            if value is not field.default and (type(value) is not int or value < least):
                raise InputError(
                    f"recipe.{field.name} is a whole number from {least}, not {value!r}."
                )

    @property
    def epochs(self) -> int:
        return self.bottom_epochs + self.top_epochs + self.rollout_epochs

    def span(self, stage: Stage) -> range:
        """The epochs of `stage`."""
        lengths = [self.bottom_epochs, self.top_epochs, self.rollout_epochs]
        first = sum(lengths[: STAGES.index(stage)])
        return range(first, first + lengths[STAGES.index(stage)])

    def stage(self, epoch: int) -> Stage:
        """The stage that `epoch` is in."""
        return next((stage for stage in STAGES if epoch in self.span(stage)), STAGES[-1])
