"""A study's duels and answers in SQLite. Each change is on the disk before its method returns."""

import json
import secrets
import sqlite3
import time
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from kinesica.base.errors import InputError
from kinesica.base.files import atomic_write, require_file
from kinesica.preference.duel import Answer
from kinesica.rating.entries import Entry, Mark, Question

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"kine")
# Every study begins in format 1, so a new one and an old one go through the same migrations.
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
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
MIGRATIONS = {
    2: [
        "ALTER TABLE duels ADD marks TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE duels ADD sealed INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE names (rater TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
        "CREATE TABLE notes (subject TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ]
}

LONGEST_NAME = 60


class NameTakenError(InputError):
    """Another rater has that name."""


class VoteStore:
    """Opens the study at `path`, or starts one. An existing one must have the same `settings`.

    A setting that an earlier kinesica did not record is not compared. A study in an earlier format
    is migrated, unless it is refused.
    """

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path = path
        if not path.exists():
            _create(path, settings)
        self._read: tuple[object, list[Entry]] = (None, [])
        # The study's lock keeps threads apart. Each statement commits by itself.
        self._database = _connect(path)
        try:
            with _refusing_damage(path), self._database:
                self._migrate(self._version())
                self._database.execute("SELECT * FROM names, notes LIMIT 0")
                self.entries()
                ((self.secret,),) = self._database.execute("SELECT secret FROM study")
                self._check_settings(_settings(self._database), settings)
        except InputError:
            self.close()
            raise

    def entries(self) -> list[Entry]:
        """Every question in the order asked. Another process's are seen too."""
        state = self._value("PRAGMA data_version"), self._database.total_changes
        if state != self._read[0]:
            rows = self._database.execute(
                "SELECT id, rater, question, crc, asked, answer, answered, turn, withdrawn, "
                "sealed, marks FROM duels ORDER BY number"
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

    def answer(self, key: str, answer: Answer, marks: Sequence[Mark] = ()) -> bool:
        """Store an answer, unless the question has one already or was withdrawn."""
        cursor = self._database.execute(
            "UPDATE duels SET answer = ?, marks = ?, answered = ?, "
            "turn = (SELECT COALESCE(MAX(turn), 0) + 1 FROM duels) "
            "WHERE id = ? AND answer IS NULL AND NOT withdrawn",
            (answer, json.dumps(marks), time.time(), key),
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

    def retract(self, entry: Entry) -> None:
        """Strike out a question that is no longer to be answered."""
        self._database.execute("UPDATE duels SET withdrawn = 1 WHERE id = ?", (entry.id,))

    def seal(self, entries: Iterable[Entry]) -> None:
        """Make some answers final."""
        if keys := [(entry.id,) for entry in entries if not entry.sealed]:
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                self._database.executemany("UPDATE duels SET sealed = 1 WHERE id = ?", keys)

    def name(self, rater: str) -> str:
        """What the rater with this id is called: the id, until they choose a name."""
        return self._value("SELECT name FROM names WHERE rater = ?", rater) or rater

    def identify(self, name: str) -> str:
        """The id under which a rater's answers are kept, given that id or their present name."""
        fits = isinstance(name, str) and name.strip() and len(name) <= LONGEST_NAME
        if not fits or {*map(unicodedata.category, name)} & {"Cc", "Cs", "Zl", "Zp"}:
            raise InputError(f"A rater's name is one line of 1 to {LONGEST_NAME} characters.")
        return self._value("SELECT rater FROM names WHERE name = ?", name) or name

    def rename(self, rater: str, name: str) -> None:
        """Give the rater with this id a name, unless it is another rater's name or id."""
        holder, ids = self.identify(name), {entry.rater for entry in self.entries()}
        taken = holder != name or name in ids or self.name(name) != name
        if taken and holder != rater:
            raise NameTakenError(f"Another rater is called {name}: choose another name.")
        self._database.execute("REPLACE INTO names VALUES (?, ?)", (rater, name))

    def note(self, subject: str, value: Any) -> None:
        """Remember a JSON value for later sessions."""
        if value != self.recall(subject):
            self._database.execute("REPLACE INTO notes VALUES (?, ?)", (subject, json.dumps(value)))

    def recall(self, subject: str) -> Any:
        """What was last noted on `subject`, or None."""
        value = self._value("SELECT value FROM notes WHERE subject = ?", subject)
        return value and json.loads(value)

    def close(self) -> None:
        self._database.close()

    def _value(self, query: str, *parameters: str) -> Any:
        rows = self._database.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def _version(self) -> int:
        """The file's format, once the whole file has proved sound."""
        if self._value("PRAGMA application_id") != APPLICATION_ID:
            raise ValueError("it lacks a study's mark")
        if (version := self._value("PRAGMA user_version")) > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has study format {version}, and this kinesica reads up to "
                f"{FORMAT_VERSION}: upgrade kinesica."
            )
        if self._value("PRAGMA integrity_check") != "ok":
            raise ValueError("SQLite's integrity check failed")
        return int(version)

    def _migrate(self, version: int) -> None:
        """Leaves its transaction open, so that a study that is then refused stays as it was."""
        self._database.execute("PRAGMA synchronous = FULL")
        if version < FORMAT_VERSION:
            self._database.execute("BEGIN IMMEDIATE")
            # Read again, since another process may have migrated it meanwhile.
            for step in range(self._value("PRAGMA user_version") + 1, FORMAT_VERSION + 1):
                for statement in MIGRATIONS.get(step, ()):
                    self._database.execute(statement)
            self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _check_settings(self, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
        changed = [
            f"{name}={began}" if isinstance(began, int | float | str) else f"other {name}"
            for name, value in json.loads(json.dumps(wanted)).items()
            if not agrees(began := stored.get(name, value), value)
        ]
        if changed:
            raise InputError(
                f"The study in {self.path.parent} began with {' and '.join(changed)}: resume it as "
                "it began, or name a new folder."
            )


def stored_settings(path: Path) -> dict[str, Any]:
    """The settings with which the study at `path` began, or none if it is yet to begin."""
    if not path.exists():
        return {}
    with closing(_connect(path)) as database, _refusing_damage(path):
        return _settings(database)


def agrees(began: Any, now: Any) -> bool:
    """Whether two JSON values are equal, but for keys that only one of them has."""
    if isinstance(began, dict) and isinstance(now, dict):
        return all(agrees(began[key], now[key]) for key in began.keys() & now.keys())
    if isinstance(began, list) and isinstance(now, list):
        return len(began) == len(now) and all(map(agrees, began, now))
    return bool(began == now)


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(require_file(path), isolation_level=None, check_same_thread=False)


def _settings(database: sqlite3.Connection) -> dict[str, Any]:
    ((settings,),) = database.execute("SELECT settings FROM study")
    return dict(json.loads(settings))


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (sqlite3.DatabaseError, ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_READONLY"):
            raise InputError(f"{path} is read-only: open a copy that can be written.") from error
        raise InputError(f"{path} is damaged, or is not a study ({cause}).") from error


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
    *state, marks = rest
    entry = Entry(key, rater, Question(**json.loads(question)), *state)
    return replace(entry, marks=tuple(Mark(*mark) for mark in json.loads(marks)))
