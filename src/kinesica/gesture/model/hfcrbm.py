"""The built-in kind of generator: Chiu and Marsella's hierarchical factored conditional RBM."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.prosody import FEATURES, FPS
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.context import WIDTH
from kinesica.gesture.model.kinds import register_kind
from kinesica.gesture.model.network import Architecture, TwoLayerNetwork
from kinesica.gesture.model.poses import PoseSpace
from kinesica.gesture.model.signals import Noise, SpeechActivity

__all__ = ["HFCRBM", "Architecture", "HFCRBMRollout"]

SETTLING = 20 * FPS  # frames: the swing away from the speaker's resting pose can last over 4 s


@register_kind(Architecture.kind)
class HFCRBM(nn.Module):
    """A `MotionModel` that rolls the two-layer `network` out in the standardised poses of `space`.

    Args:
        body: The upper body to move.
        **architecture: The arguments of `Architecture`.
    """

    def __init__(self, body: Body, **architecture: Any) -> None:
        super().__init__()
        self.body = body
        self.architecture = Architecture(**architecture)
        self.settings = asdict(self.architecture)
        self.space = PoseSpace(body)
        self.network = TwoLayerNetwork(self.architecture, self.space.channels)

    def start(self, rngs: Sequence[np.random.Generator]) -> "HFCRBMRollout":
        """Begin one performance from the resting pose for each of `rngs`."""
        return HFCRBMRollout(self, rngs)

    def collect(self, takes: Sequence[Take], whole_body: bool = True) -> None:
        """Called with the `takes` before training. An HFCRBM that performs alone keeps none."""

    def prepare_tuning(self) -> None:
        """Called before duels change the top layer's weights."""

    @torch.no_grad()
    def settle_start(self) -> None:
        """Start from now on in the pose that the trained network reaches in a long silence.

        From any other pose, every performance would open with the same swing, whatever the speech.
        A body that `rests` is eased out of its resting pose instead, and keeps it.
        """
        if not self.architecture.rests:
            pose = self.space.resting
            silence = pose.new_zeros(1, SETTLING, WIDTH, FEATURES)
            no_noise = pose.new_zeros(1, SETTLING, self.architecture.noise)
            poses, _ = self.network.roll(silence, no_noise, self.network.still(pose, 1))
            pose.copy_(poses[0, -1])


class HFCRBMRollout:
    """A batch of an HFCRBM's performances in progress. Training, duels and streams all run one.

    Args:
        model: The HFCRBM.
        rngs: One for each performance.
        network: To roll out instead of the model's own.
    """

    def __init__(
        self,
        model: HFCRBM,
        rngs: Sequence[np.random.Generator],
        network: TwoLayerNetwork | None = None,
    ) -> None:
        self.model, self.network, resting = model, network or model.network, model.space.resting
        self.past = self.network.still(resting, len(rngs))
        self.noise = Noise(model.architecture.noise, rngs, resting)
        self.activity = SpeechActivity(len(rngs), resting)

    def __call__(self, context: Tensor) -> Tensor:
        """The rotation vectors (B, T, K, 3) of the next frames."""
        return self.model.space.decode(self.poses(context))

    def poses(self, context: Tensor) -> Tensor:
        """The poses (B, T, 3K) for the next frames' `context` (B, T, WIDTH, FEATURES)."""
        space, network = self.model.space, self.network
        noise = self.noise(context.shape[1])
        poses, self.past = network.roll(context, noise, self.past)
        if self.model.architecture.rests:
            resting = space.resting + network.drive.sway(noise)
            poses = resting.lerp(poses, self.activity(context))
        return space.confine(poses)
