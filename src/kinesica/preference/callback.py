"""The Lightning callback that tunes a model by duels once its training has ended."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pytorch_lightning as pl
import torch

from kinesica.base.progress import track
from kinesica.preference.duel import Tuner, adopt, candidate_of
from kinesica.preference.simulate import Objective, mean_loss, simulate_duels

log = logging.getLogger(__name__)


@dataclass(eq=False)
class TuneByDuels(pl.Callback):
    """Runs simulated duels on the first process when fitting ends.

    The curves go to the trainer's loggers, and the outcome to `trainer.callback_metrics`.

    Args:
        prepare: Gives the tuner and three objectives: one for the duels, one on validation data,
            which decides whether the result is kept, and one that is only reported. It is called
            when fitting ends, so it sees the trained weights, back on the CPU.
        duels: How many are judged.
        flip: The share of the judge's answers that are reversed.
        always_keep: Whether to keep the result whatever the validation data says.
        seed: Fixes the order of the trials, and which answers are reversed.
    """

    prepare: Callable[[], tuple[Tuner, Sequence[Objective]]]
    duels: int
    flip: float = 0.0
    always_keep: bool = False
    seed: int = 0

    def on_fit_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        # Unlike on_train_end, this hook also fires when a resumed run has no training left to do.
        # `pl_module.log` is not allowed in it.
        if not trainer.is_global_zero:
            return
        tuner, (train, validation, test) = self.prepare()
        before = candidate_of(train.module)
        for step, curves in enumerate(self._duel(tuner, train), start=1):
            for logger in trainer.loggers:
                logger.log_metrics(curves, step)
        after = tuner.best()
        kept = self.always_keep or mean_loss(validation, after) < mean_loss(validation, before)
        if not kept:
            log.warning(
                "The tuning was dropped, since it did not improve the validation data: the model "
                "is as it was trained. With always_keep it would stay."
            )
            after = before
        metrics = {"kept": float(kept)}
        for prefix, objective in {"": train, "held_out_": test}.items():
            old, new = mean_loss(objective, before), mean_loss(objective, after)
            # Only the relative gain can be compared between judges and between sets of trials.
            gain = (old - new) / abs(old) if old else 0.0
            metrics |= {f"{prefix}before": old, f"{prefix}after": new, f"{prefix}gain": gain}
        adopt(train.module, after)
        trainer.callback_metrics.update(  # Lightning hands these back from a spawned process
            {f"duel_metric/{k}": torch.tensor(v, dtype=torch.double) for k, v in metrics.items()}
        )

    def _duel(self, tuner: Tuner, objective: Objective) -> Iterator[dict[str, float]]:
        """After each duel: the winner's loss, the second side's win rate and the regret.

        The regret is Σ_t ε(first_t) + ε(second_t), with ε a candidate's excess loss over the best
        candidate seen by then on that trial.
        """
        outcomes = simulate_duels(
            tuner, objective.loss, self.duels, objective.trials, self.flip, self.seed
        )
        lowest = [math.inf] * objective.trials
        wins = regret = 0.0
        for step, outcome in enumerate(track(outcomes, "Duels", self.duels), start=1):
            better = min(outcome.first, outcome.second)
            lowest[outcome.trial] = min(lowest[outcome.trial], better)
            regret += outcome.first + outcome.second - 2 * lowest[outcome.trial]
            wins += outcome.answer == "second"
            yield {"duels/metric": better, "duels/win_rate": wins / step, "duels/regret": regret}
