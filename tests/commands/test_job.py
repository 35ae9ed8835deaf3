"""What the frame does around a job, with a stand-in for the job's own work."""

import json

import pytest
import torch

from kinesica import InputError
from kinesica.commands import crowd


@pytest.fixture
def calls(monkeypatch):
    """The seeds that reached the job. Seed 13 crashes after a checkpoint, and 14 is refused."""
    seeds = []

    def main(config, run):
        seeds.append(config.seed)
        run.record_data(config.get("checksum", "abc"), "m")
        if config.seed == 13 and not run.checkpoint_path.exists():
            run.checkpoint_path.touch()
            raise ZeroDivisionError("unlucky")
        if config.seed == 14:
            raise InputError("Fourteen is refused.")
        return {"ade": torch.rand(()), "undefined": float("nan")}

    monkeypatch.setattr(crowd, "main", main)
    return seeds


def results(folder):
    records = [json.loads(file.read_text()) for file in folder.rglob("result.json")]
    return sorted(records, key=lambda record: record["seed"])


def test_a_run_records_what_is_needed_to_repeat_it(cli, calls, tmp_path):
    outcome = cli("crowd", "seed=3", "hydra.run.dir=my run (é)")
    (record,) = results(tmp_path / "my run (é)")
    expected = torch.rand((), generator=torch.Generator().manual_seed(3)).item()
    assert (record["status"], record["metrics"]) == ("finished", {"ade": expected})
    assert record["data"] == {"checksum": "abc", "unit": "m"}
    assert record["versions"]["torch"] == torch.__version__
    assert record["settings"]["dataset"] == "simulated"
    assert "seed: 3" in (tmp_path / "my run (é)" / "config.yaml").read_text()
    assert f"{expected:.3f}" in outcome.out


def test_runs_never_overwrite_one_another(cli, calls, tmp_path):
    cli("crowd"), cli("crowd")
    assert len(results(tmp_path / "outputs")) == 2
    cli("crowd", "hydra.run.dir=run")
    before = {file: file.read_bytes() for file in (tmp_path / "run").glob("*.*")}
    outcome = cli("crowd", "seed=1", "hydra.run.dir=run")
    assert outcome.status == 1
    assert "other settings" in outcome.err
    assert before == {file: file.read_bytes() for file in (tmp_path / "run").glob("*.*")}


def test_a_refused_run_gives_its_folder_to_the_mended_command(cli, calls):
    assert cli("crowd", "seed=14", "hydra.run.dir=run").err == "kinesica: Fourteen is refused.\n"
    assert cli("crowd", "seed=15", "hydra.run.dir=run").status == 0


def test_a_sweep_names_every_failure_and_a_repeat_runs_only_those(cli, calls, tmp_path):
    sweep = ["crowd", "-m", "seed=13,14,15", "hydra.sweep.dir=sweep"]
    outcome = cli(*sweep)
    assert outcome.status == 1
    assert "seed=13: ZeroDivisionError: unlucky" in outcome.err
    assert "seed=14: Fourteen is refused." in outcome.err
    crashed, _, finished = results(tmp_path / "sweep")
    assert 'raise ZeroDivisionError("unlucky")' in crashed["traceback"]
    assert finished["status"] == "finished"

    assert "1 of 3 jobs failed" in cli(*sweep).err
    assert calls == [13, 14, 15, 13, 14]
    assert not list(tmp_path.rglob("checkpoint.ckpt"))


def test_a_sweep_can_grow_in_its_folder(cli, calls):
    cli("crowd", "-m", "seed=1,2", "hydra.sweep.dir=sweep")
    cli("crowd", "-m", "seed=0,1,2", "hydra.sweep.dir=sweep")
    assert calls == [1, 2, 0]


def test_a_checkpoint_is_not_resumed_on_changed_data(cli, calls, monkeypatch):
    command = ["crowd", "seed=13", "+checksum=${oc.env:CONTENT}", "hydra.run.dir=run"]
    for content, status in [("old", 1), ("new", 1), ("new", 0)]:
        monkeypatch.setenv("CONTENT", content)
        assert cli(*command).status == status


def test_a_sweep_may_set_a_key_that_the_default_option_lacks(cli, calls, tmp_path):
    cli("crowd", "-m", "interaction=weighted_mean,resampling", "interaction.readout.alpha=0.5")
    overrides = sorted(record["overrides"] for record in results(tmp_path))
    assert overrides == [
        [f"interaction={option}", "interaction.readout.alpha=0.5"]
        for option in ("resampling", "weighted_mean")
    ]
