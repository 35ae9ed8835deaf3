"""Store small models, results and studies of synthetic data, and what they give when opened.

Run it under a release, in an empty folder of `tests/stored` that is named after the release.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import soundfile

import kinesica
from kinesica.cli import main
from kinesica.gesture.data.synthetic import synthetic_take

CROWD = "crowd dataset.people=40 evaluation=entropy"
GESTURE = (
    "gesture dataset.takes=3 dataset.seconds=8 model.hidden=8 model.factors=6 model.features=3 "
    "recipe.bottom_epochs=2 recipe.top_epochs=1 recipe.batches=10 recipe.rollouts=4 preview=0 "
    "evaluation.baselines=false evaluation.seeds=1"
)
RUNS = {
    "mixture": f"{CROWD} model.width=8 model.components=3 model.paths=4 strategy.steps=50",
    "gp": f"{CROWD} strategy=joint",
    "gp_smooth": f"{CROWD} strategy=bagged model.prior.kernel=squared_exponential",
    "lively": f"{GESTURE} recipe.rollout_epochs=1",
    "paper": f"{GESTURE} recipe.rollout_epochs=0 model=paper",
}


def forecasts(name):
    walks = np.cumsum(np.random.default_rng(0).normal(0.3, 0.1, (3, 8, 2)), axis=1)
    forecast = kinesica.load(f"runs/{name}").forecast(walks, 0.4, 3)
    parts = ("path", "weights", "means", "covariances")
    return {"history": walks.tolist()} | {part: getattr(forecast, part).tolist() for part in parts}


def last_pose(generator):
    return generator.animate("speech.flac", seed=1).positions()[60].tolist()


def vote(poll, rater, answers):
    for answer in answers:
        poll.tell(poll.ask(rater), answer)


for name, command in RUNS.items():
    assert main([*command.split(), f"hydra.run.dir=runs/{name}"]) == 0
audio, _ = synthetic_take(22, seed=5)
soundfile.write("speech.flac", np.round(audio.samples * 128) / 128, audio.rate, "PCM_S8")
generators = {name: kinesica.load(f"runs/{name}") for name in ("lively", "paper")}
expected = {name: forecasts(name) for name in ("mixture", "gp", "gp_smooth")}
expected |= {name: last_pose(generator) for name, generator in generators.items()}

with kinesica.Study(generators["lively"], ["speech.flac"], "study", tuner="reward") as study:
    for rater in ("Ann", "Bo"):
        for _ in range(8):
            duel = study.ask(rater)
            first, second = (side.positions().std(0).sum() for side in (duel.first, duel.second))
            study.tell(duel, "first" if first > second else "second")
    study.tell(study.ask_blind("Ann"), "first")
    study.save()
    expected["study"] = {"pose": last_pose(study.best()), "learned": study.learned()}
with kinesica.Ranking(generators, ["speech.flac"], "ranking") as ranking:
    vote(ranking, "Ann", ["first", "second", "tie", "first", "first"])
    ranking.save()
    expected["ranking"] = {name: elo.value for name, elo in ranking.scores().items()}
Path("expected.json").write_text(json.dumps(expected))

for extra in [*Path().rglob("tensorboard"), *Path().rglob("figures")]:
    shutil.rmtree(extra)
