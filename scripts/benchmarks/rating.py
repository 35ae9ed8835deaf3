"""Duels, simulated and with people. The weights are random: the time does not depend on them."""

import copy
import random
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks.harness import Race, case
from benchmarks.speaker import untrained
from kinesica import Study
from kinesica.gesture.data.audio import read_audio
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.tuning import judges
from kinesica.gesture.tuning.methods import WeightTuning
from kinesica.preference.dbgd import DBGD
from kinesica.preference.duel import adopt
from kinesica.preference.simulate import simulate_duels
from kinesica.rating.web.access import Access
from kinesica.rating.web.app import create_app
from kinesica.rating.web.schedule import Schedule


def _duels(data: Path, model: str) -> Race:
    generator, dataset = untrained(data, model)
    _, (objective, *_) = WeightTuning(DBGD).plan(generator, judges.paper, dataset, seed=0)()
    body, clips, player = dataset.body, objective.clips, copy.deepcopy(generator)

    def metric(candidate: torch.Tensor) -> float:
        adopt(player.model.network.top, candidate)
        total = 0.0
        for prosody, human in zip(clips.prosody, clips.human, strict=True):
            rotations = body.rotations(player.animate(prosody, 0)[clips.lead_in :])
            heard = prosody[clips.lead_in :]
            total += float(judges.paper(Performance(body, rotations, heard, human)))
        return total

    def ours() -> None:
        list(simulate_duels(DBGD(objective.module, 1, 1), objective.loss, 50))

    def clip_by_clip() -> None:
        tuner = DBGD(objective.module, 1, 1)
        for _ in range(4):
            duel = tuner.ask()
            tuner.tell(duel, "first" if metric(duel.first) < metric(duel.second) else "second")

    against = "regenerating both sides clip by clip"
    return Race(ours, clip_by_clip, against, ours_scale=20, baseline_scale=250)


@case("1000 DBGD duels on 1140 frames, the paper's model")
def paper_duels(data: Path, scratch: Path) -> Race:
    return _duels(data, "paper")


@case("1000 DBGD duels on 1140 frames, the default model")
def default_duels(data: Path, scratch: Path) -> Race:
    return _duels(data, "phrases")


def _rater(study: Study) -> Callable[[int], None]:
    """A function that gives so many random votes through the server's routes."""
    client = create_app(study, Schedule(10_000, 0, 0), Access("localhost", "")).test_client()
    coin, duel = random.Random(0), client.post("/api/next", json={"rater": "ana"}).json["duel"]

    def vote(count: int) -> None:
        nonlocal duel
        for _ in range(count):
            answer = coin.choice(["first", "second"])
            body = {"rater": "ana", "duel": duel["id"], "answer": answer}
            duel = client.post("/api/vote", json=body).json["duel"]

    return vote


@case("The wait from a vote to the next duel, mean of 40")
def wait_between_duels(data: Path, scratch: Path) -> Race:
    # The page has the next clip's takes made while the rater watches. So as not to time that, this
    # study has so few clips that one round of votes leaves all their takes in memory.
    # TensorBoard's curves, which are also written while the rater watches, are still timed here.
    read_audio(data / "speech" / "2_scott_0_4_4.wav", 0, 60).save(scratch / "minute.wav")
    study = Study(untrained(data, "phrases")[0], scratch / "minute.wav", scratch / "study")
    vote = _rater(study)
    vote(study.speech.voting)
    return Race(lambda: vote(40), 1.0, "the longest wait allowed", must=1, ours_scale=1 / 40)


@case("All the work for a vote, with what is done while the rater watches, mean of 40")
def work_for_a_vote(data: Path, scratch: Path) -> Race:
    vote = _rater(Study(untrained(data, "phrases")[0], data / "speech", scratch / "study"))
    return Race(lambda: vote(40), 5.0, "the clip's length", must=1, ours_scale=1 / 40)
