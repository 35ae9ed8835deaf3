"""The shared set-up, on a model of one weight."""

import errno
import itertools
import os
import signal

import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer.record_writer import RecordWriter

from kinesica.base.errors import InputError
from kinesica.training.batches import RandomBatches
from kinesica.training.callbacks import RestoreBest
from kinesica.training.logger import FolderLogger
from kinesica.training.trainer import Trainer


class Ones(RandomBatches):
    def __init__(self, identity=""):
        super().__init__(1, identity)

    def draw(self, epoch, rank):
        return itertools.repeat(torch.ones(1))

    def validation_batch(self):
        return torch.ones(1)


class Counter(pl.LightningModule):
    """Its weight counts the steps. `losses` are those of each epoch's validation."""

    def __init__(self, losses):
        super().__init__()
        self.weight, self.losses = torch.nn.Parameter(torch.zeros(())), losses

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1)

    def training_step(self, batch):
        return -self.weight * batch.sum()

    def validation_step(self, batch):
        self.log("loss", self.losses[self.current_epoch])
        return {"loss": self.losses[self.current_epoch]}


class At(pl.Callback):
    def __init__(self, epoch, action):
        self.epoch, self.action = epoch, action

    def on_train_epoch_start(self, trainer, module):
        if trainer.current_epoch == self.epoch:
            self.action()


def crash():
    raise MemoryError


def steps(losses, *callbacks, identity="", **options):
    module = Counter([float(loss) for loss in losses])
    Trainer(Ones(identity), len(losses), callbacks=callbacks, **options).run(module)
    return module.weight.item()


def test_by_default_nothing_is_printed_or_written(tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    random = torch.get_rng_state()
    assert steps([3, 2, 1]) == 3
    assert (*capfd.readouterr(), list(recwarn), list(tmp_path.iterdir())) == ("", "", [], [])
    assert torch.equal(random, torch.get_rng_state())


@pytest.mark.parametrize(
    ("losses", "options", "kept"),
    [
        ([3, 1, 2], {}, 2),
        ([-1, -3, -2], {}, 2),
        ([1, 3, 2, 4], {"first_epoch": 1}, 3),
        ([2, 1, 1.05, 1.15], {"tolerance": 0.1}, 3),
    ],
)
def test_the_best_epoch_is_kept_across_a_crash(tmp_path, losses, options, kept):
    checkpoint = tmp_path / "{any} name"
    with pytest.raises(MemoryError):
        steps(losses, RestoreBest("loss", **options), At(2, crash), checkpoint=checkpoint)
    for _ in ("with epochs left", "with none left"):
        best = RestoreBest("loss", **options)
        assert steps(losses, best, At(1, crash), checkpoint=checkpoint) == kept
    assert list(tmp_path.iterdir()) == [checkpoint]
    assert torch.load(checkpoint, weights_only=True)["global_step"] == len(losses)


def test_a_run_that_stopped_early_stays_stopped(tmp_path):
    for _ in range(2):
        stop = EarlyStopping("loss", patience=2)
        assert steps([1, 2, 2, 0, 0], stop, checkpoint=tmp_path / "last.ckpt") == 3


def test_watching_what_is_never_logged_is_reported(caplog):
    assert steps([1, 2], EarlyStopping("los", strict=False)) == 2
    assert "'los' was never logged" in caplog.text


def test_a_foreign_checkpoint_is_refused_and_kept(tmp_path):
    checkpoint = tmp_path / "last.ckpt"
    steps([1], checkpoint=checkpoint)
    with pytest.raises(InputError, match="other data or settings"):
        steps([1], identity="changed", checkpoint=checkpoint)
    checkpoint.write_text("notes")
    with pytest.raises(InputError, match="damaged"):
        steps([1], checkpoint=checkpoint)
    assert checkpoint.read_text() == "notes"


def test_a_loss_that_is_not_finite_is_never_saved(tmp_path):
    module = Counter([1.0, torch.nan, 1.0])
    with pytest.raises(InputError, match="diverged in epoch 1"):
        Trainer(Ones(), 3, checkpoint=tmp_path / "last.ckpt").run(module)
    assert module.weight == 0
    assert torch.load(tmp_path / "last.ckpt", weights_only=True)["global_step"] == 1


@pytest.mark.parametrize(
    ("number", "outcome", "status"),
    [(signal.SIGINT, KeyboardInterrupt, None), (signal.SIGTERM, SystemExit, 143)],
)
def test_a_signal_is_never_taken_for_success(number, outcome, status):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(outcome) as stop:
        steps([1, 1, 1], At(1, lambda: signal.raise_signal(number)))
    assert getattr(stop.value, "code", None) == status
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler


def test_a_rank_from_slurm_changes_nothing(tmp_path, monkeypatch):
    for name, value in {"NTASKS": "4", "PROCID": "3", "LOCALID": "3", "JOB_NAME": "x"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setattr(pl.utilities.rank_zero_only, "rank", 3)  # as read at import
    folder = tmp_path / "$HOME"
    steps([2, 1], logger=FolderLogger(folder), checkpoint=tmp_path / "last.ckpt")
    assert [x.value for x in EventAccumulator(str(folder)).Reload().Scalars("loss")] == [2, 1]
    assert (tmp_path / "last.ckpt").exists()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_log_that_cannot_be_written_is_an_os_error(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    fill = At(1, lambda: monkeypatch.setattr(RecordWriter, "write", full))
    with pytest.raises(OSError, match="No space left"):
        steps([3, 2, 1], fill, logger=FolderLogger(tmp_path), checkpoint=tmp_path / "last.ckpt")
    assert steps([3, 2, 1], At(0, crash), checkpoint=tmp_path / "last.ckpt") == 3


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ({"devices": 0}, "devices must be"),
        ({"max_epochs": 3}, "max_epochs cannot be set"),
        ({"max_tim": 3}, "max_tim"),
        ({"precision": "low"}, "'low' is invalid"),
    ],
)
def test_a_bad_setting_is_refused(setting, complaint):
    with pytest.raises(InputError, match=complaint):
        steps([1], **setting)
