"""How well a robot does among simulated people, for our planner or any other driver."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from kinesica.base.arguments import LARGEST_SEED, one_of, random_seed, whole_number
from kinesica.base.errors import ArgumentError
from kinesica.base.progress import track
from kinesica.crowd.data.datasets import SCORED_SPLITS, Dataset
from kinesica.crowd.evaluation.report import Evaluation, Report, refuse_readout
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import Forecaster
from kinesica.crowd.navigation.animation import FPS, animate
from kinesica.crowd.navigation.drives import Base, DifferentialDrive, require_base
from kinesica.crowd.navigation.planner import Planner
from kinesica.crowd.navigation.temperament import Temperament
from kinesica.crowd.navigation.trials import rivals
from kinesica.crowd.navigation.trials.crowdnav import CrowdNav
from kinesica.crowd.navigation.trials.indoors import Indoors
from kinesica.crowd.navigation.trials.layouts import LAYOUTS
from kinesica.crowd.navigation.trials.orca import require_orca
from kinesica.crowd.navigation.trials.trial import DriverFactory, Trial
from kinesica.crowd.navigation.trials.world import Trip, World


@dataclass(frozen=True)
class ClosedLoop(Evaluation):
    """Drives the same simulated episodes with the planner, the baselines and any other `drivers`.

    Args:
        split: "test", or "validation" for other episodes, on which to choose settings.
        episodes: How many to drive.
        planner: The settings of the planner, which the forecaster drives.
        drivers: Further ones by name: each a class or function that takes a `Trip`, and gives an
            object with the `step` of `Planner`. That returns a plan, or just its command.
    """

    split: str = "test"
    episodes: int = 100
    planner: Temperament = field(default_factory=Temperament)
    drivers: Mapping[str, DriverFactory] | None = None
    needs_metres = True
    scores_recordings = False
    prefix: ClassVar[str]  # of its metrics
    baselines: ClassVar[dict[str, DriverFactory]]

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.episodes, "episodes", most=1_000_000)
        if self.drivers:
            _check_drivers(self.drivers)
        for name in {*(self.drivers or {})} & {"planner", *self.baselines}:
            raise ArgumentError("drivers", f"must have a name other than {name}.")

    def check(self, model: Forecaster, dataset: Dataset, readout: Readout | None = None) -> None:
        super().check(model, dataset, readout)
        refuse_readout(readout, "The planner")
        require_orca()

    def compare(self, drivers: Mapping[str, DriverFactory], seed: int = 0) -> pd.DataFrame:
        """The measures of each of `drivers` in each episode, indexed by driver and episode.

        Args:
            drivers: By name, as for the evaluation's own.
            seed: Fixes the drivers' random numbers. The episodes are always the same.
        """
        _check_drivers(drivers)
        return _table([_scores(trials) for trials in self._trials(drivers, random_seed(seed))])

    def world(self, episode: int, seed: int = 0) -> World:
        """The numbered `episode` at its start."""
        rng = np.random.default_rng([SCORED_SPLITS.index(self.split), episode])
        return self._world(episode, rng, (seed + episode) % LARGEST_SEED)

    @abstractmethod
    def _world(self, episode: int, rng: np.random.Generator, seed: int) -> World: ...

    def _trials(
        self, drivers: Mapping[str, DriverFactory], seed: int
    ) -> Iterator[dict[str, Trial]]:
        for episode in track(range(self.episodes), "Driving"):
            yield {name: Trial.run(self.world(episode, seed), d) for name, d in drivers.items()}

    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report:
        def planner(trip: Trip) -> Planner:
            return Planner(model, **vars(trip), temperament=self.planner)

        drivers = {"planner": planner, **self.baselines, **(self.drivers or {})}
        scores, closest, filmed = [], np.inf, {}
        for trials in self._trials(drivers, seed):
            scores.append(_scores(trials))
            if (clearance := scores[-1]["planner"]["clearance"]) < closest:
                closest, filmed = clearance, trials
        metrics = {f"{self.prefix}/episodes": float(self.episodes)}
        for name, means in _table(scores).groupby("driver").mean().iterrows():
            prefix = f"{self.prefix}/" if name == "planner" else f"{self.prefix}/{name}/"
            metrics |= means.dropna().add_prefix(prefix).to_dict()
        frames = animate({name: trial.footage() for name, trial in filmed.items()})
        return Report(metrics, animations={self.prefix: (frames, FPS)})


@dataclass(frozen=True)
class CrowdNavBenchmark(ClosedLoop):
    """The CrowdNav benchmark: twenty people cross a circle, blind to the robot."""

    prefix = "crowdnav"
    baselines: ClassVar = {
        "orca": partial(rivals.OrcaRival, settings=rivals.EXACT_SIGHT),
        "velocity_obstacles": partial(rivals.VelocityObstacleRival, settings=rivals.OBSTACLES_OPEN),
        "dynamic_window": partial(rivals.DynamicWindowRival, settings=rivals.WINDOW_OPEN),
    }

    def _world(self, episode: int, rng: np.random.Generator, seed: int) -> World:
        return CrowdNav(rng, seed)


@dataclass(frozen=True)
class IndoorTrials(ClosedLoop):
    """Trips on a map, with imperfect motors and a noisy tracker, among people who react.

    Args:
        layouts: Those that the episodes take in turn, of corridor, doorway, crossing and groups.
        drive: The robot's base.
    """

    layouts: Sequence[str] = tuple(LAYOUTS)
    drive: Base = field(default_factory=DifferentialDrive)
    prefix = "indoors"
    baselines: ClassVar = {
        "velocity_obstacles": partial(
            rivals.VelocityObstacleRival, settings=rivals.OBSTACLES_INDOORS
        ),
        "dynamic_window": partial(rivals.DynamicWindowRival, settings=rivals.WINDOW_INDOORS),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.layouts, str) or not self.layouts:
            raise ArgumentError("layouts", f"must be a list of some of {', '.join(LAYOUTS)}.")
        for layout in self.layouts:
            one_of(layout, "layouts", LAYOUTS)
        require_base(self.drive)

    def _world(self, episode: int, rng: np.random.Generator, seed: int) -> World:
        layout = LAYOUTS[self.layouts[episode % len(self.layouts)]]
        return Indoors(layout(rng), self.drive, rng, seed)


def _check_drivers(drivers: Any) -> None:
    if (
        not isinstance(drivers, Mapping)
        or not drivers.keys()
        or not all(map(callable, drivers.values()))
    ):
        raise ArgumentError("drivers", "must map names to classes or functions that take a Trip.")


def _scores(trials: dict[str, Trial]) -> dict[str, dict[str, float]]:
    return {name: trial.score() for name, trial in trials.items()}


def _table(scores: list[dict[str, dict[str, float]]]) -> pd.DataFrame:
    rows = {(name, n): score for n, each in enumerate(scores) for name, score in each.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["driver", "episode"])
