"""A library, arranged for the search. All of a model's performances share one."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.phrases.idle import at_ease
from kinesica.gesture.model.phrases.keys import AHEAD, Keys
from kinesica.gesture.model.phrases.library import Library

SHORTEST_RUN = FPS  # frames that are played before another join is considered
MARGIN = 6  # frames at the end of a stretch that are left for the interpolation
SHORTEST_REST = 3 * FPS  # frames that the speaker must have stayed at ease, to be replayed
# The frames over which a join fades: its gap in the arms, in the rest of the body, on the way to
# the idle, and its difference in velocity.
ARMS, BODY, SETTLING, MOMENTUM = 18, FPS, 3 * FPS // 2, 10


class Index:
    """The frames of `library` and then of its idle loop. A place is a fractional row of them.

    Attributes:
        idle: The idle loop's first row, which is also the count of the library's frames.
        recorded: The first row of the mirror images.
        phrase: For each row, its phrase, or -1 in the idle loop.
        ahead: For each frame, the phrase that it leads into.
        coming: The phrases (5, frames) at five moments of what a jump to each frame must play.
        arms: The places of the wrists and the elbows in each row, (rows, 12).
        dead_ends: The frames that are too near an end of their stretch to jump to.
        at_ease: Whether the speaker is resting in each frame.
        rests: The frames from which they stay so for `SHORTEST_REST`.
    """

    def __init__(self, library: Library) -> None:
        recorded, loop, prosody = library.frames.cpu(), library.idle.cpu(), library.prosody.cpu()
        self.idle, self.frames = len(recorded), torch.cat([recorded, loop, loop[:MARGIN]]).numpy()
        self.recorded = int(library.recorded)
        body = library.channels.body
        upper = library.channels.rotvecs(torch.from_numpy(self.frames))[:, body.joints]
        positions, turns = body.pose(body.from_rotvecs(upper))
        self.arms = positions[:, [*body.wrists, *body.elbows]].flatten(1).numpy()
        self.keys = keys = Keys(library, positions[: self.idle], turns[: self.idle])
        self.remaining = remaining = library.remaining.cpu().numpy()
        idling = np.full(len(self.frames) - self.idle, -1)
        self.phrase = np.append(library.phrase.cpu().numpy(), idling)
        self.ahead = self.phrase[np.arange(self.idle) + remaining.clip(max=AHEAD)]
        soon = np.linspace(0, SHORTEST_RUN + AHEAD, 5).astype(int)[:, None]
        self.coming = self.phrase[np.arange(self.idle) + remaining.clip(max=soon)]
        firsts = np.roll(remaining, 1) == 0
        self.dead_ends = np.flatnonzero(
            firsts | (remaining < min(2 * SHORTEST_RUN, remaining.max() // 2))
        )
        self.at_ease = at_ease(library.channels, recorded, prosody, positions, turns).numpy()
        self.at_ease &= ~firsts & (remaining > MARGIN)
        stays = sliding_window_view(np.pad(self.at_ease, (0, SHORTEST_REST - 1)), SHORTEST_REST)
        self.rests = np.flatnonzero(stays.all(1))
        self._table = np.hstack([keys.join, keys.wanted])
        self._norms = np.square(self._table).sum(1)
        self._opening_norms = np.square(self._table[:, keys.openers]).sum(1)
        self._calmest = int((upper[: self.idle] - upper[self.idle]).square().sum((1, 2)).argmin())

    def nearest(self, place: float) -> int:
        """The recorded frame that is most like `place`."""
        return round(place) if place < self.idle else self._calmest

    def distances(self, frame: int, wanted: np.ndarray, opening: bool) -> np.ndarray:
        """Each frame's squared distance, less a constant, from `frame`'s pose and `wanted` keys.

        An `opening` from rest ignores the arms. Few phrases begin near the resting pose, and
        every line would start with one of them.
        """
        query = 2 * np.concatenate([self.keys.join[frame], wanted])
        if opening:
            return self._opening_norms - self._table @ (query * self.keys.openers)
        return self._norms - self._table @ query
