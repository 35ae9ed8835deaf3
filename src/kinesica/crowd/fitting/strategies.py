"""The paper's ways to get one set of hyperparameters out of many people's tracks."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from kinesica.base.arguments import flag, one_of, random_seed, real_number, whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.progress import track
from kinesica.crowd.data.sampling import sample_tracks
from kinesica.crowd.data.scene import Scene, as_scenes
from kinesica.crowd.fitting.marginal import KernelSpace
from kinesica.crowd.fitting.optimizers import Descent, Likelihood, Optimizer, Scoring, scoring_step
from kinesica.crowd.fitting.tracks import Tracks
from kinesica.crowd.fitting.traft_space import TraftSpace
from kinesica.crowd.metrics.entropy import entropy, one_step_errors
from kinesica.crowd.model.batches import like_lengths
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.simulation.simulators import ModelSimulator

if TYPE_CHECKING:
    from pytorch_lightning.loggers import Logger

MOST_ROWS = 500_000  # that are fitted to; a few hyperparameters gain nothing from more
_CYCLE = 200  # the most tracks in a cycle of the stochastic strategy
_HALVING_VISIT = 3  # at which the stochastic strategy keeps half of a move
_VALIDATION_PEOPLE, _VALIDATION_ROWS = 100, 50_000  # enough to rank candidates by
_LARGEST_LOG = 20  # of a fixed hyperparameter
_UNCONVERGED = 0.01  # nats for each point, still to gain, at which a fit is reported
_CURVE_POINTS, _CURVE_TRACKS = 40, 500  # the most of each behind a logged curve

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitting:
    """What a strategy works with. Hyperparameters are points θ of the model's search `space`."""

    model: PedestrianGP
    tracks: Tracks
    space: KernelSpace | TraftSpace
    validation: Sequence[Scene]
    optimizer: Optimizer
    generator: torch.Generator

    def draw(self, most: int) -> list[Tensor]:
        """Up to `most` of the tracks, in random order."""
        order = torch.randperm(len(self.tracks.paths), generator=self.generator)
        return [self.tracks.paths[index] for index in order[:most].tolist()]

    def together(self, paths: Sequence[Tensor]) -> list[Tensor]:
        """The optimizer's iterates, up to the θ that is likeliest for all `paths` together."""
        likelihood: Any = self.space.pooled(paths)
        bounds = self.space.bounds
        if isinstance(self.space, TraftSpace):
            iterates = self.optimizer.maximize(likelihood, self.space.start(likelihood), bounds)
        else:
            iterates = self._best_run(likelihood, self.space.starts())
        if len(iterates) > self.optimizer.steps:
            score = likelihood.score(iterates[-1])
            gain = scoring_step(iterates[-1], score, torch.ones_like(score.value), bounds)[1].sum()
            if gain > _UNCONVERGED * likelihood.points.sum():
                log.warning("The fit ran out of steps about %.0f nats short of its peak.", gain)
        return iterates

    def each(self, paths: Sequence[Tensor]) -> Tensor:
        """The likeliest θ for each of `paths` alone, as (paths, *θ's shape).

        Only Traft's model has a grid of starts; others set out from the joint fit. They then end
        near one peak, where their mean makes sense, and what one track cannot determine stays put.
        """
        space = self.space
        theta = space.current() if isinstance(space, TraftSpace) else self.together(paths)[-1]
        fitted = theta.repeat(len(paths), 1, 1)
        for batch in track(list(like_lengths([len(path) for path in paths])), "Fitting each track"):
            likelihood: Any = space.separate([paths[index] for index in batch])
            start = space.start(likelihood) if isinstance(space, TraftSpace) else fitted[batch, 0]
            found = self.optimizer.maximize(likelihood, start, space.bounds)[-1]
            fitted[batch] = found.reshape(-1, *theta.shape)
        return fitted

    def _best_run(self, likelihood: Likelihood, starts: list[Tensor]) -> list[Tensor]:
        runs = [self.optimizer.maximize(likelihood, start, self.space.bounds) for start in starts]
        value, best = torch.cat([likelihood.slope(run[-1])[0] for run in runs]).max(0)
        if not value.isfinite():
            raise InputError(
                "The likelihood is not finite at the kernel's initial values: start with a smaller "
                "scale or more noise, and inside the support of every prior."
            )
        return runs[best]


