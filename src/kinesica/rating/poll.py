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
from typing import Any, Self

import numpy as np
import pandas as pd
from torch.utils.tensorboard import SummaryWriter

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, checksum, write_csv
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.taste.performance import Performance
from kinesica.gesture.taste.stage import Stage
from kinesica.preference.duel import SCORES, Answer, check_answer
from kinesica.rating.ledger import Entry, Kind, Ledger, Question
from kinesica.rating.speech import Sources, Speech
from kinesica.rating.statistics import Rater, describe_raters, inattentive
from kinesica.rating.table import vote_table
from kinesica.runs.result import MODEL_FILE

LEDGER_FILE, VOTES_FILE = "study.sqlite", "votes.csv"
SOLO = "you"
LONGEST_NAME = 60
SHARED_EVERY = 5  # one duel in so many is one that another rater has answered, to measure agreement


@dataclass(frozen=True, eq=False)
class Duel:
    """Two motions to the same clip of speech."""

    id: str
    first: Motion
    second: Motion
    clip: int
    kind: Kind
    expected: Answer | None
    """The answer that an attention check asks for."""
    bodies: tuple[Body, Body] = field(repr=False)
    _speech: Speech = field(repr=False)

    @property
    def source(self) -> tuple[Path, float, float]:
        """The speech's file, and the clip's start and end there in seconds."""
        return self._speech.locate(self.clip)

    @property
    def audio(self) -> Audio:
        """The speech that both motions go with."""
        return self._speech.audio(self.clip)


