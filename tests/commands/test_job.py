"""What the frame does around a job, with a stand-in for the job's own work."""

import errno
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml

from kinesica import InputError
from kinesica.commands import crowd, job

RUN = "crowd", "hydra.run.dir=run"


@pytest.fixture
def work(monkeypatch):
    """The stand-in. Seed 13 crashes after a checkpoint, and 14 is refused."""
    work = SimpleNamespace(seeds=[], data="abc", metrics={"extra": float("nan")})

    def main(config, dataset, run, **built):
        work.seeds.append(config.seed)
        if config.seed == 13 and not run.checkpoint_path.exists():
            run.checkpoint_path.touch()
            raise ZeroDivisionError("unlucky")
        if config.seed == 14:
            raise InputError("Fourteen is refused.")
        run.save_model(SimpleNamespace(save=lambda path: path.write_text("weights")))
        return {"ade": torch.rand(())} | work.metrics

    def read_data(config):
        return None, {"checksum": "test", "unit": "m", "inputs": work.data}

    monkeypatch.setattr(crowd, "main", main)
    monkeypatch.setattr(crowd, "read_data", read_data)
    return work


def results(folder):
    records = [json.loads(file.read_text()) for file in Path(folder).rglob("result.json")]
    return sorted(records, key=lambda record: record["seed"])


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("[!.]*") if file.is_file()}


def refused(outcome, message):
    return outcome.status == 1 and message in outcome.err and outcome.err.count("\n") == 1


def test_a_run_records_what_is_needed_to_repeat_it(cli, work):
    outcome = cli("crowd", "seed=3", "hydra.run.dir=my run (é)")
    (record,) = results("my run (é)")
    cli("crowd", "-m", "seed=3,4", "hydra.sweep.dir=again")
    same_seed, other_seed = results("again")
    assert (record["status"], list(record["metrics"])) == ("finished", ["ade"])
    assert same_seed["metrics"] == record["metrics"] != other_seed["metrics"]
    assert record["data"] == {"checksum": "test", "unit": "m", "inputs": "abc"}
    assert record["versions"]["torch"] == torch.__version__
    assert record["settings"]["dataset"] == "simulated"
    assert "${" not in str(record["settings"])
    assert yaml.safe_load(Path("my run (é)/config.yaml").read_text())["seed"] == 3
    assert f"{record['metrics']['ade']:.3f}" in outcome.out
    assert "undefined on this data: extra" in outcome.err


@pytest.mark.parametrize("key", ["hydra.run.dir", "hydra.sweep.dir"])
@pytest.mark.parametrize("mode", [[], ["-m"]])
@pytest.mark.parametrize("folder", ["2024_01_15", "~/run", "a,b", "1e3", "[x]", "true", "$HOME"])
def test_a_folder_is_used_as_typed(cli, work, tmp_path, monkeypatch, key, mode, folder):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert cli("crowd", *mode, f"{key}={folder}").status == 0
    assert len(results(Path(folder).expanduser())) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["home" if "~" in folder else folder]


def test_a_comma_in_a_path_sweeps_only_if_there_is_no_such_path(cli, work):
    Path("a,b.csv").touch()
    for typed, paths in {"a,b.csv": ["a,b.csv"], "2024_01,007": ["007", "2024_01"]}.items():
        cli("crowd", "-m", "dataset=file", f"dataset.path={typed}", f"hydra.sweep.dir=s/{typed}")
        assert sorted(r["settings"]["dataset.path"] for r in results(f"s/{typed}")) == paths


@pytest.mark.parametrize("setting", ["hydra.run.dir='~/run'", "experiment=2024"])
def test_a_tilde_is_the_home_folder_in_quotes_and_in_a_config(cli, work, monkeypatch, setting):
    monkeypatch.setenv("HOME", "home")
    Path("experiment").mkdir()
    Path("experiment/2024.yaml").write_text("# @package _global_\nhydra: {run: {dir: ~/run}}")
    assert cli("crowd", "-cd", ".", setting).status == 0
    assert len(results("home/run")) == 1


def test_a_job_may_be_given_a_name(cli, work):
    assert cli("crowd", "hydra.job.name=mine").status == 0
    assert results("outputs/mine")[0]["job"] == "crowd"


@pytest.mark.parametrize(("seed", "runs"), [(0, 1), (13, 2)], ids=["finished", "interrupted"])
def test_a_run_goes_on_where_its_visible_files_and_its_data_are_copied(cli, work, seed, runs):
    command = "crowd", f"seed={seed}", "dataset=file"
    cli(*command, "dataset.path=tracks.csv", "hydra.run.dir=run")
    shutil.copytree("run", "copy", ignore=shutil.ignore_patterns(".*"))
    assert cli(*command, "dataset.path=moved/tracks.csv", "hydra.run.dir=copy").status == 0
    assert work.seeds == [seed] * runs


def test_runs_never_overwrite_one_another(cli, work):
    cli("crowd"), cli("crowd")
    assert len(results("outputs")) == 2
    cli(*RUN)
    before = contents("run")
    assert refused(cli(*RUN, "seed=1"), "other settings (seed=0)")
    assert refused(cli(*RUN, "seed=-1"), "seed must be a whole number")
    assert contents("run") == before


