"""Real jobs among the user's own files: nothing is lost, reused when stale, or taken for data."""

import json
from pathlib import Path

import pytest

import kinesica
from kinesica.gesture.data.synthetic import write_synthetic

GESTURE = [
    *("gesture", "dataset=folder", "model.hidden=8", "model.factors=8", "preview=3"),
    *("recipe.bottom_epochs=1", "recipe.top_epochs=1", "recipe.rollout_epochs=0"),
    *("recipe.batches=2", "evaluation.baselines=false", "evaluation.seeds=1"),
]
CROWD = "crowd", "dataset=file", "strategy=joint", "evaluation=entropy"


def recorded_data(folder):
    return [json.loads(file.read_text())["data"] for file in Path(folder).rglob("result.json")]


def test_a_take_named_like_the_preview_is_kept(cli):
    write_synthetic(Path("speaker"), takes=3, seconds=5, seed=0)
    for file in sorted(Path("speaker").iterdir())[:2]:
        file.rename(file.with_stem("gestures"))
    takes = {file: file.read_bytes() for file in Path("speaker").iterdir()}
    outcome = cli(*GESTURE, "dataset.path=speaker", "hydra.run.dir=speaker")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "has a gestures.bvh that no run wrote" in outcome.err
    assert takes == {file: file.read_bytes() for file in Path("speaker").glob("[!.]*")}


def test_a_sweep_among_its_takes_does_not_train_on_its_own_previews(cli, monkeypatch):
    monkeypatch.setattr("kinesica.commands.gesture.PREVIEW_FPS", 1)
    write_synthetic(Path(), takes=3, seconds=5, seed=0)
    outcome = cli(*GESTURE, "-m", "seed=0,1", "dataset.path=.")
    assert outcome.status == 0, outcome.err
    first, second = recorded_data("outputs")
    assert first == second


@pytest.fixture
def site(cli):
    """Writes `site/a,1.csv`, with the first person to arrive, who trains, moved by `shift`."""
    Path("site").mkdir()
    tracks = kinesica.simulate_crowd(30, seed=0).to_frame()

    def write(shift):
        moved = tracks.assign(x=tracks.x + shift * (tracks.id == tracks.id[0]))
        moved.to_csv("site/a,1.csv", index=False)

    write(0)
    return write


def test_a_change_to_the_training_rows_alone_is_noticed(cli, site):
    sweep = *CROWD, "dataset.path=site/a,1.csv", "-m", "hydra.sweep.dir=sweep"
    assert cli(*sweep, "seed=0").status == 0
    site(shift=0.5)
    outcome = cli(*sweep, "seed=0,1")
    assert outcome.status == 1
    assert "the data has changed" in outcome.err
    assert len({data["checksum"] for data in recorded_data("sweep")}) == 1
    assert cli("compare", "sweep").out.split()[:2] == ["data", "runs"]


def test_a_folder_of_tracks_is_the_same_data_with_our_outputs_in_it(cli, site):
    run = *CROWD, "dataset.path=site", "hydra.run.dir=site"
    assert cli(*run).status == 0
    assert cli("forecast", "input=site/a,1.csv", "output=site/next.csv", "samples=0").status == 0
    assert cli("compare", "site", "-o", "site/table.csv").status == 0
    assert "finished earlier" in cli(*run).err


def test_a_change_to_the_weights_of_the_users_forecaster_is_noticed(cli):
    Path("weighted_walker.py").write_text(
        "from kinesica import ConstantVelocity\ndef load(path): return ConstantVelocity()"
    )
    mine = "model._target_=weighted_walker.load", "+model.path=weights.npy"
    run = "crowd", *mine, "dataset.people=30", "evaluation=entropy", "hydra.run.dir=run"
    Path("weights.npy").write_text("first")
    assert cli(*run).status == 0
    Path("weights.npy").write_text("retrained")
    assert "the data has changed" in cli(*run).err


@pytest.mark.parametrize(
    "typed",
    [
        "refine input=line.wav study=",
        "refine study=votes input=''",
        "forecast input=tracks.csv output=out.csv site=",
        "evaluate input=tracks.csv model=",
        "live input=line.wav character=",
        "crowd dataset=file dataset.path=",
        "gesture hydra.run.dir=",
    ],
)
def test_a_variable_that_is_not_set_does_not_name_the_current_folder(cli, typed):
    outcome, key = cli(*typed.split()), typed.split()[-1].partition("=")[0]
    assert outcome.status == 1
    assert outcome.err == f"kinesica: {key}= is empty: name a file or a folder.\n"
    assert not list(Path().iterdir())
