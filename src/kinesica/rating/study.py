"""Tuning a gesture generator to the taste of the people who vote."""

import copy
import logging
import shutil
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from kinesica.base.arguments import one_of
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.base.model_file import read_model
from kinesica.base.outputs import require_own, write_output
from kinesica.base.progress import track
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.metrics.qualities import in_words
from kinesica.gesture.model.controls import NAMES
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.tuning.gestures import gestures_of
from kinesica.gesture.tuning.rollouts import taste_of
from kinesica.preference.dbgd import DBGD
from kinesica.preference.duel import Duel, Tuner, adopt, candidate_of
from kinesica.preference.reward import RewardTuner
from kinesica.rating.counting import left_out, superseded
from kinesica.rating.entries import Entry, Question
from kinesica.rating.folder import VOTES_FILE
from kinesica.rating.pairwise import DEFAULT_RATER, MotionPair, PairwiseStudy
from kinesica.rating.speech import USUAL_SECONDS, Sources
from kinesica.rating.statistics import VoteEstimate, win_rate
from kinesica.rating.table import counted_rows
from kinesica.runs.result import MODEL_FILE

TUNERS = ("reward", "dbgd")
DBGD_STEPS = 1.0, 0.25  # to explore and to exploit, in the controls' units
DESCRIBED_CLIPS = 12  # over which the change is measured, to put it in words
STANDARD_ERRORS = 3  # that a change must exceed to be mentioned
AVOIDANCE = "Fewer of the gestures that were disliked"
SNAPSHOT_EVERY = 10  # votes between the copies of the tuner from which an undo replays
EARLIER_MODEL = "model-before-exclusion-{}.safetensors"

log = logging.getLogger(__name__)


