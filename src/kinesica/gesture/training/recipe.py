"""What a training run does, epoch by epoch."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from kinesica.base.arguments import whole_number
from kinesica.base.errors import InputError
from kinesica.gesture.model.network import Architecture

Phase = Literal["bottom", "top", "rollout"]
PHASES: tuple[Phase, ...] = ("bottom", "top", "rollout")
MIN_ROLLOUT_FRAMES = 30  # one second, which is long enough to hold a gesture
# The loss compares every pair of strokes in a batch, so its memory grows as the square of these.
MAX_ROLLOUT_FRAMES, MAX_BATCH_FRAMES = 900, 60_000


@dataclass(frozen=True)
class Recipe:
    """The length of each phase of training, and the size of its batches.

    Args:
        bottom_epochs: The epochs of contrastive divergence on the poses.
        top_epochs: Those of contrastive divergence on their codes, given the speech.
        rollout_epochs: Those in which generated motion is matched to the speaker's. The paper has
            none. By default they are the architecture's `rollout_epochs`.
        batches: The batches in an epoch, however much data there is.
        batch_frames: The frames in a batch of contrastive divergence.
        sweeps: The k of CD-k.
        rollouts: The rollouts in a batch.
        rollout_frames: The frames of a rollout that the gradient flows back through.
        frames: If given, only the first so many frames of the takes are trained on.
    """

    bottom_epochs: int = 8
    top_epochs: int = 4
    rollout_epochs: int | None = None
    batches: int = 50
    batch_frames: int = 128
    sweeps: int = 1
    rollouts: int = 26
    rollout_frames: int = 48
    frames: int | None = None

    def __post_init__(self) -> None:
        for name in ("bottom_epochs", "top_epochs", "batches", "sweeps"):
            whole_number(getattr(self, name), name)
        if self.rollout_epochs is not None:
            whole_number(self.rollout_epochs, "rollout_epochs", least=0)
        whole_number(self.rollout_frames, "rollout_frames", MIN_ROLLOUT_FRAMES, MAX_ROLLOUT_FRAMES)
        whole_number(self.rollouts, "rollouts", 2, MAX_BATCH_FRAMES // self.rollout_frames)
        whole_number(self.batch_frames, "batch_frames", most=MAX_BATCH_FRAMES)
        if self.frames is not None:
            whole_number(self.frames, "frames", least=MIN_ROLLOUT_FRAMES)

    def completed(self, architecture: Architecture) -> Self:
        """This recipe, with the default `rollout_epochs` for `architecture` if it has none."""
        if self.rollout_epochs is None:
            return replace(self, rollout_epochs=architecture.rollout_epochs)
        return self

    @property
    def epochs(self) -> int:
        return self.span(PHASES[-1]).stop

    def span(self, phase: Phase) -> range:
        """The epochs of `phase`."""
        if self.rollout_epochs is None:
            raise InputError(
                "This recipe leaves rollout_epochs to the model: state it, or ask the "
                "CropData's `recipe`."
            )
        lengths = [self.bottom_epochs, self.top_epochs, self.rollout_epochs]
        first = sum(lengths[: PHASES.index(phase)])
        return range(first, first + lengths[PHASES.index(phase)])

    def phase(self, epoch: int) -> Phase:
        """The phase that `epoch` is in."""
        return next((phase for phase in PHASES if epoch in self.span(phase)), PHASES[-1])
