from collections import defaultdict
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from kinesica.preference.callback import TuneByDuels
from kinesica.preference.dbgd import DBGD


@dataclass
class Target:
    module: nn.Module
    place: float
    trials: int = 1

    def loss(self, candidate, trial, take):
        return abs(float(candidate) - self.place)


def fit(validation, first_process=True, **options):
    """On a line, DBGD walks to 1 in steps of a quarter."""
    module, curves = nn.ParameterList([torch.zeros(1)]), defaultdict(list)
    prepared = DBGD(module, 0.25, 0.25), [Target(module, place) for place in (1, validation, 3)]

    def log_metrics(metrics, step):
        for tag, value in metrics.items():
            curves[tag].append(value)

    loggers = [SimpleNamespace(log_metrics=log_metrics)]
    trainer = SimpleNamespace(is_global_zero=first_process, callback_metrics={}, loggers=loggers)
    TuneByDuels(lambda: prepared, 30, **options).on_fit_end(trainer, None)
    metrics = {
        name.removeprefix("duel_metric/"): float(v) for name, v in trainer.callback_metrics.items()
    }
    return module[0].item(), metrics, curves


def test_metrics_and_curves():
    place, metrics, curves = fit(validation=2)
    assert place == 1
    assert metrics == {
        "kept": 1,
        "before": 1,
        "after": 0,
        "held_out_before": 3,
        "held_out_after": 2,
        "gain": 1,
        "held_out_gain": 1 / 3,
    }
    assert curves["duels/metric"][-1] == 0
    assert curves["duels/win_rate"][-1] == pytest.approx(4 / 30)
    assert curves["duels/regret"] == [0.25 * duel for duel in range(1, 31)]


def test_a_result_that_validates_worse_is_dropped_unless_always_kept(caplog):
    place, metrics, _ = fit(validation=-1)
    assert (place, metrics["kept"], metrics["after"]) == (0, 0, 1)
    assert fit(validation=-1, always_keep=True)[0] == 1
    (warning,) = caplog.records
    assert (warning.levelname, "dropped" in warning.message) == ("WARNING", True)


def test_other_processes_do_nothing():
    assert fit(validation=2, first_process=False) == (0, {}, {})
