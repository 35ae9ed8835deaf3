"""The built-in kind of generator: Chiu and Marsella's hierarchical factored conditional RBM."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from torch import Tensor, nn

from kinesica.gesture.data.body import Body
from kinesica.gesture.model.kinds import register_kind
from kinesica.gesture.model.network import Architecture, TwoLayerNetwork
from kinesica.gesture.model.poses import PoseSpace
from kinesica.gesture.model.signals import Noise, SpeechActivity

__all__ = ["HFCRBM", "Architecture", "HFCRBMRollout"]


@register_kind("hfcrbm")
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


class HFCRBMRollout:
    """A batch of an HFCRBM's performances in progress. Training, duels and streams all run one."""

    def __init__(self, model: HFCRBM, rngs: Sequence[np.random.Generator]) -> None:
        self.model, resting = model, model.space.resting
        self.past = model.network.start(resting, len(rngs))
        self.noise = Noise(model.architecture.noise, rngs, resting)
        self.activity = SpeechActivity(len(rngs), resting)

    def __call__(self, context: Tensor) -> Tensor:
        """The rotation vectors (B, T, K, 3) of the next frames."""
        return self.model.space.decode(self.poses(context))

    def poses(self, context: Tensor) -> Tensor:
        """The poses (B, T, 3K) for the next frames' `context` (B, T, WIDTH, FEATURES)."""
        space, network = self.model.space, self.model.network
        noise = self.noise(context.shape[1])
        poses, self.past = network.roll(context, noise, self.past)
        if self.model.architecture.rests:
            resting = space.resting + network.drive.sway(noise)
            poses = resting.lerp(poses, self.activity(context))
        return space.confine(poses)
