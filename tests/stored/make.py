"""Store small models, results and studies of synthetic data, and what they give when opened.

Run it at each release, in an empty folder of `tests/stored` that is named after the release.
It uses the names of the latest release; earlier folders were made by earlier versions of it.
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
    "gp_smooth": f"{CROWD} strategy=bagged kernel=quasi_periodic",
    "lively": f"{GESTURE} recipe.rollout_epochs=1 model=lively",
    "paper": f"{GESTURE} recipe.rollout_epochs=0 model=paper",
    "phrases": f"{GESTURE} recipe.rollout_epochs=1",
}


def forecasts(source):
    walks = 4 + np.cumsum(np.random.default_rng(0).normal(0.3, 0.1, (3, 8, 2)), axis=1)
    forecast = kinesica.load(source).forecast(walks, 0.4, 3)
    parts = ("path", "weights", "means", "covariances")
    return {"history": walks.tolist()} | {part: getattr(forecast, part).tolist() for part in parts}


def last_pose(generator):
    return generator.animate("speech.flac", seed=1).positions()[60].tolist()


def tune(model, folder):
    """Two simulated raters like the larger motion, and one marks a moment of the other."""
    with kinesica.Study(kinesica.load(model), ["speech.flac"], folder) as study:
        for rater, marks in (("Ann", 0), ("Bo", 1)):
            for _ in range(8):
                duel = study.ask(rater)
                first, second = (
                    side.positions().std(0).sum() for side in (duel.first, duel.second)
                )
                winner, loser = ("first", "second") if first > second else ("second", "first")
                study.tell(duel, winner, marks=[(loser, 2.0)] * marks)
        study.tell(study.ask_blind("Ann"), "first")
        study.save()
        return {"model": model, "pose": last_pose(study.best()), "learned": study.learned()}


for name, command in RUNS.items():
    assert main([*command.split(), f"hydra.run.dir=runs/{name}"]) == 0
kinesica.load("runs/mixture").adapt(kinesica.simulate_crowd(60)).save("adapted.safetensors")
audio, _ = synthetic_take(22, seed=5)
soundfile.write("speech.flac", np.round(audio.samples * 128) / 128, audio.rate, "PCM_S8")

crowds = ["runs/mixture", "runs/gp", "runs/gp_smooth", "adapted.safetensors"]
generators = {name: kinesica.load(f"runs/{name}") for name in ("lively", "paper", "phrases")}
expected = {
    "forecasts": {source: forecasts(source) for source in crowds},
    "poses": {f"runs/{name}": last_pose(generator) for name, generator in generators.items()},
    "studies": {"study": tune("runs/phrases", "study"), "shipped": tune("speaker", "shipped")},
}
with kinesica.Ranking(generators, ["speech.flac"], "ranking") as ranking:
    for answer in ("first", "second", "tie", "first", "first"):
        ranking.tell(ranking.ask("Ann"), answer)
    ranking.save()
    expected["ranking"] = {name: elo.value for name, elo in ranking.scores().items()}
Path("expected.json").write_text(json.dumps(expected))

for extra in [*Path().rglob("tensorboard"), *Path().rglob("figures")]:
    shutil.rmtree(extra)
for lock in Path().rglob(".kinesica-lock"):
    lock.unlink()
