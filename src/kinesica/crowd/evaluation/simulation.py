"""Evaluations that treat a model, or any other simulator, as something that steps a crowd."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from kinesica.base.arguments import flag, one_of, real_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.progress import track
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.windows import Windows
from kinesica.crowd.evaluation.entropy import Entropy
from kinesica.crowd.evaluation.report import Evaluation, Report, refuse_readout
from kinesica.crowd.metrics.entropy import entropy
from kinesica.crowd.metrics.full_entropy import full_entropy
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import CheckedForecaster, Forecaster
from kinesica.crowd.simulation.similarity import METRICS, PROGRESSIVE, differences
from kinesica.crowd.simulation.simulators import ModelSimulator, Simulator, SocialForceSimulator
from kinesica.crowd.simulation.social_force import SocialForce
from kinesica.crowd.simulation.timeline import Timeline, timelines
from kinesica.crowd.simulation.tuning import Search, check_ranges, tune

NOISE_STRIDES = 0.05  # the default observation noise, in mean steps


@dataclass(frozen=True)
class SimulatorEvaluation(Evaluation):
    """What the evaluations of a simulator share.

    Args:
        goals: Whether to reveal where and when each track ends. None leaves it to the subclass
            for a forecaster, and shows them to a `simulator`.
        absolute_clock: Whether a forecaster gets the scene's own times. Otherwise now is 0.
        split: The part of the data to score: "test" or "validation".
        simulator: A `Simulator` to judge in place of the forecaster.
    """

    goals: bool | None = None
    absolute_clock: bool = False
    split: str = "test"
    simulator: Simulator | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        flag(self.absolute_clock, "absolute_clock")
        if self.goals is not None:
            flag(self.goals, "goals")
        if not (self.simulator is None or callable(self.simulator)):
            raise ArgumentError("simulator", f"must be a function, not {self.simulator!r}.")

    def check(self, model: Forecaster, dataset: Dataset, readout: Readout | None = None) -> None:
        super().check(model, dataset, readout)
        self._subject(model, readout, seed=0)
        timelines(dataset, self.split)

    def _reveals_goals(self, model: Forecaster) -> bool:
        return self.simulator is not None if self.goals is None else self.goals

    def _subject(self, model: Forecaster, readout: Readout | None, seed: int) -> Simulator:
        goals = self._reveals_goals(model)
        if self.simulator is None:
            return ModelSimulator(
                model, readout, goals=goals, absolute_clock=self.absolute_clock, seed=seed
            )
        refuse_readout(readout, "A simulator of your own")
        return self.simulator if goals else partial(_without_goals, self.simulator)


@dataclass(frozen=True)
class FullEntropy(SimulatorEvaluation):
    """Guy et al.'s entropy for noisy sightings. A forecaster is told goals only on request.

    Args:
        noise: A sighting's standard deviation, in the data's unit. By default 5% of a mean step.
        velocity: Whether the state is position and velocity, or else position with its past.
    """

    noise: float | None = None
    velocity: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        flag(self.velocity, "velocity")
        if self.noise is not None:
            real_number(self.noise, "noise", above=0)

    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report:
        simulator, parts = self._subject(model, readout, seed), timelines(dataset, self.split)
        noise = self.noise or NOISE_STRIDES * float(np.mean([part.stride for part in parts]))
        estimates = [
            full_entropy(simulator, part, noise, velocity=self.velocity, seed=seed)
            for part in track(parts, "Smoothing")
        ]
        scores = [estimate.entropy for estimate in estimates]
        each = {f"full_entropy/sequence_{n}": score for n, score in enumerate(scores, start=1)}
        return Report(
            {
                "full_entropy": float(np.mean(scores)),
                "entropy": _exact_entropy(simulator, parts),
                "em/noise": noise,
                "em/rounds": float(np.mean([estimate.rounds for estimate in estimates])),
                "em/converged": float(np.mean([estimate.converged for estimate in estimates])),
                **(each if len(each) > 1 else {}),
            }
        )


class Similarity(SimulatorEvaluation):
    """Wolinski et al.'s metrics, beside those of social force when it is told the same.

    Crowd simulators are usually run with goals, so by default a forecaster that takes them is too.
    """

    def _reveals_goals(self, model: Forecaster) -> bool:
        usual = self.goals is None and "goals" in CheckedForecaster(model).options
        return usual or super()._reveals_goals(model)

    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report:
        simulators = {"similarity/": self._subject(model, readout, seed)}
        if dataset.unit == "m":
            simulators["social_force/"] = SocialForceSimulator(goals=self._reveals_goals(model))
        parts = timelines(dataset, self.split)
        metrics: dict[str, float] = {}
        for prefix, simulator in simulators.items():
            rows = [differences(simulator, part, METRICS) for part in track(parts, "Simulating")]
            metrics |= pd.DataFrame(rows).mean().add_prefix(prefix).to_dict()
        return Report(metrics)


@dataclass(frozen=True)
class AutomaticTuning(Evaluation):
    """Tunes free parameters by a cheap metric on validation data, and gives the test entropy.

    Args:
        search: The method of search.
        ranges: For each subject, its free parameters with their least and greatest values.
        subject: "potential", for the read-out's, or "social_force". By default the first, if
            there is a read-out.
        metric: What to minimise: one of `Similarity`'s.
        goals: As for `Entropy`.
        absolute_clock: As for `Entropy`.
        repeats: As for `Entropy`.
    """

    search: Search = field(kw_only=True)
    ranges: Mapping[str, Mapping[str, Sequence[float]]] = field(kw_only=True)
    subject: str | None = None
    metric: str = PROGRESSIVE
    goals: bool = Entropy.goals
    absolute_clock: bool = Entropy.absolute_clock
    repeats: int = Entropy.repeats

    def __post_init__(self) -> None:
        for subject in (*self.ranges, *([] if self.subject is None else [self.subject])):
            one_of(subject, "subject", ("potential", "social_force"))
        one_of(self.metric, "metric", METRICS)
        self._entropy()

    def check(self, model: Forecaster, dataset: Dataset, readout: Readout | None = None) -> None:
        super().check(model, dataset, readout)
        if not dataset.validation:
            raise InputError("The data set has no validation scenes to tune on.")
        timelines(dataset, "validation")
        check_ranges(*self._start(readout))
        if readout is not None:
            self._entropy().check(model, dataset, readout)
            return
        if dataset.unit != "m" or self.absolute_clock:
            raise InputError(
                "Social force is tuned in m and has no clock: for px or absolute_clock, choose an "
                "interaction with a potential to tune."
            )
        timelines(dataset, "test")

    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report:
        judge, parts = self._entropy(), timelines(dataset, "validation")

        def simulator(settings: Readout | SocialForce) -> Simulator:
            if isinstance(settings, Readout):
                return judge.simulator(model, settings, seed)
            return SocialForceSimulator(settings, self.goals)

        def loss(settings: Readout | SocialForce) -> float:
            rows = [differences(simulator(settings), part, [self.metric]) for part in parts]
            if np.isnan(mean := pd.DataFrame(rows)[self.metric].mean()):
                raise InputError(f"The validation data is too sparse for the metric {self.metric}.")
            return float(mean)

        def test_entropy(settings: Readout | SocialForce) -> float:
            if isinstance(settings, Readout):
                return judge._score(model, dataset, settings, seed).metrics["entropy"]
            return _exact_entropy(simulator(settings), timelines(dataset, "test"))

        before, ranges = self._start(readout)
        after = tune(before, ranges, loss, self.search, seed)
        metrics = {f"tuned/{name}": getattr(after, name) for name in ranges}
        for when, settings in (("before", before), ("after", after)):
            metrics[f"tuning/validation_{when}"] = loss(settings)
            metrics[f"tuning/entropy_{when}"] = test_entropy(settings)
        return Report({"entropy": metrics["tuning/entropy_after"], **metrics})

    def _entropy(self) -> Entropy:
        return Entropy(self.goals, self.absolute_clock, self.repeats)

    def _start(
        self, readout: Readout | None
    ) -> tuple[Readout | SocialForce, Mapping[str, Sequence[float]]]:
        """The subject's untuned settings, and their ranges."""
        subject = self.subject or ("potential" if readout else "social_force")
        if subject == "social_force":
            refuse_readout(readout, "Tuning social force")
        elif readout is None:
            raise InputError("There is no potential to tune: choose an interaction with a readout.")
        return readout or SocialForce(), self.ranges.get(subject, {})


def _without_goals(simulator: Simulator, crowd: Windows) -> ArrayLike:
    return simulator(replace(crowd, goal=crowd.goal * np.nan, goal_time=crowd.goal_time * np.nan))


def _exact_entropy(simulator: Simulator, parts: Sequence[Timeline]) -> float:
    """The mean over `parts` of the entropy, with the sightings taken as exact."""
    return float(np.mean([entropy(torch.from_numpy(part.errors(simulator))) for part in parts]))