class Strategy(ABC):
    """Fits a `PedestrianGP` with any kernel. A new strategy only has to give its `estimates`."""

    learns: ClassVar[bool] = True  # whether the result depends on the tracks

    def fit(
        self,
        model: PedestrianGP,
        train: Scene | Sequence[Scene],
        validation: Scene | Sequence[Scene] = (),
        optimizer: Optimizer | Callable[..., torch.optim.Optimizer] | None = None,
        seed: int = 0,
        *,
        logger: Logger | None = None,
    ) -> PedestrianGP:
        """Fit `model` in place, and return it in evaluation mode.

        Args:
            model: the GP. All its parameters move but those that are frozen, and priors count.
            train: the scenes whose tracks it is fitted to.
            validation: scenes on which to choose among fits, for a strategy that does.
            optimizer: `Scoring()` by default, `LBFGS()`, or a function that gives a torch
                optimiser for a list of parameters.
            seed: fixes the choice and order of tracks, for a strategy that draws them.
            logger: a Lightning logger, for the curves of the likelihood and the hyperparameters.
        """
        if not isinstance(model, PedestrianGP) or len(model.covar_module.batch_shape) > 1:
            strategy, found = type(self).__name__, type(model).__name__
            raise InputError(f"{strategy} fits one PedestrianGP, and cannot fit this {found}.")
        train = as_scenes(train, "train")
        validation = as_scenes(validation, "validation") if validation else []
        tracks = Tracks.of(self._fitted_part(train), model.likelihood.noise.device)
        space = (TraftSpace if model.is_trafts else KernelSpace)(model, tracks)
        optimizer = Descent(make=optimizer) if callable(optimizer) else optimizer or Scoring()
        if not isinstance(optimizer, Optimizer):
            raise ArgumentError("optimizer", "must be Scoring(), LBFGS() or a torch.optim class.")
        generator = torch.Generator().manual_seed(random_seed(seed))
        model.step, model.trained, model.fingerprints = tracks.step, False, {}
        model.record_training_data(train)
        fitting = Fitting(model, tracks, space, validation, optimizer, generator)
        estimates = list(self.estimates(fitting))
        if logger is not None:
            _log_curves(estimates, fitting, logger)
        space.assign(estimates[-1])
        if not self.learns:
            model.fingerprints = {}
        return model.train().eval()  # a change of mode drops GPyTorch's cached posterior

    def _fitted_part(self, train: list[Scene]) -> list[Scene]:
        """`train`, or an even sample of its tracks if it has over `MOST_ROWS`."""
        share = MOST_ROWS / max(sum(map(len, train)), 1)
        if share < 1 and self.learns:
            log.warning("The GP is fitted to an even sample of %.2g%% of the tracks.", 100 * share)
        return [sample_tracks(scene, share) for scene in train]

    @abstractmethod
    def estimates(self, fitting: Fitting) -> Iterable[Tensor]:
        """Ever better θ, of which the last is the result. For Traft's model, θ is (2, 4)."""


@dataclass(frozen=True)
class Single(Strategy):
    """Maximises the likelihood of one person's track.

    Args:
        agent: an id among the training people; by default, whoever has the longest track.
    """

    agent: str | int | None = None

    def _fitted_part(self, train: list[Scene]) -> list[Scene]:
        """A sample might miss the agent, so of a long recording only that person is taken."""
        if sum(map(len, train)) <= MOST_ROWS:
            return train
        _, longest = max(max(zip(np.diff(s.offsets), s.ids, strict=True)) for s in train if len(s))
        agent = longest if self.agent is None else str(self.agent)
        own = [scene.select_people(scene.ids == agent) for scene in train if agent in scene.ids]
        return super()._fitted_part(own or train)

    def estimates(self, fitting: Fitting) -> Iterable[Tensor]:
        owned = list(zip(fitting.tracks.ids, fitting.tracks.paths, strict=True))
        longest, _ = max(owned, key=lambda pair: len(pair[1]))
        agent = longest if self.agent is None else str(self.agent)
        if agent not in fitting.tracks.ids:
            known = ", ".join(list(dict.fromkeys(fitting.tracks.ids))[:8])
            raise ArgumentError("agent", f"{agent} is not among the training people: {known}, ...")
        return fitting.together([path for id_, path in owned if id_ == agent])


class Joint(Strategy):
    """Maximises the likelihood of all tracks, each an independent draw from the GP."""

    def estimates(self, fitting: Fitting) -> Iterable[Tensor]:
        return fitting.together(fitting.tracks.paths)


class Bagged(Strategy):
    """Fits every track alone, and averages the logs of the hyperparameters."""

    def estimates(self, fitting: Fitting) -> Iterable[Tensor]:
        for count, total in enumerate(fitting.each(fitting.tracks.paths).cumsum(0), start=1):
            yield total / count


