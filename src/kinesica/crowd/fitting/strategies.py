"""The paper's ways to get one set of hyperparameters out of many people's tracks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from kinesica.base.errors import InputError, whole
from kinesica.base.progress import Log, track
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.evaluation.entropy import entropy
from kinesica.crowd.evaluation.one_step import OneStep
from kinesica.crowd.fitting.optimizers import Descent, Optimizer, Scoring
from kinesica.crowd.fitting.tracks import Tracks
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.gp import PedestrianGP

_CYCLE = 200  # tracks in a cycle of the stochastic strategy, at most
_NAMES = ("a_lengthscale", "b_amplitude", "c_inverse_slope", "d_noise")


@dataclass(frozen=True)
class Job:
    """What a strategy has to work with."""

    model: Forecaster
    tracks: Tracks
    validation: Sequence[Scene]
    optimizer: Optimizer
    generator: torch.Generator

    def draw(self, most: int) -> list[int]:
        """The indices of up to so many tracks, in random order."""
        return torch.randperm(len(self.tracks.paths), generator=self.generator)[:most].tolist()


class Strategy(ABC):
    """Fits the paper's GP. A new strategy only has to give its `estimates`."""

    def fit(
        self,
        model: Forecaster,
        train: Sequence[Scene],
        validation: Sequence[Scene] = (),
        optimizer: Optimizer | Callable[..., torch.optim.Optimizer] | None = None,
        seed: int = 0,
        checkpoint: Path | None = None,
        log: Log | None = None,
    ) -> Forecaster:
        """Set `model`'s hyperparameters. These fits take seconds, so they write no `checkpoint`."""
        if not isinstance(model, PedestrianGP):
            raise InputError(
                "The paper's strategies fit the paper's GP: use model=gp, or strategy=mixture."
            )
        tracks = Tracks.of(train, model.prior.covar_module.name, model.prior.log_hyperparameters.device)
        model.step = tracks.step
        model.record_training_data(train)
        climber = Descent(optimizer) if callable(optimizer) else optimizer or Scoring()
        job = Job(model, tracks, validation, climber, torch.Generator().manual_seed(seed))
        estimates = list(self.estimates(job))
        model.prior.log_hyperparameters = estimates[-1]
        if log is not None:
            _log_curves(estimates, tracks, log)
        return model

    @abstractmethod
    def estimates(self, job: Job) -> Iterable[Tensor]:
        """Ever better hyperparameters (2, 4). The last is the result."""


@dataclass(frozen=True)
class Single(Strategy):
    """The likeliest for one `agent`; by default, for whoever has the longest track."""

    agent: str | int | None = None

    def estimates(self, job: Job) -> Iterable[Tensor]:
        tracks = job.tracks
        longest = max(range(len(tracks.ids)), key=lambda index: len(tracks.paths[index]))
        agent = tracks.ids[longest] if self.agent is None else str(self.agent)
        own = [index for index, id_ in enumerate(tracks.ids) if id_ == agent]
        if not own:
            known = ", ".join(list(dict.fromkeys(tracks.ids))[:8])
            raise InputError(
                f"strategy.agent={agent} is not among the training people: {known}, ..."
            )
        return tracks.fit(tracks.together(own), job.optimizer)


class Joint(Strategy):
    """The likeliest for all tracks together, each an independent draw from the prior."""

    def estimates(self, job: Job) -> Iterable[Tensor]:
        tracks = job.tracks
        return tracks.fit(tracks.together(range(len(tracks.paths))), job.optimizer)


class Bagged(Strategy):
    """The mean of the logs of every track's own likeliest."""

    def estimates(self, job: Job) -> Iterable[Tensor]:
        for count, total in enumerate(job.tracks.fit_each(job.optimizer).cumsum(0), start=1):
            yield total / count


