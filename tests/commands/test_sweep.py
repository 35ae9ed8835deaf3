"""Real jobs in real processes: launchers, a kill, TensorBoard's page and an installed copy."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
QUICK = {
    "crowd": ["crowd", "evaluation=entropy", "strategy=joint", "dataset.people=40"],
    "gesture": [
        "gesture",
        *(f"recipe.{stage}_epochs=1" for stage in ("bottom", "top", "rollout")),
        "recipe.batches=3",
        "preview=0",
    ],
}
GRID = [*QUICK["crowd"], "-m", "interaction=none,weighted_mean", "seed=0,1"]


def kinesica(*arguments, **options):
    command = [sys.executable, "-m", "kinesica", *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def metrics(folder):
    files = folder.glob("*/result.json")
    return {file.parent.name: json.loads(file.read_text())["metrics"] for file in files}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    kinesica(*GRID, f"hydra.sweep.dir={folder}")
    assert len(metrics(folder)) == 4
    return folder


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_every_launcher_gives_the_same_results(grid, tmp_path, launcher):
    kinesica(*GRID, f"hydra/launcher={launcher}", f"hydra.sweep.dir={tmp_path}")
    assert metrics(tmp_path) == metrics(grid)


def test_a_gesture_sweep_is_the_same_in_parallel(cli, tmp_path):
    sweep = [*QUICK["gesture"], "-m", "seed=0,1"]
    cli(*sweep, "hydra.sweep.dir=sequence")
    kinesica(*sweep, "hydra/launcher=joblib", "hydra.sweep.dir=parallel", cwd=tmp_path)
    first, second = metrics(tmp_path / "sequence").values()
    assert first != second
    assert metrics(tmp_path / "parallel") == metrics(tmp_path / "sequence")


def test_a_parallel_job_can_start_ddp_processes_of_its_own(tmp_path):
    parallel = ["-m", "hydra/launcher=joblib", f"hydra.sweep.dir={tmp_path}"]
    kinesica(*QUICK["gesture"], "trainer=ddp", *parallel)
    (scores,) = metrics(tmp_path).values()
    assert scores["gesture/speed"] > 0


def test_a_killed_sweep_ends_with_the_same_table_and_repeats_nothing(cli, grid, tmp_path):
    arguments = [*GRID, f"hydra.sweep.dir={tmp_path}"]
    sweep = subprocess.Popen([sys.executable, "-m", "kinesica", *arguments])
    while len(list(tmp_path.glob("*/config.yaml"))) < 2 and sweep.poll() is None:
        time.sleep(0.01)
    sweep.kill()
    assert sweep.wait() == -signal.SIGKILL
    done = {file: file.stat().st_mtime_ns for file in tmp_path.glob("*/result.json")}
    assert 0 < len(done) < 4

    assert cli(*arguments).status == 0
    assert cli("compare", tmp_path).out == cli("compare", grid).out
    assert done == {file: file.stat().st_mtime_ns for file in done}


def test_tensorboard_shows_the_swept_settings_and_the_final_metrics(grid, page):
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", grid, "--load_fast=false"]
    server = subprocess.Popen(
        [*command, "--host=127.0.0.1", "--port=0"], stderr=subprocess.PIPE, text=True
    )
    try:
        address = next(m[0] for line in server.stderr if (m := re.search(r"http://127\S+", line)))
        # TensorBoard offers the page only once it has read the logs.
        for _ in range(100):
            groups = page.request.post(
                f"{address}data/plugin/hparams/session_groups",
                data={"sliceSize": 9, "allowedStatuses": ["STATUS_SUCCESS"]},
            )
            if groups.ok and groups.json().get("totalSize") == 4:
                break
            time.sleep(0.3)
        page.goto(f"{address}#hparams")
        table = page.locator("tf-hparams-table-view")
        table.get_by_text("weighted_mean", exact=True).first.wait_for()
        for text in ["interaction", "seed", "Final/entropy"]:
            assert table.get_by_text(text, exact=True).first.is_visible()
        for run in metrics(grid).values():
            assert table.get_by_text(f"{run['entropy']:#.5g}").first.is_visible()
        tags = page.request.get(f"{address}data/plugin/scalars/tags").json()
        assert sorted(tags) == sorted(f"{name}/tensorboard" for name in metrics(grid))
        for run in tags.values():
            assert sorted(run)[0] == "Final/entropy"
            assert "train/log_likelihood" in run
    finally:
        server.kill()


def install(package, site):
    """Install `package` alone into the folder `site`, and give the names of its files."""
    alone = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    pip = [sys.executable, "-m", "pip", "-q", "install", *alone, "--target", site, package]
    subprocess.run(pip, check=True)
    return {file.relative_to(site).as_posix() for file in (site / "kinesica").rglob("*")}


def test_an_install_from_git_has_the_configs_and_the_shipped_model(tmp_path):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("this is not a git checkout")
    files = install(f"git+{REPOSITORY.as_uri()}", tmp_path)
    assert {"kinesica/conf/crowd/config.yaml", "kinesica/crowd/pedestrians.safetensors"} <= files


def test_an_installed_copy_runs_both_jobs_from_any_folder(tmp_path):
    site = tmp_path / "site"
    assert "kinesica/crowd/pedestrians.safetensors" in install(REPOSITORY, site)

    (tmp_path / "mine" / "experiment").mkdir(parents=True)
    (tmp_path / "mine" / "experiment" / "own.yaml").write_text("# @package _global_\nseed: 7")
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    for job, arguments in QUICK.items():
        kinesica(*arguments, "experiment=own", "-cd", "mine", f"hydra.run.dir={job}", **elsewhere)
        assert json.loads((tmp_path / job / "result.json").read_text())["seed"] == 7
    assert str(site / "kinesica/conf") in kinesica("crowd", "--cfg", "hydra", **elsewhere)