class Study(PairwiseStudy):
    """Votes on short clips move a copy of `generator` toward the raters' taste.

        duel = study.ask();  study.tell(duel, "first");  tuned = study.best()

    Every answer is stored at once, and the same arguments resume the study. The tuner's state is
    always rebuilt from the stored answers, but a taste that was saved stands until they change.

    Args:
        generator: The model to tune, of any kind. It is never changed.
        speech: An audio file or a folder of them, or a list of either.
        folder: Where the votes and the tuned model are kept.
        seed: Fixes the clips' order, the duels and their sides.
        tuner: "reward", or "dbgd", which moves the controls at every win, however weak the
            evidence, and learns nothing about single gestures.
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
        taste, describe = taste_of(self._rollouts.generator), self._rollouts.describe
        self._untuned, clips = candidate_of(taste), self.speech.voting
        self._tuner: Tuner = (
            RewardTuner(taste, describe, clips, items=gestures_of(self._rollouts), seed=self.seed)
            if tuner == "reward"
            else DBGD(self._rollouts.generator.controls, *DBGD_STEPS, seed=self.seed)
        )
        self._snapshots: list[Tuner] = [copy.deepcopy(self._tuner)]
        self._applied: list[Entry] = []
        self._note_earlier_taste()

    def best(self) -> Generator:
        """The tuned generator: a new one, which later votes do not change."""
        tuned = copy.deepcopy(self._rollouts.generator)
        adopt(taste_of(tuned), self._best())
        return tuned

    @property
    def confidence(self) -> float | None:
        """How likely it is that the votes follow a taste and not chance. DBGD cannot say."""
        tuner = self._updated_tuner()
        return tuner.confidence if isinstance(tuner, RewardTuner) else None

    def learned(self) -> list[str]:
        """The noticeable differences between the tuned and the untuned motion, in plain words."""
        tuner, clips = self._updated_tuner(), range(min(self.speech.voting, DESCRIBED_CLIPS))
        before, after = (
            torch.cat([self._rollouts.describe(candidate[None], clip) for clip in clips])
            for candidate in (self._untuned, self._best())
        )
        # Tuned weights bring other gestures, which differ in every quality by chance. Only a change
        # that stands out from that is reported.
        deviation, change = torch.std_mean(after - before, 0, correction=0)
        change *= change.abs() > STANDARD_ERRORS * deviation / len(clips) ** 0.5
        avoids = isinstance(tuner, RewardTuner) and tuner.has_dislikes
        return [AVOIDANCE] * avoids + in_words(change)

    def before_and_after(self, number: int = 0) -> MotionPair:
        """The untuned and the tuned motion, in that order. It takes no answer."""
        candidates = [self._stored(self._untuned), self._stored(self._best())]
        return self._show("", Question("vote", self._clip(number, self.speech.voting), candidates))

    def ask_blind(self, rater: str = DEFAULT_RATER) -> MotionPair | None:
        """Tuned against untuned on speech that no vote used, until the rater has seen it all.

        A rater's test keeps to the model that it began with. It starts again if they vote again.
        """
        done = self.blind_answers(rater)
        if len(done) >= len(self.speech.unheard):
            return None
        tuned = done[0].question.contenders[0] if done else self._stored(self._best())
        # A second test begins with the clips that the first did not reach.
        heard = Counter(entry.question.clip for entry in self.answers(rater, "blind"))
        fresh = set(self.speech.unheard) - {entry.question.clip for entry in done}
        clip = min(sorted(fresh), key=heard.__getitem__)
        question = Question("blind", clip, [tuned, self._stored(self._untuned)])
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
        self._note_taste(self._best(), self.counted())

    def _note_taste(self, taste: Tensor, votes: list[Entry]) -> None:
        """Keep `taste` for `votes`, whatever another release would learn from them."""
        self.store.note("saved taste", {"votes": [v.id for v in votes], "values": taste.tolist()})

    def _note_earlier_taste(self) -> None:
        """Note the taste in a model that 0.1.0 saved, if it rests on the present votes.

        That version wrote the table along with the model, so the table's length tells.
        """
        model, table = self.folder / self.OUTPUT, self.folder / VOTES_FILE
        if self.store.recall("saved taste") or not (model.exists() and table.exists()):
            return
        if len(table.read_bytes().splitlines()) - 1 == len(self.store.answers()):
            saved = Generator.from_stored(read_model(model))
            self._note_taste(candidate_of(taste_of(saved)), self.counted())
        else:
            self._note_taste(self._untuned, [])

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
        new = votes[len(self._applied) :]
        for vote in track(new, "Learning from the votes") if len(new) > SNAPSHOT_EVERY else new:
            (first, second), takes = zip(*map(_read, vote.question.contenders), strict=True)
            duel = Duel(first, second, vote.question.clip, takes)
            self._tuner.tell(duel, vote.verdict, vote.disliked)
            self._applied.append(vote)
            if len(self._applied) % SNAPSHOT_EVERY == 0:
                self._snapshots.append(copy.deepcopy(self._tuner))
        return self._tuner

    def _prepare(self, number: int) -> None:
        if isinstance(tuner := self._updated_tuner(), RewardTuner):
            tuner.prepare(self._clip(number, self.speech.voting))

    def _propose(self, number: int) -> tuple[int, list[Any]]:
        duel = self._updated_tuner().ask(self._clip(number, self.speech.voting))
        return duel.trial, list(map(self._stored, (duel.first, duel.second), duel.takes))

    def _perform(self, candidate: Any, clip: int) -> tuple[Motion, Body]:
        return self._rollouts.motion(clip, *_read(candidate)), self._rollouts.generator.body

    def _label(self, candidate: Any) -> str:
        values, take = _read(candidate)
        if values.equal(self._untuned[: len(NAMES)]):
            words = ["untuned"]
        else:
            named = zip(NAMES, values.tolist(), strict=False)
            words = [f"{name}={value:+.2f}" for name, value in named if value]
        words += ["gestures=tuned"] * (len(values) > len(NAMES)) + [f"take={take}"] * bool(take)
        return " ".join(words)

    def _best(self) -> Tensor:
        """The tuned parameters of `taste_of`. DBGD gives only the controls."""
        saved = self.store.recall("saved taste")
        if saved and saved["votes"] == [vote.id for vote in self.counted()]:
            return torch.tensor(saved["values"])
        best = self._updated_tuner().best()
        return torch.cat([best, self._untuned[len(best) :]])

    def _stored(self, candidate: Tensor, take: int = 0) -> Any:
        """A side of a duel in JSON's types, without the gestures' weights if they are untuned."""
        if candidate[len(NAMES) :].equal(self._untuned[len(NAMES) :]):
            candidate = candidate[: len(NAMES)]
        return {"values": candidate.tolist(), "take": take} if take else candidate.tolist()

    def _curves(self) -> dict[str, float]:
        values = self._best()[: len(NAMES)].tolist()
        curves = {f"controls/{name}": value for name, value in zip(NAMES, values, strict=True)}
        if (confidence := self.confidence) is not None:
            curves["votes/confidence"] = confidence
        if blind := self.blind_test():
            curves["votes/blind_win_rate"] = blind.value
        return curves


def _read(stored: Any) -> tuple[Tensor, int]:
    """The candidate and the take of a side that `Study._stored` wrote."""
    if isinstance(stored, dict):
        return torch.tensor(stored["values"]), stored["take"]
    return torch.tensor(stored), 0
