"""Tuning a gesture generator to the taste of the people who vote."""

import copy
import logging
import shutil
from collections import Counter
from itertools import count
from pathlib import Path

import torch

from kinesica.base.arguments import one_of
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.base.model_file import read_model
from kinesica.base.outputs import require_own, write_output
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.metrics.qualities import in_words
from kinesica.gesture.model.controls import NAMES
from kinesica.gesture.model.generator import Generator
from kinesica.preference.dbgd import DBGD
from kinesica.preference.duel import Duel, Tuner, adopt, candidate_of
from kinesica.preference.reward import RewardTuner
from kinesica.rating.counting import left_out, superseded
from kinesica.rating.pairwise import DEFAULT_RATER, MotionPair, PairwiseStudy
from kinesica.rating.speech import USUAL_SECONDS, Sources
from kinesica.rating.statistics import VoteEstimate, win_rate
from kinesica.rating.store import Entry, Question
from kinesica.rating.table import counted_rows
from kinesica.runs.result import MODEL_FILE

TUNERS = ("reward", "dbgd")
DBGD_STEPS = 1.0, 0.25  # to explore and to exploit, in the controls' units
DESCRIBED_CLIPS = 12  # over which the change is measured, to put it in words
SNAPSHOT_EVERY = 10  # votes
EARLIER_MODEL = "model-before-exclusion-{}.safetensors"

log = logging.getLogger(__name__)