@pytest.mark.parametrize(
    "name",
    [
        "config.yaml",
        "result.json",
        "inputs.json",
        "model.safetensors",
        "checkpoint.ckpt",
        "study.sqlite",
    ],
)
def test_a_run_overwrites_no_file_of_the_users(cli, work, name):
    Path("run").mkdir()
    Path("run", name).write_text("mine")
    assert refused(cli(*RUN), name)
    assert (contents("run"), work.seeds) == ({Path("run", name): b"mine"}, [])


def test_a_sweep_overwrites_no_file_of_the_users(cli, work):
    Path("multirun.yaml").write_text("_target_: kinesica.Joint")
    assert refused(cli("crowd", "-m", "hydra.sweep.dir=."), "multirun.yaml")
    assert Path("multirun.yaml").read_text() == "_target_: kinesica.Joint"


def test_a_run_may_share_a_folder_with_other_files(cli, work):
    for name in ("notes.txt", ".lock"):
        Path(name).write_text("mine")
    assert cli("crowd", "hydra.run.dir=.").status == 0
    assert Path("notes.txt").read_text() == Path(".lock").read_text() == "mine"


def test_a_refused_run_gives_its_folder_to_the_mended_command(cli, work):
    assert cli(*RUN, "seed=14").err == "kinesica: Fourteen is refused.\n"
    assert cli(*RUN, "seed=15").status == 0


@pytest.mark.parametrize("seed", [0, 13], ids=["finished", "interrupted"])
def test_work_on_other_data_or_by_another_release_is_kept_and_not_reused(
    cli, work, monkeypatch, seed
):
    cli(*RUN, f"seed={seed}")
    before = contents("run")
    work.data = "edited"
    assert refused(cli(*RUN, f"seed={seed}"), "the data has changed")
    with monkeypatch.context() as patch:
        patch.setattr(job, "version", lambda package: "99")
        assert refused(cli(*RUN, f"seed={seed}"), "this is 99")
    assert (contents("run"), work.seeds) == (before, [seed])
    work.data = "abc"
    assert cli(*RUN, f"seed={seed}").status == 0


def test_a_result_is_not_reused_after_the_users_code_has_changed(cli, work):
    command = *RUN, "+extra._target_=my_edited_module.Mine"
    Path("my_edited_module.py").write_text("class Mine: pace = 1")
    assert cli(*command).status == 0
    Path("my_edited_module.py").write_text("class Mine: pace = 2")
    assert refused(cli(*command), "my_edited_module.py has changed")
    cli(*command, "seed=1", "hydra.run.dir=edited")
    assert cli("compare", ".").out.split()[:2] == ["code", "runs"]


def test_a_run_that_lost_its_model_says_so_and_trains_again(cli, work):
    cli(*RUN), cli(*RUN)
    Path("run/model.safetensors").unlink()
    outcome = cli(*RUN)
    assert "lacks its model.safetensors" in outcome.err
    assert (work.seeds, Path("run/model.safetensors").exists()) == ([0, 0], True)
    Path("run/model.safetensors").write_text("another model")
    assert "model.safetensors would be overwritten" in cli(*RUN).err


@pytest.mark.parametrize("value", [float("nan"), float("inf")])
def test_a_run_without_a_headline_metric_has_failed(cli, work, value):
    work.metrics = {"fde": value}
    assert refused(cli(*RUN), "fde came out as NaN or infinite")
    assert results("run")[0]["status"] == "failed"
    assert "no finished run" in cli("compare", "run").err


def test_a_full_disk_is_one_line_that_names_the_file(cli, work, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert refused(cli(*RUN), f"No space left on device: '{Path('run').resolve()}")


def test_a_sweep_names_every_failure_and_a_repeat_runs_only_those(cli, work, tmp_path):
    sweep = ["crowd", "-m", "seed=13,14,15", "hydra.sweep.dir=sweep"]
    outcome = cli(*sweep)
    assert outcome.status == 1
    assert "seed=13: ZeroDivisionError: unlucky" in outcome.err
    assert "seed=14: Fourteen is refused." in outcome.err
    crashed, _, finished = results("sweep")
    assert 'raise ZeroDivisionError("unlucky")' in crashed["traceback"]
    assert finished["status"] == "finished"

    assert "1 of 3 jobs failed" in cli(*sweep).err
    assert work.seeds == [13, 14, 15, 13, 14]
    assert not list(tmp_path.rglob("checkpoint.ckpt"))


def test_a_sweep_can_grow_in_its_folder(cli, work):
    cli("crowd", "-m", "seed=1,2", "hydra.sweep.dir=sweep")
    cli("crowd", "-m", "seed=0,1,2", "hydra.sweep.dir=sweep")
    assert work.seeds == [1, 2, 0]


def test_a_sweep_may_set_a_key_that_the_default_option_lacks(cli, work):
    cli("crowd", "-m", "interaction=weighted_mean,resampling", "interaction.readout.alpha=0.5")
    overrides = sorted(record["overrides"] for record in results("."))
    assert overrides == [
        [f"interaction={option}", "interaction.readout.alpha=0.5"]
        for option in ("resampling", "weighted_mean")
    ]


def test_a_sweep_over_nothing_is_refused(cli, work):
    assert "no jobs" in cli("crowd", "-m", "seed=range(0)").err
