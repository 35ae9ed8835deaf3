"""The speaker's own motion, as a model keeps it: the takes, their mirror images and an idle."""

import logging
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, max_pool1d

from kinesica.gesture.data.mirror import mirrored
from kinesica.gesture.data.prosody import FEATURES, FPS
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.clearance import Clearance
from kinesica.gesture.model.context import windows
from kinesica.gesture.model.kinds import Catalogue
from kinesica.gesture.model.phrases.channels import Channels
from kinesica.gesture.model.phrases.idle import IDLE_FRAMES, idle_loop
from kinesica.gesture.model.phrases.response import Response

LEAD = 2  # frames by which the effort is foreseen, since the pace takes as long to follow it
SHORTEST_PHRASE = 2 * FPS // 3  # frames
EXAMPLE = 3 * FPS // 2  # frames about a phrase's middle that stand for it

log = logging.getLogger(__name__)


class Library(nn.Module):
    """Stretches of recorded motion laid end to end, and cut into phrases where the hands pause.

    Attributes:
        frames: The poses (frames, channels), less the beats that `response` gives for their speech.
        recorded: How many of them come before the mirror images.
        prosody: What was said with them, (frames, FEATURES).
        remaining: For each frame, how many follow it in its stretch.
        phrase: For each frame, the number of its phrase.
        weights: For each phrase, how much it is favoured. Each is 0 after training.
        response: How the speaker follows their voice.
        idle: A loop of standing at ease, (IDLE_FRAMES, channels).
    """

    frames: Tensor
    recorded: Tensor
    prosody: Tensor
    remaining: Tensor
    phrase: Tensor
    weights: Tensor
    idle: Tensor

    def __init__(self, channels: Channels, frames: int = 0, phrases: int = 0) -> None:
        super().__init__()
        self.channels = channels
        self.register_buffer("frames", torch.zeros(frames, channels.size))
        self.register_buffer("recorded", torch.tensor(frames))
        self.register_buffer("prosody", torch.zeros(frames, FEATURES))
        self.register_buffer("remaining", torch.zeros(frames, dtype=torch.long))
        self.register_buffer("phrase", torch.zeros(frames, dtype=torch.long))
        self.register_buffer("weights", torch.zeros(phrases))
        self.response = Response(3 * len(channels.body.joints))
        self.register_buffer("idle", torch.zeros(IDLE_FRAMES, channels.size))

    def fill(self, takes: Sequence[Take], mirror: bool) -> None:
        """Hold `takes` from now on, and after them their mirror images if `mirror` is set."""
        body, clear = self.channels.body, Clearance(self.channels.body)
        # With the hands outside already, a performance seldom has to move them.
        motions = [
            body.motion(clear(body.rotations(each), each.rotations), each)
            for each in (take.motion for take in takes)
        ]
        images = [image for each in motions if mirror and (image := mirrored(each, body))]
        if mirror and not images:
            log.warning("The takes are not mirrored, since the skeleton's two sides differ.")
        stretches = list(map(self.channels.encode, [*motions, *images]))
        speech = [take.prosody for take in takes] * (2 if images else 1)
        self._take_out_beats(stretches, speech, 2 if images else 1)
        speeds = list(map(self._hand_speed, stretches))
        self.frames, self.prosody = torch.cat(stretches), torch.cat(speech)
        self.remaining = torch.cat([torch.arange(len(each)).flip(0) for each in stretches])
        self.phrase = torch.cat(list(map(_phrase_starts, speeds))).cumsum(0) - 1
        self.weights = torch.zeros(int(self.phrase[-1]) + 1)
        coming = torch.cat(speeds)[torch.arange(len(self.frames)) + self.remaining.clamp(max=LEAD)]
        self.response.fit_effort(torch.cat(list(map(windows, speech))), coming)
        self.recorded = torch.tensor(sum(map(len, takes)))
        self.idle = idle_loop(self.channels, self.frames, self.prosody)

    def catalogue(self) -> Catalogue:
        """The middle of each phrase. A mirror image is of its original's family."""
        lengths = self.phrase.bincount()
        middles = lengths.cumsum(0) - 1 - lengths // 2
        rows = middles[:, None] + torch.arange(EXAMPLE).to(middles) - EXAMPLE // 2
        # An example stays in its own stretch, whose frames all have the same last one.
        lasts = torch.arange(len(self.frames)).to(middles) + self.remaining
        last = lasts[middles, None]
        rows = rows.clamp(torch.searchsorted(lasts, last), last)
        rotvecs = self.channels.rotvecs(self.frames)[:, self.channels.body.joints]
        return Catalogue(rotvecs[rows], self.phrase[middles % self.recorded])

    def _take_out_beats(self, stretches: list[Tensor], speech: list[Tensor], copies: int) -> None:
        """Fit the response's beats, and subtract them from `stretches` in place."""
        joints, contexts = self.channels.body.joints, list(map(windows, speech))
        poses = [self.channels.rotvecs(each)[:, joints].flatten(1) for each in stretches]
        self.response.fit_beats(torch.cat(contexts), poses, copies)
        for frames, context in zip(stretches, contexts, strict=True):
            self.channels.rotvecs(frames)[:, joints] -= self.beats(context)

    def beats(self, context: Tensor) -> Tensor:
        """The upper body's rotation vectors (..., joints, 3) that go with `context`."""
        return self.response.beats(context).unflatten(-1, (-1, 3))

    def _hand_speed(self, frames: Tensor) -> Tensor:
        body = self.channels.body
        rotations = body.from_rotvecs(self.channels.rotvecs(frames)[:, body.joints])
        wrists = body.positions(rotations)[:, list(body.wrists)]
        return torch.gradient(wrists, dim=0)[0].norm(dim=-1).mean(1)


def _phrase_starts(speed: Tensor) -> Tensor:
    """Which frames begin a phrase: the first, and those in which the hands are slowest nearby."""
    smooth = avg_pool1d(speed[None], 5, 1, 2, count_include_pad=False)
    slowest = (smooth == -max_pool1d(-smooth, 2 * SHORTEST_PHRASE + 1, 1, SHORTEST_PHRASE))[0]
    starts = slowest & ~slowest.roll(1)  # a dead stop is one phrase
    starts[:SHORTEST_PHRASE] = starts[-SHORTEST_PHRASE:] = False
    starts[0] = True
    return starts
