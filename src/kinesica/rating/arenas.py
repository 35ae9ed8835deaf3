"""Where a simulated judge meets a generator: a candidate goes in, and a loss comes out."""

import roma
import torch
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.taste.clips import Clips
from kinesica.gesture.taste.judges import Judge
from kinesica.gesture.taste.performance import Performance
from kinesica.gesture.taste.stage import Stage
from kinesica.preference.dbgd import direction
from kinesica.preference.duel import candidate_of, trying


class ControlArena:
    """Candidates are values of the taste controls, and each clip is a trial."""

    def __init__(self, generator: Generator, judge: Judge, clips: Clips, seed: int = 0) -> None:
        self.module = generator.controls
        self.judge = judge
        self.stage = Stage(generator, clips, seed)
        self.trials = len(clips)

    def loss(self, candidate: Tensor, trial: int) -> float:
        return float(self.judge(self.stage.perform(candidate[None], trial)))


class WeightArena:
    """Candidates are weights of the factored CRBM. The one trial is all clips, run as a batch."""

    trials = 1

    def __init__(self, generator: Generator, judge: Judge, clips: Clips, seed: int = 0) -> None:
        self.module = generator.network.top
        self.generator = generator
        self.judge = judge
        self.clips = clips
        self.seed = seed

    def loss(self, candidate: Tensor, trial: int = 0) -> float:
        return float(self.judge(self.perform(candidate)).mean())

    @torch.inference_mode()
    def perform(self, candidate: Tensor) -> Performance:
        with trying(self.module, candidate):
            return Stage(self.generator, self.clips, self.seed).perform()

    def step_for(self, degrees: float) -> float:
        """The length of a random step in the weights that turns the joints by `degrees` (RMS)."""
        start = candidate_of(self.module)
        random = torch.Generator().manual_seed(self.seed)
        directions = [direction(start, random) for _ in range(3)]
        body = self.generator.body
        moving = [body.joints.index(joint) for joint in body.moving]
        unmoved = self.perform(start).rotations
        step = 1.0
        for _ in range(3):  # the response is nearly linear, so a few corrections settle it
            moved = torch.stack([self.perform(start + step * way).rotations for way in directions])
            angles = roma.unitquat_geodesic_distance(moved, unmoved)[..., moving]
            turned = float(angles.square().mean().sqrt().rad2deg())
            if not turned > 0:
                raise InputError("No change of weights moves this model: train it for longer.")
            step *= min(degrees / turned, 100)
        return step
