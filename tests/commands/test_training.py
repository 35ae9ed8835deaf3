"""Both jobs under the shared trainer: callbacks, kills, full disks and DDP."""

import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from kinesica.commands.conf import read_conf
from kinesica.crowd.fitting.training import MixtureTraining

JOBS = {
    "crowd": "crowd evaluation=entropy dataset.people=20 model.width=16 model.components=2 "
    "model.paths=3 interaction.neighbours=2 strategy.steps=20 strategy.batch_size=16",
    "gesture": "gesture dataset.takes=3 dataset.seconds=8 model.hidden=12 model.factors=8 "
    "recipe.bottom_epochs=1 recipe.top_epochs=1 recipe.rollout_epochs=2 recipe.batches=2 "
    "recipe.rollouts=4 evaluation.baselines=false evaluation.seeds=1 preview=0",
}
MISHAP = """
import os, resource, signal
import pytorch_lightning as pl

class Mishap(pl.Callback):
    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == 7 and os.environ.get("MISHAP") == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if trainer.global_step == 7 and os.environ.get("MISHAP") == "full log":
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))

    def on_fit_end(self, *_):
        if os.environ.get("MISHAP") == "full model":
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, -1))
"""


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    if sys.platform == "linux":
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


def apart(folder, *arguments, mishap=""):
    """Run a command line in a process of its own."""
    command, env = [sys.executable, "-m", "kinesica", *arguments], os.environ | {"MISHAP": mishap}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@contextmanager
def files_up_to(size):
    """Larger files cannot be written, as on a disk that is full."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def weights(run):
    return load_file(run / "model.safetensors")


def curves(run):
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    return {tag: [point.step for point in board.Scalars(tag)] for tag in board.Tags()["scalars"]}


@pytest.mark.parametrize(("job", "mishap"), [("crowd", "full log"), *((j, "kill") for j in JOBS)])
def test_a_job_resumes_to_the_same_model(cli, tmp_path, job, mishap):
    (tmp_path / "mishap.py").write_text(MISHAP)
    command = [*JOBS[job].split(), "+callbacks.mine._target_=mishap.Mishap", "hydra.run.dir=run"]
    stopped = apart(tmp_path, *command, mishap=mishap)
    if mishap == "kill":
        assert stopped.returncode == -signal.SIGKILL
    else:
        assert (stopped.returncode, stopped.stderr.count("\n")) == (1, 1)
        assert "File too large" in stopped.stderr
    assert torch.load(tmp_path / "run" / "checkpoint.ckpt", weights_only=True)["global_step"] == 6

    assert cli(*command).status == cli(*JOBS[job].split(), "hydra.run.dir=unbroken").status == 0
    resumed, unbroken = weights(tmp_path / "run"), weights(tmp_path / "unbroken")
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    steps = curves(tmp_path / "run")["validation/loss" if job == "crowd" else "bottom/validation"]
    assert steps.count(1) == 1  # the first epoch was not trained again


def test_a_checkpoint_that_does_not_fit_on_the_disk_is_named(cli, tmp_path):
    command = [*JOBS["crowd"].split(), "hydra.run.dir=run"]
    with files_up_to(50_000):
        ran = cli(*command)
    assert (ran.status, ran.err.count("\n")) == (1, 1)
    assert "File too large" in ran.err
    assert "checkpoint.ckpt" in ran.err
    assert not list(tmp_path.rglob("*.ckpt"))


def test_a_model_that_does_not_fit_on_the_disk_keeps_its_checkpoint(cli, tmp_path, monkeypatch):
    (tmp_path / "filling.py").write_text(MISHAP)
    command = [*JOBS["crowd"].split(), "+callbacks.mine._target_=filling.Mishap"]
    monkeypatch.setenv("MISHAP", "full model")
    with files_up_to(resource.RLIM_INFINITY):
        ran = cli(*command, "hydra.run.dir=run")
    assert (ran.status, ran.err.count("\n")) == (1, 1)
    assert "model.safetensors" in ran.err
    assert torch.load(tmp_path / "run" / "checkpoint.ckpt", weights_only=True)["global_step"] == 20


def test_callbacks_and_trainer_arguments_come_from_the_command_line(cli, tmp_path):
    settings = ["callbacks=[early_stopping,learning_rate]", "+trainer.log_every_n_steps=1"]
    never_enough = "+callbacks.early_stopping.min_delta=1000"
    assert cli(*JOBS["crowd"].split(), *settings, never_enough, "hydra.run.dir=run").status == 0
    logged = curves(tmp_path / "run")
    assert logged["validation/loss"] == logged["train/loss"] == [1, 3, 5, 7]
    assert logged["lr-AdamW/pg1"] == list(range(8))


def test_two_processes_train_in_a_sweep_and_diverge_in_one_line(tmp_path):
    sweep = ["-m", "optimizer.lr=1e30,0.005", "hydra.sweep.dir=ddp"]
    ran = apart(tmp_path, *JOBS["crowd"].split(), "trainer=ddp", *sweep)
    launching, _, _, header, failure = ran.stderr.splitlines()
    assert "Launching 2 jobs" in launching
    assert "1 of 2 jobs failed" in header
    assert failure.endswith("Training diverged in epoch 0: give the optimizer a lower lr.")

    (model,) = tmp_path.glob("ddp/*/model.safetensors")
    assert curves(model.parent)["validation/loss"] == list(range(1, 20, 2))
    assert json.loads((model.parent / "result.json").read_text())["status"] == "finished"
    assert weights(model.parent)["network.norm.bias"].any()  # it starts at zero


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("crowd strategy=joint interaction=none trainer=ddp", "no Lightning trainer"),
        ("crowd strategy=joint interaction=none callbacks=early_stopping", "no Lightning trainer"),
        (f"{JOBS['crowd']} +trainer.max_epochs=3", "trainer.max_epochs cannot be set"),
        (f"{JOBS['crowd']} +trainer.logger=false", "trainer.logger cannot be set"),
        (f"{JOBS['crowd']} +callbacks.stop.patience=3", "callbacks.stop needs a _target_"),
        (f"{JOBS['crowd']} strategy.augmentation.noisy=2", "strategy.augmentation.noisy must"),
        (f"{JOBS['gesture']} optimizer.lr=-1", "Invalid learning rate"),
        (f"{JOBS['gesture']} +trainer.gradient_clip_val=1", "gradient clipping is not supported"),
    ],
    ids=lambda text: text.split()[-1],
)
def test_a_setting_that_cannot_act_is_refused(cli, command, complaint):
    ran = cli(*command.split())
    assert (ran.status, ran.err.count("\n")) == (1, 1)
    assert complaint in ran.err


def test_the_job_trains_as_long_as_python_does():
    assert read_conf("crowd/config")["training_steps"] == MixtureTraining().steps
