"""The Lightning callback that tunes a model by duels once its training has ended."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pytorch_lightning as pl
from torch import Tensor, nn

from kinesica.base.progress import track
from kinesica.preference.duel import Tuner, adopt, candidate_of
from kinesica.preference.simulate import Loss, simulate_duels

Log = Callable[[str, float, int], None]
"""Takes a tag, a value and the duel's number."""


@dataclass(frozen=True)
class Contest:
    """What is tuned, by what, and how it is judged. Every loss is lower for better."""

    module: nn.Module
    tuner: Tuner
    loss: Loss
    trials: int
    validation: Callable[[Tensor], float] | None = None
    """Decides whether the result is kept. Without it, the result always is."""
    held_out: Callable[[Tensor], float] | None = None
    """Only reported."""


class TuneByDuels(pl.Callback):
    """Run the duel loop on the first process when fitting ends, and leave the outcome in `metrics`.

    `prepare` is called then, so it sees the trained weights.
    """

    def __init__(
        self, prepare: Callable[[], Contest], duels: int, log: Log, flip: float = 0.0, seed: int = 0
    ) -> None:
        self.prepare = prepare
        self.duels = duels
        self.record = log  # Lightning puts its own `log` on every callback
        self.flip = flip
        self.seed = seed
        self.metrics: dict[str, float] = {}

    def on_fit_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        # Unlike on_train_end, this hook also fires when a resumed run has no training left to do.
        if trainer.is_global_zero:
            self.tune()

    def tune(self) -> None:
        contest = self.prepare()
        before = candidate_of(contest.module)
        self._duel(contest)
        after = contest.tuner.best()
        kept = contest.validation is None or contest.validation(after) < contest.validation(before)
        if not kept:
            after = before
        self.metrics = {"duel_metric/kept": float(kept)}
        for name, candidate in {"before": before, "after": after}.items():
            losses = [contest.loss(candidate, trial) for trial in range(contest.trials)]
            self.metrics[f"duel_metric/{name}"] = sum(losses) / len(losses)
            if contest.held_out is not None:
                self.metrics[f"duel_metric/held_out_{name}"] = contest.held_out(candidate)
        adopt(contest.module, after)

    def _duel(self, contest: Contest) -> None:
        """Log the winner's loss, the second side's win rate and the regret by duel.

        The regret is Σ_t ε(first_t) + ε(second_t), with ε a candidate's excess loss over the best
        candidate seen by then on that trial.
        """
        outcomes = simulate_duels(
            contest.tuner, contest.loss, self.duels, contest.trials, self.flip, self.seed
        )
        lowest = [math.inf] * contest.trials
        wins = regret = 0.0
        for step, outcome in enumerate(track(outcomes, "Duels", self.duels), start=1):
            better = min(outcome.first, outcome.second)
            lowest[outcome.trial] = min(lowest[outcome.trial], better)
            regret += outcome.first + outcome.second - 2 * lowest[outcome.trial]
            wins += outcome.answer == "second"
            self.record("duels/metric", better, step)
            self.record("duels/win_rate", wins / step, step)
            self.record("duels/regret", regret, step)
