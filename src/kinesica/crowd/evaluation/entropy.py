"""The entropy of a forecaster's errors one step ahead."""

from dataclasses import dataclass

import numpy as np

from kinesica.base.arguments import flag, whole_number
from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.spans import ALWAYS, FEWEST_MOVES, require_moves, sequences_of, within
from kinesica.crowd.evaluation.report import Evaluation, Report, announce_sample
from kinesica.crowd.metrics.entropy import entropy, one_step_errors, reads_whole_tracks
from kinesica.crowd.metrics.prefixes import track_lengths
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import Forecaster
from kinesica.crowd.simulation.simulators import ModelSimulator


@dataclass(frozen=True)
class Entropy(Evaluation):
    """Reports the `entropy`. If the test data has sequences, that is the mean of each one's own.

    Args:
        goals: Whether the forecaster is told where and when each track ends.
        absolute_clock: Whether it gets the scene's own times. Otherwise now is 0.
        repeats: How many times each step is read out, from new samples. Without a read-out the
            prediction is exact, and the same for any number.
        split: The part of the data to score: "test" or "validation".
        most_cases: Of more steps than this, about this many are scored, at evenly spread moments.
    """

    goals: bool = False
    absolute_clock: bool = False
    repeats: int = 5
    split: str = "test"
    most_cases: int = 200_000

    def __post_init__(self) -> None:
        super().__post_init__()
        flag(self.goals, "goals")
        flag(self.absolute_clock, "absolute_clock")
        whole_number(self.repeats, "repeats")
        whole_number(self.most_cases, "most_cases", least=100)

    def simulator(self, model: Forecaster, readout: Readout | None, seed: int) -> ModelSimulator:
        """`model`, told what this evaluation reveals."""
        return ModelSimulator(
            model, readout, goals=self.goals, absolute_clock=self.absolute_clock, seed=seed
        )

    def check(self, model: Forecaster, dataset: Dataset, readout: Readout | None = None) -> None:
        super().check(model, dataset, readout)
        if reads_whole_tracks(self.simulator(model, readout, seed=0)):
            for scene in self.scenes(dataset):
                track_lengths(scene)
        require_moves(self.scenes(dataset), sequences_of(dataset, self.split) or ALWAYS)

    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report:
        sequences = sequences_of(dataset, self.split)
        simulator, spans = self.simulator(model, readout, seed), sequences or ALWAYS
        scenes = self.scenes(dataset)
        rows = sum(within(scene.time, spans).any(axis=0).sum() for scene in scenes)
        if sampled := rows > self.most_cases and not reads_whole_tracks(simulator):
            announce_sample("The entropy is", self.most_cases, rows)
        errors, now = one_step_errors(
            simulator, scenes, spans, self.repeats, self.most_cases / rows
        )
        inside = within(now, spans)
        if sampled and inside.sum(axis=1).min() < FEWEST_MOVES:
            raise ArgumentError("most_cases", "leaves too few steps for an entropy: raise it.")
        each = [entropy(errors[:, own].flatten(0, 1)).item() for own in inside]
        named = {f"entropy/sequence_{index + 1}": each[index] for index in range(len(sequences))}
        return Report({"entropy": float(np.mean(each))} | named)
