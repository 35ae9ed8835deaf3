"""The Lightning callback that tunes a model by duels once its training has ended."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pytorch_lightning as pl
import torch
from torch import nn

from kinesica.base.progress import Log, track
from kinesica.preference.duel import Tuner, adopt, candidate_of
from kinesica.preference.simulate import Arena, mean_loss, simulate_duels


@dataclass(frozen=True)
class Contest:
    """A module, its tuner, and the arena in which the duels are judged."""

    module: nn.Module
    tuner: Tuner
    arena: Arena
    validation: Arena
    """Decides whether the result is kept."""
    held_out: Arena
    """Only reported."""


class TuneByDuels(pl.Callback):
    """Run the duel loop on the first process when fitting ends, and leave the outcome in `metrics`.

    `prepare` is called then, so it sees the trained weights, which Lightning has by then moved
    back to the CPU.
    """

    def __init__(
        self,
        prepare: Callable[[], Contest],
        duels: int,
        log: Log,
        flip: float = 0.0,
        always_keep: bool = False,
        seed: int = 0,
    ) -> None:
        self.prepare = prepare
        self.duels = duels
        self.record = log  # Lightning puts its own `log` on every callback
        self.flip = flip
        self.always_keep = always_keep
        self.seed = seed
        self.metrics: dict[str, float] = {}

    def on_fit_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        # Unlike on_train_end, this hook also fires when a resumed run has no training left to do.
        if trainer.is_global_zero:
            self.tune()
            # This is what Lightning hands back from a spawned process.
            for name, value in self.metrics.items():
                trainer.callback_metrics[name] = torch.tensor(value, dtype=torch.float64)

    def tune(self) -> None:
        contest = self.prepare()
        before = candidate_of(contest.module)
        self._duel(contest)
        after = contest.tuner.best()
        check = contest.validation
        kept = self.always_keep or mean_loss(check, after) < mean_loss(check, before)
        if not kept:
            after = before
        self.metrics = {"duel_metric/kept": float(kept)}
        for prefix, arena in {"": contest.arena, "held_out_": contest.held_out}.items():
            old, new = mean_loss(arena, before), mean_loss(arena, after)
            # Only the gain is free of the judge's unit and of the level that the trials set.
            scores = {"before": old, "after": new, "gain": (old - new) / abs(old) if old else 0.0}
            self.metrics |= {f"duel_metric/{prefix}{name}": y for name, y in scores.items()}
        adopt(contest.module, after)

    def _duel(self, contest: Contest) -> None:
        """Log the winner's loss, the second side's win rate and the regret by duel.

        The regret is Σ_t ε(first_t) + ε(second_t), with ε a candidate's excess loss over the best
        candidate seen by then on that trial.
        """
        arena = contest.arena
        outcomes = simulate_duels(
            contest.tuner, arena.loss, self.duels, arena.trials, self.flip, self.seed
        )
        lowest = [math.inf] * arena.trials
        wins = regret = 0.0
        for step, outcome in enumerate(track(outcomes, "Duels", self.duels), start=1):
            better = min(outcome.first, outcome.second)
            lowest[outcome.trial] = min(lowest[outcome.trial], better)
            regret += outcome.first + outcome.second - 2 * lowest[outcome.trial]
            wins += outcome.answer == "second"
            self.record("duels/metric", better, step)
            self.record("duels/win_rate", wins / step, step)
            self.record("duels/regret", regret, step)
