import json
from pathlib import Path

import numpy as np
import pytest

import kinesica
from kinesica.crowd.data.drone import drone_benchmark
from kinesica.crowd.evaluation.displacement import Displacement

SIZES = {"train/yard_0": 0.03, "test/yard_1": 0.05, "test/gate_0": 0.02}


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    """A benchmark of people who walk at 0.5 m a step for 8 steps, and then stop dead."""
    monkeypatch.setenv("KINESICA_DATA", str(tmp_path))
    folder, sizes = tmp_path / "sdd_benchmark", ["File\tVersion\tRatio"]
    for name, size in SIZES.items():
        file = folder / f"{name}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        rows = (f"{12 * (p + k)} {p}.0 {min(k, 7) / 2} {2 * p}" for p, k in np.ndindex(10, 20))
        file.write_text("\n".join(rows))
        sizes += [f"{file.stem}.jpg\tA\t{size}", f"{file.stem}.jpg\tB\t1"]
    (folder / "H_SDD.txt").write_text("\n".join(sizes))
    return folder


def test_a_run_scores_each_scene_in_its_own_pixels_and_says_so(cli, made_up):
    choice = "experiment=benchmark", "model=constant_velocity"
    outcome = cli("crowd", *choice, "dataset=sdd", "hydra.run.dir=runs/sdd")
    metrics = json.loads(Path("runs/sdd/result.json").read_text())["metrics"]
    assert metrics["fde"] == pytest.approx(np.mean([6 / 0.05, 6 / 0.02]))
    assert metrics["social_force/fde"] == pytest.approx(metrics["fde"], rel=0.01)
    assert "are in px" in outcome.out
    cli("crowd", *choice, "dataset=simulated", "dataset.people=30", "hydra.run.dir=runs/metres")
    assert "On some of the data, ade" in cli("compare", "runs").out
    assert "different units" in cli("compare", "runs", "--average", "dataset").err


def test_validation_people_come_from_the_training_scenes(made_up):
    dataset = drone_benchmark(validation=0.2)
    assert [scene.ids.tolist() for scene in dataset.validation] == [["8", "9"]]
    assert (len(dataset.train[0].ids), dataset.unit, dataset.train[0].dt) == (8, "m", 0.4)


@pytest.mark.parametrize("content", [None, "", "File\tRatio\nx\t1", "File\tVersion\tRatio"])
def test_missing_pixel_sizes_are_refused(made_up, content):
    sizes = made_up / "H_SDD.txt"
    sizes.unlink() if content is None else sizes.write_text(content)
    with pytest.raises(kinesica.InputError, match=r"download sdd|no pixel size"):
        drone_benchmark()


def test_the_real_benchmark_has_its_known_cases(data):
    metrics = Displacement()(kinesica.ConstantVelocity(), drone_benchmark()).metrics
    assert metrics["cases"] == 2829
    assert metrics["linear_filter/ade"] < metrics["ade"] == pytest.approx(19.74, abs=0.01)