@dataclass(frozen=True)
class Stochastic(Strategy):
    """A few `steps` on each track in turn, from where the last one ended, in cycles.

    Left at that, the result is whatever the last track wanted. So a shrinking share of each move
    is kept, which makes the cycles converge, as it does stochastic gradient descent.
    """

    steps: int = 3
    cycles: int = 20
    tolerance: float = 0.02  # the largest change of a log in a cycle that counts as converged

    def __post_init__(self) -> None:
        whole(self.steps, "strategy.steps")
        whole(self.cycles, "strategy.cycles")

    def estimates(self, job: Job) -> Iterable[Tensor]:
        tracks = job.tracks
        theta, visits = tracks.fit(tracks.together([0]), job.optimizer)[-1], 0
        for _ in track(range(self.cycles), "Cycling through the tracks"):
            before = theta
            for index in job.draw(_CYCLE):
                own = tracks.together([index])
                moved = job.optimizer.climb(own, theta, tracks.bounds, self.steps)[-1]
                theta, visits = theta.lerp(moved, 3 / (3 + visits)), visits + 1
                yield theta
            if (theta - before).abs().max() < self.tolerance:
                return


@dataclass(frozen=True)
class BestSingle(Strategy):
    """Of up to so many `candidates` tracks' own fits, the one of least entropy on validation."""

    candidates: int = 100
    goals: bool = False
    absolute_clock: bool = False

    def estimates(self, job: Job) -> Iterable[Tensor]:
        if not job.validation:
            raise InputError("best_single needs validation scenes.")
        drawn = job.draw(whole(self.candidates, "strategy.candidates"))
        paths = [job.tracks.paths[index] for index in drawn]
        protocol = OneStep(self.goals, self.absolute_clock)
        people = 100 // len(job.validation) + 1  # plenty to rank the candidates by
        scenes = [scene.select(scene.person < people) for scene in job.validation]
        best, least = None, torch.inf
        for theta in track(replace(job.tracks, paths=paths).fit_each(job.optimizer), "Validating"):
            job.model.prior.log_hyperparameters = theta
            score = entropy(protocol.errors(job.model, scenes).values[0]).item()
            if best is None or score < least:
                best, least = theta, score
            yield best


@dataclass(frozen=True)
class Fixed(Strategy):
    """No fitting: the given (a, b, c, d), for both axes or for each."""

    hyperparameters: Sequence[float] | Sequence[Sequence[float]]

    def estimates(self, job: Job) -> Iterable[Tensor]:
        with suppress(TypeError, ValueError, RuntimeError):
            theta = job.tracks.paths[0].new_tensor(self.hyperparameters).expand(2, 4)
            if (theta.abs() <= 20).all():
                return [theta]
        raise InputError("strategy.hyperparameters are the logs [a,b,c,d], or two such lists.")


@dataclass(frozen=True)
class Published(Strategy):
    """No fitting: the hyperparameters behind one `column` of the paper's `table`."""

    column: str | int
    table: Mapping[str, Sequence[Sequence[float]]]
    unit: str = "px"

    def estimates(self, job: Job) -> Iterable[Tensor]:
        if job.model.unit != self.unit:
            raise InputError(f"The published hyperparameters need unit={self.unit}.")
        if str(self.column) not in self.table:
            raise InputError(f"strategy.column={self.column}: choose from {', '.join(self.table)}.")
        return [job.tracks.paths[0].new_tensor(self.table[str(self.column)])]


def _log_curves(estimates: list[Tensor], tracks: Tracks, log: Log, points: int = 40) -> None:
    """The training tracks' log likelihood a point, and the hyperparameters, along the way."""
    pooled = tracks.together(range(0, len(tracks.paths), len(tracks.paths) // 500 + 1))
    for step in sorted({round(i * (len(estimates) - 1) / points) for i in range(points + 1)}):
        value = pooled.score(estimates[step]).value.sum() / pooled.counts[0].sum()
        log("train/log_likelihood", value.item(), step)
        for axis, values in enumerate(estimates[step].tolist()):
            for name, number in zip(_NAMES, values, strict=True):
                log(f"hyperparameters/{name}/axis_{axis}", number, step)
