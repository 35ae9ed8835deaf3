"""What tuning and ranking share: asking raters about two motions, and never losing an answer."""

import copy
import logging
import random
import threading
import time
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
from torch.utils.tensorboard import SummaryWriter

from kinesica.base.arguments import one_of, real_number, whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike, checksum, csv_text
from kinesica.base.outputs import manifest_entries, record_output, require_own, write_output
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.tuning.rollouts import ClipRollouts
from kinesica.preference.duel import ANSWERS, SCORES, Answer
from kinesica.rating.counting import exclusions, left_out
from kinesica.rating.speech import Sources, SpeechClips
from kinesica.rating.statistics import Rater, describe_raters
from kinesica.rating.store import SIDES, Entry, Kind, Mark, Question, VoteStore, stored_settings
from kinesica.rating.table import VoteTable
from kinesica.runs.result import CHECKPOINT_FILE, MODEL_FILE, STUDY_FILE, Result

VOTES_FILE = "votes.csv"
DEFAULT_RATER = "you"
LONGEST_NAME = 60
SHARED_EVERY = 5  # one duel in so many is one that another rater has answered, to measure agreement

log = logging.getLogger(__name__)


class NameTakenError(InputError):
    """Another rater has that name."""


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
        self.folder = _study_folder(folder, self.OUTPUT)
        began_with = stored_settings(self.folder / STUDY_FILE).get("speech", {}).get("files", ())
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
        self.store = VoteStore(self.folder / STUDY_FILE, identity | settings)
        self.lock = threading.Lock()
        self._table = VoteTable(self.store, self.speech, self._label)
        self._trouble = ""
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
        excluded, moments = left_out(self.store.answers()), _marks(marks, self.speech.seconds)
        # A blind duel that was asked before this vote shows a model that is now out of date.
        # It goes first, so that no kill leaves it standing.
        stale = self._open_entry(entry.rater, "blind")
        if stale and entry.is_open and entry.question.kind == "vote":
            self.store.retract(stale)
        if not self.store.answer(entry.id, answer, moments):
            return False
        self.refresh()
        for rater in sorted(left_out(self.store.answers()) - excluded):
            message = "%s failed too many attention checks: their votes are kept, but left out."
            log.warning(message, self.store.name(rater))
        self._log(answer, seconds=time.time() - entry.asked)
        return True

    def undo(self, rater: str = DEFAULT_RATER) -> MotionPair | None:
        """Take back the rater's last answer, if `undoable`, and return that duel to be answered."""
        if (last := self.undoable(rater)) is None:
            return None
        key = self.store.withdraw(last)
        self.refresh()
        return self._show(key, last.question)

    def undoable(self, rater: str) -> Entry | None:
        """The rater's last answer, unless the page has shown what came of it."""
        given = self.answers(rater)
        return given[-1] if given and not given[-1].sealed else None

    def rename(self, rater: str, name: str) -> None:
        """Call a rater `name` from now on. Their answers and their open duel stay theirs."""
        rater, holder = self.identify(rater), self.identify(name)
        ids = {entry.rater for entry in self.store.entries()}
        taken = holder != name or name in ids or self.store.name(name) != name
        if taken and holder != rater:
            raise NameTakenError(f"Another rater is called {name}: choose another name.")
        self.store.rename(rater, name)
        self.refresh()

    def identify(self, rater: str) -> str:
        """The id under which a rater's answers are kept, whatever they are called by now."""
        fits = isinstance(rater, str) and rater.strip() and len(rater) <= LONGEST_NAME
        if not fits or {*map(unicodedata.category, rater)} & {"Cc", "Cs", "Zl", "Zp"}:
            raise InputError(f"A rater's name is one line of 1 to {LONGEST_NAME} characters.")
        return self.store.identify(rater)

    def find(self, duel: MotionPair | str) -> Entry | None:
        """The record of a duel, if this study has asked it."""
        key = duel.id if isinstance(duel, MotionPair) else duel
        return next((entry for entry in self.store.entries() if entry.id == key), None)

    def answers(self, rater: str, kind: Kind | None = None) -> list[Entry]:
        """The rater's answers that stand, of one `kind` or of all."""
        rater, given = self.identify(rater), self.store.answers()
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
        _refuse_run(self.folder)
        self._write_tables()
        self._write_output()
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
    def _write_output(self) -> None:
        """Write `OUTPUT` into the folder."""

    @abstractmethod
    def _recognises(self, output: Path) -> bool:
        """Whether the contents of an `OUTPUT` file show that this study wrote it."""

    def _write_tables(self) -> None:
        self._write_table(VOTES_FILE, self.votes())

    def _write_table(self, name: str, table: pd.DataFrame) -> None:
        file, content = self.folder / name, csv_text(table).encode()
        if not (file.is_file() and file.read_bytes() == content):
            with write_output(file) as temporary:
                temporary.write_bytes(content)

    def _claim_outputs(self) -> None:
        """Refuse files that `save` could not replace, before anybody votes.

        Studies of 0.1.0 kept no list of their outputs, so those are known by their contents.
        """
        output, votes = self.folder / self.OUTPUT, self.folder / VOTES_FILE
        unlisted = [f for f in (output, votes) if f.is_file() and not manifest_entries(f)]
        if output in unlisted and self._recognises(output):
            record_output(output)
        if votes in unlisted and self._table.is_in(votes):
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
        question = replace(question, swapped=self._rng("sides").random() < 0.5)
        return self._show(self.store.add(self.identify(rater), question), question)

    def _pending(self, rater: str, kind: Kind) -> MotionPair | None:
        entry = self._open_entry(rater, kind)
        return self._show(entry.id, entry.question) if entry else None

    def _open_entry(self, rater: str, kind: Kind) -> Entry | None:
        rater, waiting = self.identify(rater), (e for e in self.store.entries() if e.is_open)
        return next((e for e in waiting if (e.rater, e.question.kind) == (rater, kind)), None)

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


def require_generators(generators: Iterable[object]) -> None:
    if not all(isinstance(generator, Generator) for generator in generators):
        raise InputError("A study needs gesture generators, such as kinesica.load(RUN) gives.")


def fingerprint(generator: Generator) -> str:
    """What a study knows a model's weights by."""
    return checksum(*(tensor.cpu().numpy() for tensor in generator.state_dict().values()))


def _marks(marks: Any, duration: float) -> list[Mark]:
    """`marks`, checked, each once and in order."""
    try:
        pairs = [(side, seconds) for side, seconds in marks]
    except (TypeError, ValueError):
        raise ArgumentError("marks", 'must be a list of pairs, such as ("first", 2.4).') from None
    checked = {
        Mark(
            one_of(side, "A mark's side", SIDES),
            real_number(seconds, "A mark's time", least=0, most=duration),
        )
        for side, seconds in pairs
    }
    return sorted(checked)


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
