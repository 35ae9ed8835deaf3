"""The speaker as a kind of generator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kinesica.gesture.data.body import Body, find_body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.kinds import Catalogue, Rollout, WholeBody, register_kind
from kinesica.gesture.model.speaker.listening import Voice, listen
from kinesica.gesture.model.speaker.performer import Performer
from kinesica.gesture.model.speaker.posture import Puppet, Standing
from kinesica.gesture.model.speaker.repertoire import Repertoire
from kinesica.gesture.model.speaker.skeleton import speaker_skeleton
from kinesica.gesture.model.stances import regions

HANGING, EASING = 1.1, 0.17  # an arm hangs when its elbow is this far from its mean: 1.1 ± 0.17 rad
MOST_CHANGE = 0.7  # radians by which the controls may turn a joint


@register_kind("speaker")
class Speaker(nn.Module):
    """A `MotionModel` that performs a repertoire by rules. It needs no data.

    Args:
        body: What `speaker_body` gives.
        repertoire: Tables like those of repertoire.toml, which are the default. They are saved with
            the model, so a tuned speaker keeps its gestures.
    """

    keeps_hands_clear = True
    weights: Tensor
    """The log odds added to each gesture, as (gestures, the hand that leads, one hand or both)."""

    def __init__(self, body: Body, repertoire: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.body, self.repertoire, self.standing = body, Repertoire(repertoire), Standing(body)
        self.arms = regions(body)[:2]
        self.settings = {"repertoire": self.repertoire.tables}
        self.register_buffer("weights", torch.zeros(len(self.repertoire.gestures), 2, 2))

    def start(self, rngs: Sequence[np.random.Generator]) -> Rollout:
        """Begin one performance from rest for each of `rngs`."""
        weights = self.weights.cpu().numpy().copy()
        performers = [Performer(self.repertoire, weights, rng) for rng in rngs]

        def rollout(context: Tensor) -> WholeBody:
            rows = zip(performers, context.detach().cpu().double().numpy(), strict=True)
            motion = self.standing(np.concatenate([each(listen(row)) for each, row in rows]))
            rotvecs = self.body.to_rotvecs(self.body.rotations(motion))
            shown = torch.tensor([each.shown for each in performers])
            return WholeBody(rotvecs.unflatten(0, context.shape[:2]).to(context), motion, shown)

        return rollout

    def restrain(self, rotvecs: Tensor, others: Motion) -> Tensor:
        """`rotvecs`, with what the controls did to the arms of `others` kept within reason.

        The controls are for gestures. They would swing an arm that hangs at its side backward.
        """
        body = self.body
        own = body.to_rotvecs(body.rotations(others)).unflatten(0, (-1, rotvecs.shape[1]))
        own, arms = own.to(rotvecs), self.arms.to(rotvecs)
        hanging = own[:, :, list(body.elbows)].norm(dim=-1).sub(HANGING).div(EASING).sigmoid()
        change = (1 - hanging @ arms)[..., None] * (rotvecs - own)
        return own + MOST_CHANGE * (change / MOST_CHANGE).tanh()

    def catalogue(self) -> Catalogue:
        """Each gesture in each of its variants, made from rest to one stressed syllable."""
        count, times = self.weights.numel(), np.arange(2 * FPS)
        voice = Voice(1.2 * (times == FPS), times >= 0, 0 * times)
        postures = [
            Performer(self.repertoire, weights, np.random.default_rng(0))(voice)[FPS // 2 :]
            for weights in 100 * np.eye(count).reshape(count, *self.weights.shape)
        ]
        rotvecs = self.body.to_rotvecs(self.body.rotations(self.standing(np.concatenate(postures))))
        families = torch.arange(count) // self.weights[0].numel()
        return Catalogue(rotvecs.unflatten(0, (count, -1)), families)


def speaker_body() -> Body:
    """The speaker's body, whose mean pose has the hands before the chest."""
    skeleton, repertoire = speaker_skeleton(), Repertoire()
    centre = torch.from_numpy(repertoire.both_arms(repertoire.rests["centre"])).float()
    return find_body(
        [Motion(skeleton, Puppet(skeleton)(centre[None]), skeleton.offsets[None], FPS)]
    )
