"""A study's duels and answers in SQLite. Each change is on the disk before its method returns."""

import json
import secrets
import sqlite3
import time
import zlib
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from kinesica.base.errors import InputError
from kinesica.base.files import atomic_write, require_file
from kinesica.preference.duel import SCORES, Answer, opposite

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"kine")
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE study (settings TEXT NOT NULL, secret TEXT NOT NULL);
CREATE TABLE duels (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    rater TEXT NOT NULL,
    question TEXT NOT NULL,
    crc INTEGER NOT NULL,
    asked REAL NOT NULL,
    answer TEXT CHECK (answer IN ('first', 'second', 'tie')),
    answered REAL,
    turn INTEGER UNIQUE,
    withdrawn INTEGER NOT NULL DEFAULT 0
);
"""

Kind = Literal["vote", "check", "blind"]


@dataclass(frozen=True)
class Question:
    """A duel on a clip. The `contenders` are its two candidates, in the order proposed."""

    kind: Kind
    clip: int
    contenders: list[Any]  # in JSON's types
    swapped: bool = False  # whether they are shown the other way round
    expected: Answer | None = None  # what an attention check asks for

    @property
    def shown(self) -> list[Any]:
        """The contenders from left to right."""
        return self.contenders[::-1] if self.swapped else self.contenders

    @cached_property
    def duel_key(self) -> str:
        """The same for two questions that differ only in their sides."""
        return repr((self.kind, self.clip, self.contenders))


@dataclass(frozen=True)
class Entry:
    """A question put to a rater. `sequence` numbers the answers of all raters in order."""

    id: str
    rater: str
    question: Question
    asked: float
    answer: Answer | None
    answered: float | None
    sequence: int | None
    withdrawn: bool

    @property
    def is_open(self) -> bool:
        """Whether it still waits for an answer."""
        return self.answer is None and not self.withdrawn

    @property
    def verdict(self) -> Answer:
        """The answer about the contenders as proposed, whichever way they were shown."""
        assert self.answer is not None
        return opposite(self.answer) if self.question.swapped else self.answer

    @property
    def score(self) -> float:
        """What the candidate that was proposed first earned."""
        return SCORES[self.verdict]


class VoteStore:
    """Opens the study at `path`, or starts one. An existing one must have the same `settings`.

    A setting that an earlier kinesica did not record is not compared.
    """

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path = path
        if not path.exists():
            _create(path, settings)
        self._read: tuple[object, list[Entry]] = (None, [])
        # The study's lock keeps threads apart. Each statement commits by itself.
        self._database = sqlite3.connect(
            require_file(path), isolation_level=None, check_same_thread=False
        )
        try:
            stored, self.secret = self._open()
            self._check_settings(stored, json.loads(json.dumps(settings)))
        except InputError:
            self.close()
            raise

    def entries(self) -> list[Entry]:
        """Every question in the order asked. Another process's are seen too."""
        state = self._value("PRAGMA data_version"), self._database.total_changes
        if state != self._read[0]:
            rows = self._database.execute(
                "SELECT id, rater, question, crc, asked, answer, answered, turn, withdrawn "
                "FROM duels ORDER BY number"
            )
            self._read = state, [_entry(*row) for row in rows]
        return self._read[1]

    def answers(self) -> list[Entry]:
        """The answers that stand, in the order given."""
        given = [entry for entry in self.entries() if entry.answer and not entry.withdrawn]
        return sorted(given, key=lambda entry: entry.sequence or 0)

    def add(self, rater: str, question: Question) -> str:
        """Store a question, and return its id: a random one, which no other study's page knows."""
        key, text = secrets.token_hex(8), json.dumps(asdict(question))
        self._database.execute(
            "INSERT INTO duels (id, rater, question, crc, asked) VALUES (?, ?, ?, ?, ?)",
            (key, rater, text, zlib.crc32(text.encode()), time.time()),
        )
        return key

    def answer(self, key: str, answer: Answer) -> bool:
        """Store an answer, unless the question has one already or was withdrawn."""
        cursor = self._database.execute(
            "UPDATE duels SET answer = ?, answered = ?, "
            "turn = (SELECT COALESCE(MAX(turn), 0) + 1 FROM duels) "
            "WHERE id = ? AND answer IS NULL AND NOT withdrawn",
            (answer, time.time(), key),
        )
        return cursor.rowcount == 1

    def withdraw(self, entry: Entry) -> str:
        """Strike out an answer and its rater's open questions, and put the question again.

        It gets a new id, so that a late copy of the old answer cannot count.
        """
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            self._database.execute(
                "UPDATE duels SET withdrawn = 1 WHERE id = ? OR (rater = ? AND answer IS NULL)",
                (entry.id, entry.rater),
            )
            return self.add(entry.rater, entry.question)

    def close(self) -> None:
        self._database.close()

    def _value(self, query: str) -> Any:
        return self._database.execute(query).fetchall()[0][0]

    def _open(self) -> tuple[dict[str, Any], str]:
        """The study's settings and secret, once the whole file has proved sound."""
        try:
            self._check_format()
            self._database.execute("PRAGMA synchronous = FULL")
            self.entries()
            ((settings, secret),) = self._database.execute("SELECT settings, secret FROM study")
            return dict(json.loads(settings)), secret
        except InputError:
            raise
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{self.path} is damaged, or is not a study ({cause}).") from error

    def _check_format(self) -> None:
        if self._value("PRAGMA application_id") != APPLICATION_ID:
            raise ValueError("it lacks a study's mark")
        if (version := self._value("PRAGMA user_version")) > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has study format {version}, and this kinesica reads up to "
                f"{FORMAT_VERSION}: upgrade kinesica."
            )
        if self._value("PRAGMA integrity_check") != "ok":
            raise ValueError("SQLite's integrity check failed")

    def _check_settings(self, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
        changed = [
            f"{name}={began}" if isinstance(began, int | float | str) else f"other {name}"
            for name, value in wanted.items()
            if not _agrees(began := stored.get(name, value), value)
        ]
        if changed:
            raise InputError(
                f"The study in {self.path.parent} began with {' and '.join(changed)}: resume it as "
                "it began, or name a new folder."
            )


def _agrees(began: Any, now: Any) -> bool:
    """Whether two JSON values are equal, but for keys that only one of them has."""
    if isinstance(began, dict) and isinstance(now, dict):
        return all(_agrees(began[key], now[key]) for key in began.keys() & now.keys())
    if isinstance(began, list) and isinstance(now, list):
        return len(began) == len(now) and all(map(_agrees, began, now))
    return bool(began == now)


def _create(path: Path, settings: dict[str, Any]) -> None:
    with atomic_write(path) as temporary:
        temporary.touch()  # says why a folder is not writable, which SQLite does not
        with closing(sqlite3.connect(temporary)) as database, database:
            database.executescript(SCHEMA)
            secret = secrets.token_urlsafe(24)
            database.execute("INSERT INTO study VALUES (?, ?)", (json.dumps(settings), secret))


@lru_cache(maxsize=1 << 14)  # after a change, only the changed rows are parsed again
def _entry(key: str, rater: str, question: str, crc: int, *rest: Any) -> Entry:
    if zlib.crc32(str.encode(question)) != crc:
        raise ValueError("a duel fails its checksum")
    return Entry(key, rater, Question(**json.loads(question)), *rest)
