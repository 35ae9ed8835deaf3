"""What tuning and ranking share: asking raters about two motions, and never losing an answer."""

import copy
import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
from torch.utils.tensorboard import SummaryWriter

from kinesica.base.arguments import one_of, whole_number
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, checksum, write_csv
from kinesica.base.outputs import manifest_entries, record_output, require_own, write_output
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.tuning.rollouts import ClipRollouts
from kinesica.preference.duel import ANSWERS, SCORES, Answer
from kinesica.rating.speech import Sources, SpeechClips
from kinesica.rating.statistics import Rater, describe_raters, inattentive
from kinesica.rating.store import Entry, Kind, Question, VoteStore
from kinesica.rating.table import is_table_of, vote_table
from kinesica.runs.result import CHECKPOINT_FILE, MODEL_FILE, STUDY_FILE, Result

VOTES_FILE = "votes.csv"
DEFAULT_RATER = "you"
LONGEST_NAME = 60
SHARED_EVERY = 5  # one duel in so many is one that another rater has answered, to measure agreement


@dataclass(frozen=True, eq=False)
class MotionPair:
    """A duel as a rater sees it: two motions to the same clip of speech."""

    id: str
    first: Motion
    second: Motion
    clip: int
    kind: Kind
    expected: Answer | None
    """The answer that an attention check asks for."""
    bodies: tuple[Body, Body] = field(repr=False)
    _speech: SpeechClips = field(repr=False)

    @property
    def audio(self) -> Audio:
        """The speech that both motions go with."""
        return self._speech.audio(self.clip)


