"""What tuning and ranking share: asking raters about two motions, and never losing an answer."""

import copy
import logging
import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from kinesica.base.arguments import one_of, whole_number
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, checksum
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.speaker.model import Speaker
from kinesica.gesture.tuning.rollouts import ClipRollouts, taste_of
from kinesica.preference.duel import ANSWERS, SCORES, Answer
from kinesica.rating.counting import exclusions, left_out
from kinesica.rating.entries import Entry, Kind, Question, checked_marks
from kinesica.rating.folder import VOTES_FILE, StudyFolder
from kinesica.rating.speech import Sources, SpeechClips
from kinesica.rating.statistics import Rater, describe_raters
from kinesica.rating.store import VoteStore, stored_settings
from kinesica.rating.table import VoteTable

DEFAULT_RATER = "you"
SHARED_EVERY = 5  # one duel in so many is one that another rater has answered, to measure agreement
CHECK_LAG = 3  # a check reuses the clip of so many duels ago, whose takes are still in memory

log = logging.getLogger(__name__)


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
    """Duels and their answers, kept in `folder`. Hold `lock` to use one from several threads.

    A `rater` is given by their name, or by the one under which they began.
    """

    OUTPUT: ClassVar[str]
    """The file that `save` writes beside the table of votes."""
    CONCEALED: ClassVar[Kind]
    """The kind of duel in which a rater must not learn which side was which."""

    def __init__(
        self,
        generators: Sequence[Generator],
        speech: Sources,
        folder: PathLike,
        seed: int,
        seconds: float,
        **settings: Any,
    ) -> None:
        require_generators(generators)
        self.seed = whole_number(seed, "seed", least=0)
        self._files = StudyFolder(folder, self.OUTPUT)
        self.folder = self._files.path
        began_with = stored_settings(self._files.database).get("speech", {}).get("files", ())
        self.speech = SpeechClips(speech, seconds, began_with)
        own = [copy.deepcopy(generator).cpu() for generator in generators]
        self.rollouts = [ClipRollouts(generator, self.speech.clips, self.seed) for generator in own]
        identity = {
            "models": [fingerprint(each) for each in own],
            "model settings": [each.settings for each in own],
            "speech": self.speech.identity,
            "seed": self.seed,
            "seconds": seconds,
        }
        self.store = VoteStore(self._files.database, identity | settings)
        self.lock = threading.Lock()
        self._table = VoteTable(self.store, self.speech, self._label)
        self._trouble = ""
        self._unlogged = False  # whether TensorBoard has yet to be told of the last answer
        try:
            self._files.claim({self.OUTPUT: self._recognises, VOTES_FILE: self._table.is_in})
        except InputError:
            self.close()
            raise

    def ask(self, rater: str = DEFAULT_RATER) -> MotionPair:
        """The rater's next duel, which stays the same until it is answered."""
        return self._pending(rater, "vote") or self._add_question(rater, self._next_question(rater))

    def prepare(self) -> None:
        """Do the work for the next duel that does not depend on any answer still to come.

        It is optional, and changes no duel. Called while a rater watches, it shortens their wait.
        """
        self._log()
        self._prepare(self._next_number())

    def ask_check(self, rater: str = DEFAULT_RATER) -> MotionPair:
        """An attention check: the rater must be told to give the answer `expected`."""
        if pending := self._pending(rater, "check"):
            return pending
        clip, candidates = self._propose(self._next_number() - CHECK_LAG)
        expected: Answer = self._rng("check").choice(["first", "second"])
        return self._add_question(rater, Question("check", clip, candidates, expected=expected))

    def tell(
        self, duel: MotionPair | str, answer: Answer, marks: Iterable[tuple[str, float]] = ()
    ) -> bool:
        """Store an answer. A repeat changes nothing, and returns False.

        Args:
            duel: What `ask`, `ask_check`, `ask_blind` or `undo` gave, or its id.
            answer: "first", "second" or "tie".
            marks: The moments that the rater disliked, each a side and the seconds into the clip,
                such as ("second", 2.4).
        """
        one_of(answer, "answer", ANSWERS)
        entry = self.find(duel)
        if entry is None or entry.withdrawn:
            raise InputError("That duel was undone, or is another study's: ask again.")
        excluded = left_out(self.store.answers())
        moments = checked_marks(marks, self.speech.seconds)
        self._log()
        # A blind duel that was asked before this vote shows a model that is now out of date.
        # It is retracted before the vote is stored, so that a kill in between cannot leave it open.
        stale = self._open_entry(entry.rater, "blind")
        if stale and entry.is_open and entry.question.kind == "vote":
            self.store.retract(stale)
        if not self.store.answer(entry.id, answer, moments):
            return False
        self.refresh()
        for rater in sorted(left_out(self.store.answers()) - excluded):
            message = "%s failed too many attention checks: their votes are kept, but left out."
            log.warning(message, self.store.name(rater))
        self._unlogged = True
        return True

    def undo(self, rater: str = DEFAULT_RATER) -> MotionPair | None:
        """Take back the rater's last answer, if `undoable`, and return that duel to be answered."""
        if (last := self.undoable(rater)) is None:
            return None
        self._log()
        key = self.store.withdraw(last)
        self.refresh()
        return self._show(key, last.question)

    def undoable(self, rater: str) -> Entry | None:
        """The rater's last answer, unless the page has shown what came of it."""
        given = self.answers(rater)
        return given[-1] if given and not given[-1].sealed else None

    def rename(self, rater: str, name: str) -> None:
        """Call a rater `name` from now on. Their answers and their open duel stay theirs."""
        self.store.rename(self.store.identify(rater), name)
        self.refresh()

    def find(self, duel: MotionPair | str) -> Entry | None:
        """The record of a duel, if this study has asked it."""
        key = duel.id if isinstance(duel, MotionPair) else duel
        return next((entry for entry in self.store.entries() if entry.id == key), None)

    def answers(self, rater: str, kind: Kind | None = None) -> list[Entry]:
        """The rater's answers that stand, of one `kind` or of all."""
        rater, given = self.store.identify(rater), self.store.answers()
        return [e for e in given if e.rater == rater and kind in (None, e.question.kind)]

    def counted(self, kind: Kind = "vote") -> list[Entry]:
        """The answers that results rest on: those that are `counted` in the table of votes."""
        given = self.store.answers()
        excluded = exclusions(given)
        return [e for e in given if e.question.kind == kind and e.id not in excluded]

    def raters(self) -> list[Rater]:
        """Each rater's votes, attention checks and agreement with the others."""
        return describe_raters(self.votes())

    def votes(self) -> pd.DataFrame:
        """A row for each answer that stands."""
        return self._table.frame()

    def save(self) -> Path:
        """Write `OUTPUT` and the table of votes into the folder, and return the former's path."""
        self._files.refuse_run()
        self._write_tables()
        self._write_output()
        self._log()
        return self.folder / self.OUTPUT

    def refresh(self) -> None:
        """Bring the folder's tables up to date. If that fails, voting goes on under a warning."""
        try:
            self._write_tables()
        except (InputError, OSError) as error:
            if str(error) != self._trouble:
                log.warning("The votes are safe, but their table is out of date. %s", error)
            self._trouble = str(error)
        else:
            self._trouble = ""

    def close(self) -> None:
        """Close the folder's files. Every vote is safe even if this is never called."""
        self._log()
        self.store.close()
        self._files.close()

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
    def _write_output(self) -> None:
        """Write `OUTPUT` into the folder."""

    @abstractmethod
    def _recognises(self, output: Path) -> bool:
        """Whether the contents of an `OUTPUT` file show that this study wrote it."""

    def _prepare(self, number: int) -> None:  # noqa: B027 (a study may have nothing to prepare)
        """Get ready for `_propose(number)`."""

    def _write_tables(self) -> None:
        self._files.write_table(VOTES_FILE, self.votes())

    def _next_question(self, rater: str) -> Question:
        own = self.answers(rater, "vote")
        if len(own) % SHARED_EVERY == SHARED_EVERY - 1:
            seen = {entry.question.duel_key for entry in own}
            for entry in self.counted():
                if entry.question.duel_key not in seen:
                    return entry.question
        return Question("vote", *self._propose(self._next_number()))

    def _next_number(self) -> int:
        return sum(e.question.kind == "vote" and not e.withdrawn for e in self.store.entries())

    def _clip(self, number: int, clips: int) -> int:
        """Every one of the first `clips` comes once, in a random order, before any comes again."""
        return random.Random(f"{self.seed} clips").sample(range(clips), clips)[number % clips]

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {purpose} {len(self.store.entries())}")

    def _add_question(self, rater: str, question: Question) -> MotionPair:
        question = replace(question, swapped=self._rng("sides").random() < 0.5)
        return self._show(self.store.add(self.store.identify(rater), question), question)

    def _pending(self, rater: str, kind: Kind) -> MotionPair | None:
        entry = self._open_entry(rater, kind)
        return self._show(entry.id, entry.question) if entry else None

    def _open_entry(self, rater: str, kind: Kind) -> Entry | None:
        rater, waiting = self.store.identify(rater), (e for e in self.store.entries() if e.is_open)
        return next((e for e in waiting if (e.rater, e.question.kind) == (rater, kind)), None)

    def _show(self, key: str, question: Question) -> MotionPair:
        sides = (self._perform(candidate, question.clip) for candidate in question.shown)
        (first, left), (second, right) = sides
        bodies = left, right
        return MotionPair(
            key, first, second, question.clip, question.kind, question.expected, bodies, self.speech
        )

    def _log(self) -> None:
        """Show the last answer in TensorBoard. It is put off, so that no rater waits for it."""
        unlogged, self._unlogged = self._unlogged, False
        if not (unlogged and (answers := self.store.answers())):
            return
        last = answers[-1]
        assert last.answer is not None
        curves = {
            "votes/count": len(self.counted()),
            "votes/left_won": SCORES[last.answer],
            "votes/seconds": last.seconds,
        }
        try:
            self._files.log(curves | self._curves(), last.sequence)
        except OSError as error:
            log.warning("The votes are safe, but TensorBoard's curves are out of date. %s", error)


def require_generators(generators: Iterable[object]) -> None:
    if not all(isinstance(generator, Generator) for generator in generators):
        raise InputError("A study needs gesture generators, such as kinesica.load(RUN) gives.")


def fingerprint(generator: Generator) -> str:
    """A checksum of the model's weights, by which a resumed study recognises it.

    The speaker that ships is built at each load, with rounding that depends on the machine and the
    libraries. So only its taste counts, and its settings tell the rest.
    """
    stored = taste_of(generator) if isinstance(generator.model, Speaker) else generator
    return checksum(*(tensor.cpu().numpy() for tensor in stored.state_dict().values()))
