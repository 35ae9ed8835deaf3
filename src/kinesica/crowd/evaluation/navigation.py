"""How well a robot crosses recorded crowds, beside four baselines and the people themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pandas as pd
from numpy import ndarray

from kinesica.base.arguments import LARGEST_SEED, real_number, whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.progress import track
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.data.plane import as_complex
from kinesica.crowd.evaluation.report import Evaluation, Report, refuse_readout
from kinesica.crowd.fitting.strategies import Joint
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import Forecaster
from kinesica.crowd.navigation.animation import FPS, Footage, animate
from kinesica.crowd.navigation.baselines import (
    InteractingGPs,
    SocialForceDriver,
    StraightLine,
    VelocityObstacleDriver,
    VelocityObstacles,
)
from kinesica.crowd.navigation.drives import LEG
from kinesica.crowd.navigation.planner import LARGEST, Planner
from kinesica.crowd.navigation.replay import Driver, Episode, trips
from kinesica.crowd.navigation.temperament import Temperament
from kinesica.crowd.simulation.social_force import SocialForce

FROZEN_SPEED = 0.2  # m/s
NOTICE = 2  # frames for which someone must have been in view for a collision to be foreseeable


@dataclass(frozen=True)
class Navigation(Evaluation):
    """Drives the same episodes with each method, from the same detections and within one limit.

    An episode puts the robot in the place of one person, whose trip starts clear of the others.

    Args:
        split: The part of the data to drive in: "test" or "validation".
        episodes: The most to drive.
        shortest: The least distance from a trip's start to its goal, in metres.
        radius: The robot's, in metres.
        person_radius: Everyone else's.
        max_speed: Every method's, in m/s.
        tolerance: The distance from the goal that counts as arrived.
        planner: The settings of the planner, which the forecaster drives.
        velocity_obstacles: Those of that baseline.
        social_force: Those of that baseline.
        igp: Those of the paper's planner, whose GP is fitted to the training data.
    """

    split: str = "test"
    episodes: int = 100
    shortest: float = 4.0
    radius: float = 0.25
    person_radius: float = 0.25
    max_speed: float = 1.5
    tolerance: float = 0.3
    planner: Temperament = field(default_factory=Temperament)
    velocity_obstacles: VelocityObstacles = field(default_factory=VelocityObstacles)
    social_force: SocialForce = field(kw_only=True)
    igp: Readout = field(kw_only=True)
    needs_metres = True

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.episodes, "episodes", most=1_000_000)
        real_number(self.shortest, "shortest", above=0)
        real_number(self.max_speed, "max_speed", least=0.01, most=LARGEST)
        for name in ("radius", "person_radius", "tolerance"):
            real_number(getattr(self, name), name, above=0, most=LARGEST)

    def check(self, model: Forecaster, dataset: Dataset, readout: Readout | None = None) -> None:
        super().check(model, dataset, readout)
        refuse_readout(readout, "The planner")
        if not dataset.train:
            raise InputError("The data set has no training scenes to fit the IGP baseline on.")
        if next(self.episodes_of(dataset), None) is None:
            raise ArgumentError(
                "shortest", f"is too long: nobody walks {self.shortest:g} m from a clear start."
            )

    def _score(
        self, model: Forecaster, dataset: Dataset, readout: Readout | None, seed: int
    ) -> Report:
        episodes = list(islice(self.episodes_of(dataset), self.episodes))
        # The paper's GP has a mean of zero, so it is fitted, and used, near the origin.
        centred = [replace(s, position=s.position - s.position.mean(axis=0)) for s in dataset.train]
        papers_gp = Joint().fit(PedestrianGP(), centred)
        runs = []
        for number, episode in enumerate(track(episodes, "Driving")):
            drivers = self._drivers(model, papers_gp, episode.goal, (seed + number) % LARGEST_SEED)
            paths = {name: episode.drive(each, self.tolerance) for name, each in drivers.items()}
            runs.append(paths | {"recorded": episode.walked})

        metrics = {"navigation/episodes": float(len(episodes))}
        for name in runs[0]:
            scores = pd.DataFrame(map(self.score, episodes, [run[name] for run in runs]))
            prefix = "navigation/" if name == "planner" else f"navigation/{name}/"
            means = scores.mean().dropna()  # there is no length ratio if nobody arrives
            metrics |= means.add_prefix(prefix).to_dict()
        return Report(metrics, animations={"navigation": (self._film(episodes, runs), FPS)})

    def episodes_of(self, dataset: Dataset) -> Iterator[Episode]:
        """The episodes in a fixed random order, so that every run and seed meets the same ones."""
        candidates = trips(self.scenes(dataset), self.shortest)
        for index in np.random.default_rng(0).permutation(len(candidates)):
            scene, person = candidates[index]
            episode = Episode.of(scene, person, self.max_speed)
            if not (self._gaps(episode, episode.walked[:1]) < 0).any():
                yield episode

    def score(self, episode: Episode, path: ndarray) -> dict[str, float]:
        """The measures of one `path` (steps, 2). Lengths and durations count only on arrival."""
        gaps, strides = self._gaps(episode, path), np.linalg.norm(np.diff(path, axis=0), axis=1)
        left = float(np.linalg.norm(episode.goal - path[-1]))
        arrived = left <= self.tolerance
        # Frames in view by the start of the stride in which each person is first touched.
        in_view = np.cumsum(~np.isnan(episode.seen[..., 0]), axis=0)[-len(episode.crowd) :]
        notice = in_view[(gaps < 0).argmax(axis=0).clip(min=1) - 1, np.arange(gaps.shape[1])]
        touched = (gaps < 0).any(axis=0)
        walked = np.linalg.norm(np.diff(episode.walked, axis=0), axis=1)
        return {
            "arrivals": float(arrived),
            "collisions": float(touched.any()),
            "foreseeable_collisions": float((touched & (notice >= NOTICE)).any()),
            "clearance": np.fmin.reduce(gaps, axis=None, initial=np.nan),
            "time_frozen": LEG * (strides < FROZEN_SPEED * LEG).sum(),
            "length_ratio": (strides.sum() + left) / walked.sum() if arrived else np.nan,
            "duration_ratio": len(strides) / len(walked) if arrived else np.nan,
        }

    def _gaps(self, episode: Episode, path: ndarray) -> ndarray:
        """(steps, people) The least space between the bodies during the stride to each step."""
        return episode.distances(path) - self.radius - self.person_radius

    def _drivers(
        self, model: Forecaster, papers_gp: PedestrianGP, goal: ndarray, seed: int
    ) -> dict[str, Driver]:
        planner = Planner(
            model,
            goal,
            radius=self.radius,
            max_speed=self.max_speed,
            person_radius=self.person_radius,
            tolerance=self.tolerance,
            temperament=self.planner,
            seed=seed,
        )
        return {
            "planner": planner,
            "velocity_obstacles": VelocityObstacleDriver(
                self.velocity_obstacles, goal, self.max_speed, self.radius + self.person_radius
            ),
            "social_force": SocialForceDriver(self.social_force, goal, self.max_speed),
            "igp": InteractingGPs(papers_gp, self.igp, goal, self.max_speed, seed),
            "straight_line": StraightLine(goal, self.max_speed),
        }

    def _film(self, episodes: list[Episode], runs: list[dict[str, ndarray]]) -> list:
        """The episode in which a straight line touches the most people."""
        hits = [
            (self._gaps(episode, run["straight_line"]) < 0).any(axis=0).sum()
            for episode, run in zip(episodes, runs, strict=True)
        ]
        index = int(np.argmax(hits))
        return animate({name: self._footage(episodes[index], p) for name, p in runs[index].items()})

    def _footage(self, episode: Episode, path: ndarray) -> Footage:
        gaps, walked = self._gaps(episode, path), as_complex(episode.walked)
        crowd = as_complex(episode.crowd), np.full_like(gaps, self.person_radius), gaps
        return Footage(LEG, walked[-1], self.radius, as_complex(path), *crowd, guide=walked)
