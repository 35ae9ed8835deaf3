"""Stretches of speech of equal length, on which performances are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from kinesica.gesture.data.prosody import FPS, LOUDNESS

LEAD_IN = FPS  # frames that a generator performs unseen, so that a clip opens in mid-flow
MIN_LOUDNESS = 0.2  # a clip's mean, since a person cannot judge gestures to silence


@dataclass(frozen=True)
class Clips:
    """`prosody` (clips, lead_in + frames, FEATURES), and any `human` rotations of the frames."""

    prosody: Tensor
    lead_in: int = LEAD_IN
    human: Tensor | None = None

    def __len__(self) -> int:
        return len(self.prosody)

    def __getitem__(self, clips: slice) -> "Clips":
        human = None if self.human is None else self.human[clips]
        return Clips(self.prosody[clips], self.lead_in, human)


def spoken_places(recordings: Sequence[Tensor], frames: int) -> list[tuple[int, int]]:
    """(recording, first frame) of the spoken clips that tile the prosody of `recordings`."""
    return [
        (index, start)
        for index, prosody in enumerate(recordings)
        for start in range(0, len(prosody) - frames + 1, frames)
        if prosody[start : start + frames, LOUDNESS].mean() >= MIN_LOUDNESS
    ]


def cut(
    recordings: Sequence[Tensor], where: Sequence[tuple[int, int]], frames: int, lead_in: int
) -> Tensor:
    """The `frames` at each place, after `lead_in` earlier ones. Before a recording is silence."""
    pieces = [recordings[index][max(start - lead_in, 0) : start + frames] for index, start in where]
    return torch.stack([pad(piece, (0, 0, lead_in + frames - len(piece), 0)) for piece in pieces])


def spread_evenly(where: Sequence[tuple[int, int]], most: int) -> list[tuple[int, int]]:
    """At most `most` of the places, from first to last."""
    count = min(most, len(where))
    return [where[step * len(where) // count] for step in range(count)]
