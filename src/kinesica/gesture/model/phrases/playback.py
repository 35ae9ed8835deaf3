"""From places in a library to poses: interpolation, smooth joins and planted feet."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from kinesica.gesture.model.easing import coast, fade
from kinesica.gesture.model.phrases.channels import PLACE, STEP, SWING, Channels
from kinesica.gesture.model.phrases.footing import Footing
from kinesica.gesture.model.phrases.index import ARMS, BODY, MARGIN, MOMENTUM, SETTLING, Index
from kinesica.gesture.model.phrases.search import Path


class Playback:
    """The frames of a batch of `rows` performances.

    Joins are inertialised: the new phrase plays at once, plus the gap from the old one, which
    fades. Unlike a cross-fade, that averages no two gestures and needs no frames from the future.
    """

    def __init__(self, index: Index, channels: Channels, rows: int) -> None:
        self.index, self.channels = index, channels
        self.pending = np.zeros((rows, SETTLING, channels.size), np.float32)  # gaps still fading
        # A row for joins in speech, and one for those that come to rest.
        body, lengths = channels.body, torch.tensor([[BODY], [SETTLING]]).repeat(1, channels.size)
        arms = [j for shoulder in body.anatomy.shoulders for j in body.skeleton.subtree(shoulder)]
        channels.rotvecs(lengths[0])[arms] = ARMS
        channels.feet(lengths)[:] = MOMENTUM
        faded, coasted = torch.ones(2, channels.size)
        channels.feet(faded)[:, PLACE] = 0  # `Footing` places the feet
        channels.feet(coasted)[:] = 0
        times = np.arange(SETTLING, dtype=np.float32)[:, None]
        self.joining, self.settling = faded.numpy() * fade(times / lengths.numpy()[:, None])
        self.coasting = coasted.numpy() * MOMENTUM * coast(times / MOMENTUM)
        stance = channels.feet(torch.from_numpy(index.frames[index.idle]))[:, PLACE]
        self.footing = Footing(np.tile(stance.numpy(), (rows, 1, 1)))

    def __call__(self, paths: Sequence[Path]) -> Tensor:
        """The next frames (rows, frames, channels), for what each row's `Search` chose."""
        places = np.stack([path.places for path in paths])
        paces = np.stack([path.paces for path in paths])
        played, count = self._at(places), places.shape[1]
        gaps = np.concatenate([self.pending, np.zeros_like(played)], 1)
        for row, path in enumerate(paths):
            for frame, left in path.joins:
                fading = self._join(left, places[row, frame], paces[row, frame])
                gaps[row, frame : frame + SETTLING] += fading
        self.pending = gaps[:, count:]
        frames = torch.from_numpy(played + gaps[:, :count])
        if self.channels.legs:
            feet = self.channels.feet(frames).numpy()
            paced = feet * paces[..., None, None]
            feet[..., PLACE] = self.footing(feet[..., PLACE], paced[..., STEP], paced[..., SWING])
        return frames

    def _join(self, left: float, goal: float, pace: float) -> np.ndarray:
        """What to add to the `SETTLING` frames after a jump from the place `left` to `goal`."""
        old, new, old_next, new_next = self._at(np.array([left, goal, left + pace, goal + pace]))
        rests = goal >= self.index.idle or self.index.at_ease[int(goal)]
        gap, slip = old - new, (old_next - old) - (new_next - new)
        return (self.settling if rests else self.joining) * gap + self.coasting * slip

    def _at(self, places: np.ndarray) -> np.ndarray:
        """Catmull-Rom interpolation, which unlike a linear one keeps the velocity continuous."""
        whole, idle = places.astype(int), self.index.idle
        t = (places - whole).astype(np.float32)[..., None]
        before = np.where(whole == idle, len(self.index.frames) - MARGIN - 1, whole - 1)
        a, b, c, d = (self.index.frames[rows] for rows in (before, whole, whole + 1, whole + 2))
        return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