class PairwiseStudy(ABC):
    """Duels and their answers, kept in `folder`. Hold `lock` to use one from several threads."""

    OUTPUT: ClassVar[str]
    """The file that `save` writes beside the table of votes."""

    def __init__(
        self,
        generators: Sequence[Generator],
        speech: Sources,
        folder: PathLike,
        seed: int,
        seconds: float,
        **settings: Any,
    ) -> None:
        if not all(isinstance(generator, Generator) for generator in generators):
            raise InputError("A study needs gesture generators, such as kinesica.load(RUN) gives.")
        self.seed = whole_number(seed, "seed", least=0)
        self.folder = _study_folder(folder, self.OUTPUT)
        self.speech = SpeechClips(speech, seconds)
        own = [copy.deepcopy(generator).cpu() for generator in generators]
        self.rollouts = [ClipRollouts(generator, self.speech.clips, self.seed) for generator in own]
        identity = {
            "models": [checksum(*(t.numpy() for t in each.state_dict().values())) for each in own],
            "model settings": [each.settings for each in own],
            "speech": self.speech.identity,
            "seed": self.seed,
            "seconds": seconds,
        }
        self.store = VoteStore(self.folder / STUDY_FILE, identity | settings)
        self.lock = threading.Lock()
        try:
            self._claim_outputs()
        except InputError:
            self.close()
            raise

    def ask(self, rater: str = DEFAULT_RATER) -> MotionPair:
        """The rater's next duel, which stays the same until it is answered."""
        return self._pending(rater, "vote") or self._add_question(rater, self._next_question(rater))

    def ask_check(self, rater: str = DEFAULT_RATER) -> MotionPair:
        """An attention check: the rater must be told to give the answer `expected`."""
        if pending := self._pending(rater, "check"):
            return pending
        # Votes are numbered from 0 up, so a negative number gives the check a duel of its own.
        clip, candidates = self._propose(-len(self.store.entries()))
        expected: Answer = self._rng("check").choice(["first", "second"])
        return self._add_question(rater, Question("check", clip, candidates, expected=expected))

    def tell(self, duel: MotionPair | str, answer: Answer) -> bool:
        """Store an answer. A repeat changes nothing, and returns False.

        Args:
            duel: What `ask`, `ask_check`, `ask_blind` or `undo` gave, or its id.
            answer: "first", "second" or "tie".
        """
        one_of(answer, "answer", ANSWERS)
        entry = self._find(duel)
        if entry is None or entry.withdrawn:
            raise InputError("That duel was undone, or is another study's: ask again.")
        if not self.store.answer(entry.id, answer):
            return False
        self._log(answer, seconds=time.time() - entry.asked)
        return True

    def awaits(self, duel: MotionPair | str, rater: str) -> bool:
        """Whether a duel was put to this rater, and has been neither answered nor withdrawn."""
        entry = self._find(duel)
        return entry is not None and entry.is_open and entry.rater == rater

    def undo(self, rater: str = DEFAULT_RATER) -> MotionPair | None:
        """Take back the rater's last answer, and return that duel to be answered afresh."""
        given = self.answers(rater)
        return self._show(self.store.withdraw(given[-1]), given[-1].question) if given else None

    def answers(self, rater: str, kind: Kind | None = None) -> list[Entry]:
        """The rater's answers that stand, of one `kind` or of all."""
        given = self.store.answers()
        return [e for e in given if e.rater == rater and kind in (None, e.question.kind)]

    def counted(self, kind: Kind = "vote") -> list[Entry]:
        """The answers that results rest on: those of the raters who paid attention."""
        given = self.store.answers()
        excluded = inattentive(given)
        return [e for e in given if e.question.kind == kind and e.rater not in excluded]

    def raters(self) -> list[Rater]:
        """Each rater's votes, attention checks and agreement with the others."""
        return describe_raters(self.store.answers())

    def votes(self) -> pd.DataFrame:
        """A row for each answer that stands."""
        return vote_table(self.store.answers(), self.speech, self._label)

    def save(self) -> Path:
        """Write `OUTPUT` and the table of votes into the folder, and return the former's path."""
        _refuse_run(self.folder)
        with write_output(self.folder / self.OUTPUT) as temporary:
            self._write_output(temporary)
        with write_output(self.folder / VOTES_FILE) as temporary:
            write_csv(self.votes(), temporary)
        return self.folder / self.OUTPUT

    def close(self) -> None:
        """Close the folder's files. Every vote is safe even if this is never called."""
        self.store.close()
        if board := self.__dict__.pop("_board", None):
            board.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @abstractmethod
    def _propose(self, number: int) -> tuple[int, list[Any]]:
        """The clip and the two candidates of the study's `number`th duel."""

    @abstractmethod
    def _perform(self, candidate: Any, clip: int) -> tuple[Motion, Body]: ...

    @abstractmethod
    def _label(self, candidate: Any) -> str:
        """How the table of votes names a candidate."""

    @abstractmethod
    def _curves(self) -> dict[str, float]:
        """What TensorBoard shows of the results so far."""

    @abstractmethod
    def _write_output(self, path: Path) -> None: ...

    @abstractmethod
    def _recognises(self, output: Path) -> bool:
        """Whether the contents of an `OUTPUT` file show that this study wrote it."""

    def _claim_outputs(self) -> None:
        """Refuse files that `save` could not replace, before anybody votes.

        Studies of 0.1.0 kept no list of their outputs, so those are known by their contents.
        """
        output, votes = self.folder / self.OUTPUT, self.folder / VOTES_FILE
        unlisted = [f for f in (output, votes) if f.is_file() and not manifest_entries(f)]
        if output in unlisted and self._recognises(output):
            record_output(output)
        if votes in unlisted and is_table_of(self.store.entries(), votes):
            record_output(votes)
        require_own(output, votes)

    def _next_question(self, rater: str) -> Question:
        own = self.answers(rater, "vote")
        if len(own) % SHARED_EVERY == SHARED_EVERY - 1:
            seen = {entry.question.duel_key for entry in own}
            for entry in self.counted():
                if entry.question.duel_key not in seen:
                    return entry.question
        asked = sum(e.question.kind == "vote" and not e.withdrawn for e in self.store.entries())
        return Question("vote", *self._propose(asked))

    def _clip(self, number: int, clips: int) -> int:
        """Every one of the first `clips` comes once, in a random order, before any comes again."""
        return random.Random(f"{self.seed} clips").sample(range(clips), clips)[number % clips]

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {purpose} {len(self.store.entries())}")

    def _add_question(self, rater: str, question: Question) -> MotionPair:
        if not (isinstance(rater, str) and rater.isprintable() and 0 < len(rater) <= LONGEST_NAME):
            raise InputError(f"A rater's name is text of 1 to {LONGEST_NAME} characters.")
        question = replace(question, swapped=self._rng("sides").random() < 0.5)
        return self._show(self.store.add(rater, question), question)

    def _pending(self, rater: str, kind: Kind) -> MotionPair | None:
        for entry in self.store.entries():
            if entry.is_open and (entry.rater, entry.question.kind) == (rater, kind):
                return self._show(entry.id, entry.question)
        return None

    def _find(self, duel: MotionPair | str) -> Entry | None:
        key = duel.id if isinstance(duel, MotionPair) else duel
        return next((entry for entry in self.store.entries() if entry.id == key), None)

    def _show(self, key: str, question: Question) -> MotionPair:
        sides = (self._perform(candidate, question.clip) for candidate in question.shown)
        (first, left), (second, right) = sides
        bodies = left, right
        return MotionPair(
            key, first, second, question.clip, question.kind, question.expected, bodies, self.speech
        )

    @cached_property
    def _board(self) -> SummaryWriter:
        return SummaryWriter(self.folder / "tensorboard")

    def _log(self, answer: Answer, seconds: float) -> None:
        step = self.store.answers()[-1].sequence
        curves = {
            "votes/count": len(self.counted()),
            "votes/left_won": SCORES[answer],
            "votes/seconds": seconds,
        }
        for tag, value in (curves | self._curves()).items():
            self._board.add_scalar(tag, value, step)
        self._board.flush()


def _study_folder(folder: PathLike, output: str) -> Path:
    path = Path(folder).expanduser().absolute()
    if path.is_file():
        raise InputError(f"{path} is a file: a study needs a folder.")
    for file in (path / name for name in (MODEL_FILE, VOTES_FILE, output)):
        if file.exists() and not (path / STUDY_FILE).exists():
            raise InputError(f"A new study would overwrite {file}: name a new folder.")
    _refuse_run(path)
    return path


def _refuse_run(folder: Path) -> None:
    """A run's model is an output of kinesica's too, and is not for a study to replace."""
    if Result.read(folder).finished or (folder / CHECKPOINT_FILE).exists():
        raise InputError(f"{folder} is a run's folder: a study needs one of its own.")
