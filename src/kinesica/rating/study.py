"""Tuning a gesture generator to the taste of the people who vote."""

import copy
from itertools import takewhile
from pathlib import Path

import torch

from kinesica.base.errors import unknown
from kinesica.base.files import PathLike
from kinesica.gesture.model.controls import NAMES
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.taste.performance import Performance
from kinesica.gesture.taste.qualities import in_words
from kinesica.preference import duel as tuning
from kinesica.preference.dbgd import DBGD
from kinesica.preference.reward import RewardTuner
from kinesica.rating.ledger import Entry, Question
from kinesica.rating.poll import SOLO, Duel, Poll
from kinesica.rating.speech import Sources
from kinesica.rating.statistics import Estimate, win_rate
from kinesica.runs.result import MODEL_FILE

TUNERS = ("reward", "dbgd")
DBGD_STEPS = 1.0, 0.25  # to explore and to exploit, in the controls' units
DESCRIBED_CLIPS = 12
SNAPSHOT_EVERY = 10  # votes


class Study(Poll):
    """Votes on short clips move a copy of `generator` toward the raters' taste.

        duel = study.ask();  study.tell(duel, "first");  tuned = study.best()

    `speech` is audio files or folders. Every answer is stored in `folder` at once, and the same
    arguments resume the study there. The tuner's state is always rebuilt from the stored answers.
    """

    def __init__(
        self,
        generator: Generator,
        speech: Sources,
        folder: PathLike,
        seed: int = 0,
        tuner: str = "reward",
        seconds: float = 5.0,
    ) -> None:
        if tuner not in TUNERS:
            raise unknown("tuner", str(tuner), TUNERS)
        super().__init__([generator], speech, folder, seed, seconds, tuner=tuner)
        (self._stage,) = self.stages
        controls = self._stage.generator.controls
        self._untuned = tuning.candidate_of(controls)
        self._tuner: tuning.Tuner = (
            RewardTuner(controls, self._stage.describe, self.speech.voting, self.seed)
            if tuner == "reward"
            else DBGD(controls, *DBGD_STEPS, self.seed)
        )
        self._snapshots: list[tuning.Tuner] = [copy.deepcopy(self._tuner)]
        self._told: list[Entry] = []

    def best(self) -> Generator:
        """The tuned generator: a new one, which later votes do not change."""
        tuned = copy.deepcopy(self._stage.generator)
        tuning.adopt(tuned.controls, self._informed().best())
        return tuned

    @property
    def confidence(self) -> float | None:
        """How likely it is that the votes follow a taste and not chance. DBGD cannot say."""
        tuner = self._informed()
        return tuner.confidence if isinstance(tuner, RewardTuner) else None

    def learned(self) -> list[str]:
        """The noticeable differences between the tuned and the untuned motion, in plain words."""
        both = torch.stack([self._untuned, self._informed().best()])
        clips = range(min(self.speech.voting, DESCRIBED_CLIPS))
        before, after = torch.stack([self._stage.describe(both, clip) for clip in clips]).mean(0)
        return in_words(after - before)

    def before_and_after(self, number: int = 0) -> Duel:
        """The untuned and the tuned motion, in that order. It takes no answer."""
        contenders = [self._untuned.tolist(), self._informed().best().tolist()]
        return self._show("", Question("vote", self._clip(number, self.speech.voting), contenders))

    def ask_blind(self, rater: str = SOLO) -> Duel | None:
        """Tuned against untuned on speech that no vote used, until the rater has seen it all.

        A rater's test keeps to the model that it began with. It starts again if they vote again.
        """
        done = self.blind_answers(rater)
        if len(done) >= len(self.speech.unheard):
            return None
        tuned = done[0].question.contenders[0] if done else self._informed().best().tolist()
        question = Question(
            "blind", self.speech.unheard[len(done)], [tuned, self._untuned.tolist()]
        )
        return self._pending(rater, "blind") or self._put(rater, question)

    def blind_answers(self, rater: str) -> list[Entry]:
        """The rater's answers in the blind test since their last vote."""
        latest = takewhile(lambda entry: entry.question.kind != "vote", self.answers(rater)[::-1])
        return [entry for entry in latest if entry.question.kind == "blind"][::-1]

    def blind_test(self) -> Estimate | None:
        """The share of blind duels that the tuned model won, a tie being half a win."""
        raters = dict.fromkeys(entry.rater for entry in self.counted("blind"))
        return win_rate([entry.score for rater in raters for entry in self.blind_answers(rater)])

    def save(self) -> Path:
        """Write the tuned model and the table of votes into the folder; return the model's path."""
        super().save()
        self.best().save(self.folder / MODEL_FILE)
        return self.folder / MODEL_FILE

    def _informed(self) -> tuning.Tuner:
        """The tuner, told of exactly the votes that count. An undo winds it back to a snapshot."""
        votes = self.counted()
        while votes[: len(self._told)] != self._told:
            kept = (len(self._told) - 1) // SNAPSHOT_EVERY
            del self._snapshots[kept + 1 :], self._told[kept * SNAPSHOT_EVERY :]
            self._tuner = copy.deepcopy(self._snapshots[kept])
        for vote in votes[len(self._told) :]:
            first, second = torch.tensor(vote.question.contenders)
            self._tuner.tell(tuning.Duel(first, second, vote.question.clip), vote.verdict)
            self._told.append(vote)
            if len(self._told) % SNAPSHOT_EVERY == 0:
                self._snapshots.append(copy.deepcopy(self._tuner))
        return self._tuner

    def _propose(self, number: int) -> tuple[int, list[list[float]]]:
        duel = self._informed().ask(self._clip(number, self.speech.voting))
        return duel.trial, [duel.first.tolist(), duel.second.tolist()]

    def _perform(self, contender: list[float], clip: int) -> Performance:
        return self._stage.perform(torch.tensor([contender]), clip)

    def _label(self, contender: list[float]) -> str:
        moved = (
            f"{name}={value:+.2f}" for name, value in zip(NAMES, contender, strict=True) if value
        )
        return "untuned" if contender == self._untuned.tolist() else " ".join(moved)

    def _curves(self) -> dict[str, float]:
        values = self._informed().best().tolist()
        curves = {f"controls/{name}": value for name, value in zip(NAMES, values, strict=True)}
        if (confidence := self.confidence) is not None:
            curves["votes/confidence"] = confidence
        if blind := self.blind_test():
            curves["votes/blind_win_rate"] = blind.value
        return curves