@dataclass(frozen=True)
class Stochastic(Strategy):
    """Takes a few steps on each track in turn, from where the last one ended.

    If every move were kept whole, the last track would decide the result. So a shrinking share of
    each move is kept, which makes the cycles converge, as it does stochastic gradient descent.

    Args:
        steps: of the optimizer, on one track.
        cycles: the most passes through all tracks, or through 200 that are drawn anew.
        tolerance: a cycle that moves no log hyperparameter further than this ends the fit.
    """

    steps: int = 3
    cycles: int = 20
    tolerance: float = 0.02

    def __post_init__(self) -> None:
        whole_number(self.steps, "steps")
        whole_number(self.cycles, "cycles")
        real_number(self.tolerance, "tolerance", least=0)

    def estimates(self, fitting: Fitting) -> Iterable[Tensor]:
        space, brief = fitting.space, replace(fitting.optimizer, steps=self.steps)
        theta, visits = fitting.together(fitting.tracks.paths[:1])[-1], 0
        for _ in track(range(self.cycles), "Cycling through the tracks"):
            before = theta
            for path in fitting.draw(_CYCLE):
                moved = brief.maximize(space.separate([path]), theta, space.bounds)[-1]
                theta = theta.lerp(moved, _HALVING_VISIT / (_HALVING_VISIT + visits))
                visits += 1
                yield theta
            if (theta - before).abs().max() < self.tolerance:
                return


@dataclass(frozen=True)
class BestSingle(Strategy):
    """Fits tracks alone, and keeps the fit with the least entropy on the validation scenes.

    Args:
        candidates: the most tracks to try.
        goals: whether validation reveals each track's last point and its time.
        absolute_clock: whether validation runs on the scene's clock; otherwise now is 0.
    """

    candidates: int = 100
    goals: bool = False
    absolute_clock: bool = False

    def __post_init__(self) -> None:
        whole_number(self.candidates, "candidates")
        flag(self.goals, "goals")
        flag(self.absolute_clock, "absolute_clock")

    def estimates(self, fitting: Fitting) -> Iterable[Tensor]:
        if not fitting.validation:
            raise InputError("BestSingle chooses on validation scenes, and there are none.")
        people = _VALIDATION_PEOPLE // len(fitting.validation) + 1
        scenes = [scene.select(scene.person < people) for scene in fitting.validation]
        share = _VALIDATION_ROWS / sum(map(len, scenes))
        best, least = None, torch.inf
        for theta in track(fitting.each(fitting.draw(self.candidates)), "Validating"):
            fitting.space.assign(theta)
            model = ModelSimulator(
                fitting.model, goals=self.goals, absolute_clock=self.absolute_clock
            )
            score = entropy(one_step_errors(model, scenes, share=share).values[0]).item()
            if best is None or score < least:
                best, least = theta, score
            yield best


@dataclass(frozen=True)
class Fixed(Strategy):
    """Fits nothing, and sets the hyperparameters of Traft's kernel.

    Args:
        hyperparameters: the logs [a, b, c, d] for both axes, or one such list for each axis.
    """

    learns = False
    hyperparameters: Sequence[float] | Sequence[Sequence[float]]

    def estimates(self, fitting: Fitting) -> Iterable[Tensor]:
        shape = fitting.model.log_hyperparameters.shape
        with suppress(TypeError, ValueError, RuntimeError):
            logs = torch.as_tensor(self.hyperparameters, dtype=torch.float64).expand(shape)
            if (logs.abs() <= _LARGEST_LOG).all():
                fitting.model.log_hyperparameters = logs
                return [fitting.space.current()]
        raise ArgumentError("hyperparameters", "are the logs [a,b,c,d], or two such lists.")


@dataclass(frozen=True)
class Published(Strategy):
    """Fits nothing, and sets hyperparameters that the paper published.

    Args:
        column: which of them, as a key of `table`.
        table: the [a, b, c, d] of each axis, by column of the paper's Table 1.
        unit: the unit of length that they are in.
    """

    learns = False
    column: str | int
    table: Mapping[str, Sequence[Sequence[float]]]
    unit: str = "px"

    def estimates(self, fitting: Fitting) -> Iterable[Tensor]:
        if fitting.model.unit != self.unit:
            raise InputError(f"The published hyperparameters need tracks in {self.unit}.")
        return Fixed(self.table[one_of(str(self.column), "column", self.table)]).estimates(fitting)


def _log_curves(estimates: list[Tensor], fitting: Fitting, logger: Logger) -> None:
    """The training tracks' log likelihood for each position, and θ, along the way."""
    paths = fitting.tracks.paths[:: len(fitting.tracks.paths) // _CURVE_TRACKS + 1]
    likelihood, positions = fitting.space.pooled(paths), sum(map(len, paths))
    steps = torch.linspace(0, len(estimates) - 1, _CURVE_POINTS).round().int().unique()
    for step in steps.tolist():
        theta = zip(fitting.space.names, estimates[step].flatten().tolist(), strict=True)
        value = likelihood.slope(estimates[step])[0].sum().item() / positions
        curves = {f"hyperparameters/{name}": number for name, number in theta}
        logger.log_metrics({"train/log_likelihood": value, **curves}, step)
