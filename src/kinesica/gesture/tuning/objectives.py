"""A simulated judge's loss on some clips, as a function of part of a generator's parameters."""

import copy

import roma
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from kinesica.base.errors import InputError
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import HFCRBM
from kinesica.gesture.tuning.clips import Clips
from kinesica.gesture.tuning.judges import Judge
from kinesica.gesture.tuning.rollouts import ClipRollouts, taste_of

PROBES = 3  # random directions over which the effect of a step is averaged
CORRECTIONS = 3  # of a step's length. The response is nearly linear, so a few settle it


class ControlObjective:
    """Candidates are the parameters of `taste_of`, and each clip is a trial."""

    def __init__(self, generator: Generator, judge: Judge, clips: Clips, seed: int = 0) -> None:
        self.module = taste_of(generator)
        self.judge = judge
        self.rollouts = ClipRollouts(generator, clips, seed)
        self.trials = len(clips)

    def loss(self, candidate: Tensor, trial: int, take: int) -> float:
        """The judge's loss on one clip."""
        return float(self.judge(self.rollouts.perform(candidate, trial, take)))


class WeightObjective:
    """Candidates are `tuned_weights`. The one trial is all clips, run as a batch."""

    trials = 1

    def __init__(
        self, generator: Generator, judge: Judge, clips: Clips, seed: int = 0, weights: str = "all"
    ) -> None:
        self.module = tuned_weights(generator, weights)
        generator.model.prepare_tuning()
        self.judge = judge
        self.clips = clips
        self.seed = seed
        self._generator = copy.deepcopy(generator)  # on which candidates are tried
        self._tried = tuned_weights(self._generator, weights)

    def loss(self, candidate: Tensor, trial: int = 0, take: int = 0) -> float:
        """The judge's mean loss over the clips."""
        return float(self.judge(self.perform(candidate)).mean())

    def perform(self, candidate: Tensor) -> Performance:
        """The clips, performed with the weights `candidate`."""
        vector_to_parameters(candidate, self._tried.parameters())
        with torch.inference_mode():
            return ClipRollouts(self._generator, self.clips, self.seed).perform()

    def step_for(self, degrees: float) -> float:
        """The length of a random step in the weights that moves the joints by `degrees` (RMS).

        It is never longer than the weights themselves, which it would replace by noise.
        """
        start = parameters_to_vector(self.module.parameters()).detach()
        rng = torch.Generator().manual_seed(self.seed)
        draws = [torch.randn(start.shape, generator=rng).to(start) for _ in range(PROBES)]
        body = self._generator.body
        moving = [body.joints.index(joint) for joint in body.moving]
        unmoved = self.perform(start).rotations
        step = 1.0
        for _ in range(CORRECTIONS):
            moved = [self.perform(start + step * (draw / draw.norm())).rotations for draw in draws]
            angles = roma.unitquat_geodesic_distance(torch.stack(moved), unmoved)[..., moving]
            reached = float(angles.square().mean().sqrt().rad2deg())
            if not reached > 0:
                raise InputError("No change of weights moves this model: train it for longer.")
            step = min(step * (degrees / reached), float(start.norm()))
        return step


def tuned_weights(generator: Generator, weights: str) -> nn.Module:
    """The factored CRBM, or if `weights` is "context" only its matrix R that reads the speech."""
    if not isinstance(generator.model, HFCRBM):
        raise InputError("Only an HFCRBM has a top layer to tune: tune the taste controls instead.")
    top = generator.model.network.top
    return top if weights == "all" else nn.ParameterList([top.context_features])
