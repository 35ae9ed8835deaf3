"""Evaluations that treat a model, or any other simulator, as something that steps a crowd."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import torch

from kinesica.base.errors import InputError, unknown
from kinesica.base.progress import track
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.evaluation.entropy import Entropy, entropy
from kinesica.crowd.evaluation.one_step import OneStep
from kinesica.crowd.evaluation.report import Report
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.simulation.similarity import PROGRESSIVE, similarity
from kinesica.crowd.simulation.simulators import ModelSimulator, Simulator, SocialForceSimulator
from kinesica.crowd.simulation.smoother import full_entropy
from kinesica.crowd.simulation.social_force import SocialForce
from kinesica.crowd.simulation.timeline import Timeline, timelines
from kinesica.crowd.simulation.tuning import Search, tune

NOISE_STRIDES = 0.05  # the default observation noise, in mean steps


@dataclass(frozen=True)
class FullEntropy(OneStep):
    """The entropy by EM, for sightings with `noise`, of the run's model or a `simulator`."""

    split: str = "test"
    noise: float | None = None
    velocity: bool = False
    simulator: Simulator | None = None

    def __call__(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None = None, seed: int = 0
    ) -> Report:
        simulator = self.simulator or ModelSimulator(model, readout, self, seed)
        parts = timelines(dataset, self.split)
        usual = NOISE_STRIDES * np.mean([part.stride for part in parts])
        noise = float(usual) if self.noise is None else self.noise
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


@dataclass(frozen=True)
class Similarity(OneStep):
    """Wolinski et al.'s metrics of the run's model or a `simulator`, beside social force's."""

    split: str = "test"
    simulator: Simulator | None = None

    def __call__(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None = None, seed: int = 0
    ) -> Report:
        simulators = {"similarity/": self.simulator or ModelSimulator(model, readout, self, seed)}
        if dataset.unit == "m":
            simulators["social_force/"] = SocialForceSimulator(goals=self.goals)
        parts = timelines(dataset, self.split)
        metrics: dict[str, float] = {}
        for prefix, simulator in simulators.items():
            table = pd.DataFrame(
                [similarity(simulator, part) for part in track(parts, "Simulating")]
            )
            metrics |= table.mean().dropna().add_prefix(prefix).to_dict()
        return Report(metrics)


@dataclass(frozen=True)
class Tuning(OneStep):
    """Tunes the `subject` by a cheap `metric` on validation data, and gives its test entropy.

    The subject is the paper's "potential" or "social_force"; by default the first, if the run has
    one. `ranges` holds each subject's free parameters, with their least and greatest values.
    """

    search: Search = field(kw_only=True)
    ranges: Mapping[str, Mapping[str, Sequence[float]]] = field(kw_only=True)
    subject: str | None = None
    metric: str = PROGRESSIVE
    repeats: int = 5

    def __call__(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None = None, seed: int = 0
    ) -> Report:
        subject = self.subject or ("potential" if readout else "social_force")
        before, parts = _untuned(subject, readout, dataset.unit), timelines(dataset, "validation")

        def loss(settings: Readout | SocialForce) -> float:
            simulator: Simulator = (
                ModelSimulator(model, settings, self, seed)
                if isinstance(settings, Readout)
                else SocialForceSimulator(settings, self.goals)
            )
            scores = [similarity(simulator, part, [self.metric])[self.metric] for part in parts]
            if np.isnan(scores).all():
                raise InputError(
                    f"The validation data is too sparse for {self.metric}: set evaluation.metric."
                )
            return float(np.nanmean(scores))

        after = tune(before, self.ranges[subject], loss, self.search, seed)
        metrics = {f"tuned/{name}": getattr(after, name) for name in self.ranges[subject]}
        for stage, settings in (("before", before), ("after", after)):
            metrics[f"tuning/validation_{stage}"] = loss(settings)
            metrics[f"tuning/entropy_{stage}"] = self._test_entropy(model, dataset, settings, seed)
        return Report({"entropy": metrics["tuning/entropy_after"], **metrics})

    def _test_entropy(self, model: Forecaster, dataset: Dataset, settings: Any, seed: int) -> float:
        if isinstance(settings, SocialForce):
            return _exact_entropy(
                SocialForceSimulator(settings, self.goals), timelines(dataset, "test")
            )
        judge = Entropy(self.goals, self.absolute_clock, self.repeats)
        return judge(model, dataset, settings, seed).metrics["entropy"]


def _untuned(subject: str, readout: Readout | None, unit: str) -> Readout | SocialForce:
    if subject == "potential":
        if readout is None:
            raise InputError("There is no potential to tune: set interaction=weighted_mean.")
        return readout
    if subject != "social_force":
        raise unknown("evaluation.subject", subject, ("potential", "social_force"))
    if unit != "m":
        raise InputError("Social force works in metres: set unit=m, or interaction=weighted_mean.")
    return SocialForce()


def _exact_entropy(simulator: Simulator, parts: Sequence[Timeline]) -> float:
    """Algorithm 1's mean over `parts`: the entropy if the sightings have no noise."""
    return float(np.mean([entropy(torch.from_numpy(part.errors(simulator))) for part in parts]))
