"""What each release stored opens whole. `stored/make.py` made the files, from synthetic data."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kinesica
from kinesica.runs.result import Result

RELEASES = {
    file.parent: json.loads(file.read_text())
    for file in sorted(Path(__file__).parent.glob("stored/*/expected.json"))
}


@pytest.fixture
def expected(request, tmp_path, monkeypatch):
    """What a release itself got from its files, of which the working folder has a copy."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return RELEASES[request.param]


def each_release(releases=RELEASES):
    return pytest.mark.parametrize("expected", releases, indirect=True, ids=lambda r: r.name)


def each_stored(kind):
    cases = [(release, source) for release, stored in RELEASES.items() for source in stored[kind]]
    names = [f"{release.name}/{source}" for release, source in cases]
    return pytest.mark.parametrize(("expected", "source"), cases, indirect=["expected"], ids=names)


def saved_again(source):
    kinesica.load(source).save("again.safetensors")
    return kinesica.load(source), kinesica.load("again.safetensors")


def assert_pose(generator, pose):
    positions = generator.animate("speech.flac", seed=1).positions()
    np.testing.assert_allclose(positions[60], pose, atol=1e-3 * np.ptp(pose))


@each_stored("forecasts")
def test_a_crowd_model_forecasts_as_it_did(expected, source):
    parts = dict(expected["forecasts"][source])
    history = parts.pop("history")
    for model in saved_again(source):
        forecast = model.forecast(history, 0.4, 3)
        for part, values in parts.items():
            np.testing.assert_allclose(getattr(forecast, part), values, atol=1e-5, err_msg=part)


@each_stored("poses")
def test_a_gesture_model_moves_as_it_did(expected, source):
    for generator in saved_again(source):
        assert_pose(generator, expected["poses"][source])


@each_release()
def test_every_result_is_read_and_compared(expected, cli):
    records = {file.parent: json.loads(file.read_text()) for file in Path().rglob("result.json")}
    assert cli("compare", "runs", "-o", "table.csv").status == 0
    table = pd.read_csv("table.csv")
    assert len(table) == len(records) >= 5
    for folder, record in records.items():
        del record["format_version"]
        assert record.items() <= vars(Result.read(folder)).items()
        for name, value in record["metrics"].items():
            assert np.isclose(table[name], value).any()


@each_release([release for release in RELEASES if release.name != version("kinesica")])
def test_an_earlier_releases_run_is_neither_reused_nor_replaced(expected, cli):
    record = Path("runs/gp/result.json").read_text()
    outcome = cli("crowd", *json.loads(record)["overrides"], "hydra.run.dir=runs/gp")
    assert outcome.status == 1
    assert "made by kinesica 0." in outcome.err
    assert Path("runs/gp/result.json").read_text() == record


@each_stored("studies")
def test_a_study_resumes_with_every_vote_and_the_same_taste(expected, source):
    stored = expected["studies"][source]
    assert_pose(kinesica.load(source), stored["pose"])
    votes = pd.read_csv(f"{source}/votes.csv")
    with kinesica.Study(kinesica.load(stored["model"]), ["speech.flac"], source) as study:
        assert_pose(study.best(), stored["pose"])
        assert study.learned() == stored["learned"]
        study.tell(study.ask("Cy"), "tie")
        study.save()
    resaved = pd.read_csv(f"{source}/votes.csv")
    assert len(resaved) == len(votes) + 1
    pd.testing.assert_frame_equal(resaved[votes.columns][:-1], votes)


@each_release()
def test_a_ranking_resumes_with_the_same_scores(expected):
    generators = {name: kinesica.load(f"runs/{name}") for name in expected["ranking"]}
    with kinesica.Ranking(generators, ["speech.flac"], "ranking") as ranking:
        scores = {name: elo.value for name, elo in ranking.scores().items()}
        ranking.save()
    assert scores == pytest.approx(expected["ranking"], abs=0.01)