class Study(PairwiseStudy):
    """Votes on short clips move a copy of `generator` toward the raters' taste.

        duel = study.ask();  study.tell(duel, "first");  tuned = study.best()

    Every answer is stored at once, and the same arguments resume the study. The tuner's state is
    always rebuilt from the stored answers.

    Args:
        generator: The model to tune, of any kind. It is never changed.
        speech: An audio file or a folder of them, or a list of either.
        folder: Where the votes and the tuned model are kept.
        seed: Fixes the clips' order, the duels and their sides.
        tuner: "reward", or "dbgd", which moves the same controls at every win, however weak the
            evidence.
        seconds: In a clip, from 4 to 8.
    """

    OUTPUT = MODEL_FILE
    CONCEALED = "blind"

    def __init__(
        self,
        generator: Generator,
        speech: Sources,
        folder: PathLike,
        seed: int = 0,
        tuner: str = "reward",
        seconds: float = USUAL_SECONDS,
    ) -> None:
        one_of(tuner, "tuner", TUNERS)
        super().__init__([generator], speech, folder, seed, seconds, tuner=tuner)
        (self._rollouts,) = self.rollouts
        controls = self._rollouts.generator.controls
        self._untuned = candidate_of(controls)
        self._tuner: Tuner = (
            RewardTuner(controls, self._rollouts.describe, self.speech.voting, seed=self.seed)
            if tuner == "reward"
            else DBGD(controls, *DBGD_STEPS, seed=self.seed)
        )
        self._snapshots: list[Tuner] = [copy.deepcopy(self._tuner)]
        self._applied: list[Entry] = []

    def best(self) -> Generator:
        """The tuned generator: a new one, which later votes do not change."""
        tuned = copy.deepcopy(self._rollouts.generator)
        adopt(tuned.controls, self._updated_tuner().best())
        return tuned

    @property
    def confidence(self) -> float | None:
        """How likely it is that the votes follow a taste and not chance. DBGD cannot say."""
        tuner = self._updated_tuner()
        return tuner.confidence if isinstance(tuner, RewardTuner) else None

    def learned(self) -> list[str]:
        """The noticeable differences between the tuned and the untuned motion, in plain words."""
        both = torch.stack([self._untuned, self._updated_tuner().best()])
        clips = range(min(self.speech.voting, DESCRIBED_CLIPS))
        before, after = torch.stack([self._rollouts.describe(both, clip) for clip in clips]).mean(0)
        return in_words(after - before)

    def before_and_after(self, number: int = 0) -> MotionPair:
        """The untuned and the tuned motion, in that order. It takes no answer."""
        candidates = [self._untuned.tolist(), self._updated_tuner().best().tolist()]
        return self._show("", Question("vote", self._clip(number, self.speech.voting), candidates))

    def ask_blind(self, rater: str = DEFAULT_RATER) -> MotionPair | None:
        """Tuned against untuned on speech that no vote used, until the rater has seen it all.

        A rater's test keeps to the model that it began with. It starts again if they vote again.
        """
        done = self.blind_answers(rater)
        if len(done) >= len(self.speech.unheard):
            return None
        tuned = done[0].question.contenders[0] if done else self._updated_tuner().best().tolist()
        # A second test begins with the clips that the first did not reach.
        heard = Counter(entry.question.clip for entry in self.answers(rater, "blind"))
        fresh = set(self.speech.unheard) - {entry.question.clip for entry in done}
        clip = min(sorted(fresh), key=heard.__getitem__)
        question = Question("blind", clip, [tuned, self._untuned.tolist()])
        return self._pending(rater, "blind") or self._add_question(rater, question)

    def blind_answers(self, rater: str) -> list[Entry]:
        """The rater's answers in the blind test since their last vote."""
        outdated = superseded(self.store.answers())
        return [entry for entry in self.answers(rater, "blind") if entry.id not in outdated]

    def blind_test(self) -> VoteEstimate | None:
        """The share of blind duels that the tuned model won, a tie being half a win."""
        return win_rate(counted_rows(self.votes(), "blind").score.tolist())

    def earlier_models(self) -> list[Path]:
        """The models that were saved before a rater whose votes are in them was left out."""
        return sorted(self.folder.glob(EARLIER_MODEL.format("*")))

    def _write_output(self) -> None:
        file = self.folder / self.OUTPUT
        require_own(file)
        # 0.1.0 did not note whose votes a saved model holds, so it may hold anyone's.
        excluded, held = left_out(self.store.answers()), self.store.recall("raters in the model")
        if file.exists() and excluded.intersection(excluded if held is None else held):
            names = (self.folder / EARLIER_MODEL.format(number) for number in count(1))
            earlier = next(name for name in names if not name.exists())
            with write_output(earlier) as temporary:
                shutil.copyfile(file, temporary)
            log.warning("The model from before a rater was left out is kept as %s.", earlier)
        with write_output(file) as temporary:
            self.best().save(temporary)
        self.store.note("raters in the model", sorted({vote.rater for vote in self.counted()}))

    def _recognises(self, output: Path) -> bool:
        try:
            saved = Generator.from_stored(read_model(output)).model.state_dict()
        except (InputError, KeyError):
            return False
        own = self.rollouts[0].generator.model.state_dict()
        return saved.keys() == own.keys() and all(saved[key].equal(own[key]) for key in own)

    def _updated_tuner(self) -> Tuner:
        """The tuner after exactly the votes that count. An undo replays them from a snapshot."""
        votes = self.counted()
        while votes[: len(self._applied)] != self._applied:
            kept = (len(self._applied) - 1) // SNAPSHOT_EVERY
            del self._snapshots[kept + 1 :], self._applied[kept * SNAPSHOT_EVERY :]
            self._tuner = copy.deepcopy(self._snapshots[kept])
        for vote in votes[len(self._applied) :]:
            first, second = torch.tensor(vote.question.contenders)
            self._tuner.tell(Duel(first, second, vote.question.clip), vote.verdict)
            self._applied.append(vote)
            if len(self._applied) % SNAPSHOT_EVERY == 0:
                self._snapshots.append(copy.deepcopy(self._tuner))
        return self._tuner

    def _propose(self, number: int) -> tuple[int, list[list[float]]]:
        duel = self._updated_tuner().ask(self._clip(number, self.speech.voting))
        return duel.trial, [duel.first.tolist(), duel.second.tolist()]

    def _perform(self, candidate: list[float], clip: int) -> tuple[Motion, Body]:
        return self._rollouts.motion(clip, torch.tensor(candidate)), self._rollouts.generator.body

    def _label(self, candidate: list[float]) -> str:
        moved = (
            f"{name}={value:+.2f}" for name, value in zip(NAMES, candidate, strict=True) if value
        )
        return "untuned" if candidate == self._untuned.tolist() else " ".join(moved)

    def _curves(self) -> dict[str, float]:
        values = self._updated_tuner().best().tolist()
        curves = {f"controls/{name}": value for name, value in zip(NAMES, values, strict=True)}
        if (confidence := self.confidence) is not None:
            curves["votes/confidence"] = confidence
        if blind := self.blind_test():
            curves["votes/blind_win_rate"] = blind.value
        return curves