class Poll(ABC):
    """Duels and their answers, kept in `folder`. Hold `lock` to use one from several threads."""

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
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"A seed is a whole number from 0, not {seed!r}.")
        self.folder = _study_folder(folder)
        self.seed = int(seed)
        self.speech = Speech(speech, seconds)
        own = [copy.deepcopy(generator).cpu() for generator in generators]
        self.stages = [Stage(generator, self.speech.clips, self.seed) for generator in own]
        weights = [checksum(*(t.numpy() for t in each.state_dict().values())) for each in own]
        identity = {"models": weights, "seed": self.seed, "seconds": seconds, **settings}
        self.ledger = Ledger(self.folder / LEDGER_FILE, identity | {"speech": self.speech.identity})
        self.lock = threading.Lock()

    def ask(self, rater: str = SOLO) -> Duel:
        """The rater's next duel, which stays the same until it is answered."""
        return self._pending(rater, "vote") or self._put(rater, self._next_question(rater))

    def ask_check(self, rater: str = SOLO) -> Duel:
        """An attention check: the rater must be told to give the answer `expected`."""
        if pending := self._pending(rater, "check"):
            return pending
        clip, contenders = self._propose(-len(self.ledger.entries()))  # unlike the next vote's
        expected: Answer = self._chance("check").choice(["first", "second"])
        return self._put(rater, Question("check", clip, contenders, expected=expected))

    def tell(self, duel: Duel | str, answer: Answer) -> bool:
        """Store the answer to a duel, or its id. A repeat changes nothing, and returns False."""
        check_answer(answer)
        entry = self._find(duel)
        if entry is None or entry.withdrawn:
            raise InputError("That duel was undone, or is another study's: ask again.")
        if not self.ledger.answer(entry.id, answer):
            return False
        self._log(answer, seconds=time.time() - entry.asked)
        return True

    def awaits(self, duel: Duel | str, rater: str) -> bool:
        """Whether a duel was put to this rater, and has been neither answered nor withdrawn."""
        entry = self._find(duel)
        return entry is not None and entry.waits and entry.rater == rater

    def undo(self, rater: str = SOLO) -> Duel | None:
        """Take back the rater's last answer, and return that duel to be answered afresh."""
        given = self.answers(rater)
        return self._show(self.ledger.withdraw(given[-1]), given[-1].question) if given else None

    def answers(self, rater: str, kind: Kind | None = None) -> list[Entry]:
        """The rater's answers that stand, of one `kind` or of all."""
        given = self.ledger.answers()
        return [e for e in given if e.rater == rater and kind in (None, e.question.kind)]

    def counted(self, kind: Kind = "vote") -> list[Entry]:
        """The answers that results rest on: those of the raters who paid attention."""
        given = self.ledger.answers()
        excluded = inattentive(given)
        return [e for e in given if e.question.kind == kind and e.rater not in excluded]

    def raters(self) -> list[Rater]:
        """Each rater's votes, attention checks and agreement with the others."""
        return describe_raters(self.ledger.answers())

    def votes(self) -> pd.DataFrame:
        """A row for each answer that stands."""
        return vote_table(self.ledger.answers(), self.speech, self._label)

    def save(self) -> Path:
        """Bring the folder's files up to date with the votes, and return the main one."""
        write_csv(self.votes(), self.folder / VOTES_FILE)
        return self.folder / VOTES_FILE

    def close(self) -> None:
        """Let go of the folder's files. No vote depends on it."""
        self.ledger.close()
        if board := self.__dict__.pop("_board", None):
            board.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @abstractmethod
    def _propose(self, number: int) -> tuple[int, list[Any]]:
        """The clip and the two contenders of the study's `number`th duel."""

    @abstractmethod
    def _perform(self, contender: Any, clip: int) -> Performance: ...

    @abstractmethod
    def _label(self, contender: Any) -> str:
        """How the table of votes names a contender."""

    @abstractmethod
    def _curves(self) -> dict[str, float]:
        """What TensorBoard shows of the results so far."""

    def _next_question(self, rater: str) -> Question:
        own = self.answers(rater, "vote")
        if len(own) % SHARED_EVERY == SHARED_EVERY - 1:
            seen = {entry.question.matter for entry in own}
            for entry in self.counted():
                if entry.question.matter not in seen:
                    return entry.question
        asked = sum(e.question.kind == "vote" and not e.withdrawn for e in self.ledger.entries())
        return Question("vote", *self._propose(asked))

    def _clip(self, number: int, clips: int) -> int:
        """Every one of the first `clips` comes once, in a random order, before any comes again."""
        return random.Random(f"{self.seed} clips").sample(range(clips), clips)[number % clips]

    def _chance(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {purpose} {len(self.ledger.entries())}")

    def _put(self, rater: str, question: Question) -> Duel:
        if not (isinstance(rater, str) and rater.isprintable() and 0 < len(rater) <= LONGEST_NAME):
            raise InputError(f"A rater's name is text of 1 to {LONGEST_NAME} characters.")
        question = replace(question, swapped=self._chance("sides").random() < 0.5)
        return self._show(self.ledger.add(rater, question), question)

    def _pending(self, rater: str, kind: Kind) -> Duel | None:
        for entry in self.ledger.entries():
            if entry.waits and (entry.rater, entry.question.kind) == (rater, kind):
                return self._show(entry.id, entry.question)
        return None

    def _find(self, duel: Duel | str) -> Entry | None:
        key = duel.id if isinstance(duel, Duel) else duel
        return next((entry for entry in self.ledger.entries() if entry.id == key), None)

    def _show(self, key: str, question: Question) -> Duel:
        left, right = (self._perform(contender, question.clip) for contender in question.shown)
        first, second = (side.body.motion(side.rotations[0]) for side in (left, right))
        bodies = left.body, right.body
        return Duel(
            key, first, second, question.clip, question.kind, question.expected, bodies, self.speech
        )

    @cached_property
    def _board(self) -> SummaryWriter:
        return SummaryWriter(self.folder / "tensorboard")

    def _log(self, answer: Answer, seconds: float) -> None:
        turn = self.ledger.answers()[-1].turn
        curves = {
            "votes/count": len(self.counted()),
            "votes/left_won": SCORES[answer],
            "votes/seconds": seconds,
        }
        for tag, value in (curves | self._curves()).items():
            self._board.add_scalar(tag, value, turn)
        self._board.flush()


def _study_folder(folder: PathLike) -> Path:
    path = Path(folder).expanduser().absolute()
    if path.is_file():
        raise InputError(f"{path} is a file: a study needs a folder.")
    if not (path / LEDGER_FILE).exists():
        for name in (MODEL_FILE, VOTES_FILE):
            if (path / name).exists():
                raise InputError(f"A new study would overwrite {path / name}: name a new folder.")
    return path
