"""Duels, simulated and with people. The weights are random: the time does not depend on them."""

import random
from pathlib import Path

import torch
import yaml

from benchmarks.harness import Race, case
from kinesica import Study
from kinesica.commands.conf import CONF
from kinesica.gesture.data.dataset import Dataset, read_dataset
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import Architecture
from kinesica.gesture.taste import judges
from kinesica.preference.dbgd import DBGD
from kinesica.preference.simulate import simulate_duels
from kinesica.rating.arenas import WeightArena
from kinesica.rating.simulation import DbgdTuning
from kinesica.rating.web.access import Access
from kinesica.rating.web.app import create_app
from kinesica.rating.web.schedule import Schedule


def _configured(option: str) -> dict:
    settings = yaml.safe_load((CONF / "gesture" / f"{option}.yaml").read_text())
    return {key: value for key, value in settings.items() if key != "_target_"}


def _generator(data: Path, model: str) -> tuple[Generator, Dataset]:
    dataset = read_dataset(data / "zeggs_speech")
    torch.manual_seed(0)
    generator = Generator(dataset.body, Architecture(**_configured(f"model/{model}")))
    generator.space.fit(dataset.body.rotations(dataset.train[0].motion), dataset.body.rest)
    return generator, dataset


def _duels(data: Path, model: str) -> Race:
    generator, dataset = _generator(data, model)
    tuning = DbgdTuning(1000, 10, 114, 0.0, True, explore_degrees=2.5, exploit_degrees=2.5)
    arena = tuning.contest(generator, judges.paper, dataset, seed=0).arena
    one_by_one = [
        WeightArena(generator, judges.paper, arena.clips[clip : clip + 1])
        for clip in range(len(arena.clips))
    ]

    def ours() -> None:
        list(simulate_duels(DBGD(arena.module, 1, 1), arena.loss, 50))

    def clip_by_clip() -> None:
        tuner = DBGD(arena.module, 1, 1)
        for _ in range(4):
            duel = tuner.ask()
            first, second = (
                sum(clip.loss(side) for clip in one_by_one) for side in (duel.first, duel.second)
            )
            tuner.tell(duel, "first" if first < second else "second")

    against = "regenerating both sides clip by clip"
    return Race(ours, clip_by_clip, against, must=10, ours_scale=20, baseline_scale=250)


@case("1000 DBGD duels on 1140 frames, the paper's model")
def paper_duels(data: Path, scratch: Path) -> Race:
    return _duels(data, "paper")


@case("1000 DBGD duels on 1140 frames, the default model")
def default_duels(data: Path, scratch: Path) -> Race:
    return _duels(data, "lively")


@case("From a vote to the next duel, mean of 40")
def wait_between_duels(data: Path, scratch: Path) -> Race:
    study = Study(_generator(data, "lively")[0], data / "speech", scratch / "study")
    client = create_app(study, Schedule(10_000, 0, 0), Access("localhost", "")).test_client()
    coin = random.Random(0)

    def vote() -> None:
        duel = client.post("/api/next", json={"rater": "ana"}).json["duel"]
        for _ in range(40):
            answer = {
                "rater": "ana",
                "duel": duel["id"],
                "answer": coin.choice(["first", "second"]),
            }
            duel = client.post("/api/vote", json=answer).json["duel"]

    return Race(vote, 1.0, "the longest wait allowed", must=1, ours_scale=1 / 40)
