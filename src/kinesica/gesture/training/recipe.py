"""What a training run does, epoch by epoch."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from kinesica.base.arguments import whole_number
from kinesica.base.errors import InputError
from kinesica.gesture.model.network import Architecture

Phase = Literal["bottom", "top", "rollout"]
PHASES: tuple[Phase, ...] = ("bottom", "top", "rollout")
MIN_ROLLOUT_FRAMES = 30  # one second, which is long enough to hold a gesture


@dataclass(frozen=True)
class Recipe:
    """The length of each phase of training, and the size of its batches.

    Args:
        bottom_epochs: of contrastive divergence on the poses.
        top_epochs: of contrastive divergence on their codes, given the speech.
        rollout_epochs: of matching generated motion to the speaker's; 0 is the paper's training.
            By default it is the architecture's: 12, or 6 for an HFCRBM that only proposes.
        batches: in an epoch, so that training takes as long on hours of data as on minutes.
        batch_frames: in a batch of contrastive divergence.
        sweeps: the k of CD-k.
        rollouts: in a batch of rollouts.
        rollout_frames: that the gradient flows back through.
        frames: train on only the first so many frames.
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
        for name in ("bottom_epochs", "top_epochs", "batches", "batch_frames", "sweeps"):
            whole_number(getattr(self, name), name)
        if self.rollout_epochs is not None:
            whole_number(self.rollout_epochs, "rollout_epochs", least=0)
        whole_number(self.rollouts, "rollouts", least=2)
        whole_number(self.rollout_frames, "rollout_frames", least=MIN_ROLLOUT_FRAMES)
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
