import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinesica.base.errors import InputError
from kinesica.rating.entries import Question
from kinesica.rating.store import VoteStore

QUESTION = Question("vote", 3, [[0.5, -0.25], [0.0, 1.0]], swapped=True)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "study.sqlite"
    store = VoteStore(path, {"seed": 0})
    store.answer(store.add("'; DROP TABLE duels; --", QUESTION), "first")
    store.close()
    return path


def test_an_answer_is_read_back_about_the_contenders_as_proposed(stored):
    store = VoteStore(stored, {"seed": 0})
    (entry,) = store.answers()
    store.close()
    assert (entry.rater, entry.question) == ("'; DROP TABLE duels; --", QUESTION)
    assert (entry.answer, entry.verdict, entry.score) == ("first", "second", 0)


def test_a_study_of_0_1_0_is_migrated_whole_unless_it_is_refused(tmp_path):
    original = Path(__file__).parents[1] / "stored" / "0.1.0" / "study" / "study.sqlite"
    path = Path(shutil.copy(original, tmp_path))
    with pytest.raises(InputError, match="began with seed=0"):
        VoteStore(path, {"seed": 1})
    assert path.read_bytes() == original.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT id, rater, answer, withdrawn, question FROM duels")
        before = [(*row, json.loads(question)) for *row, question in rows]
    for name in ("Anna", "Annie"):
        with closing(VoteStore(path, {"seed": 0})) as store:
            entries = store.entries()
            store.rename("Ann", name)
            assert store.identify(name) == "Ann"
        assert [
            (e.id, e.rater, e.answer, e.withdrawn, asdict(e.question)) for e in entries
        ] == before


@given(st.data())
def test_a_changed_byte_is_refused_or_changes_no_verdict(stored, data):
    content = bytearray(stored.read_bytes())
    content[data.draw(st.sampled_from([at for at, byte in enumerate(content) if byte]))] ^= 0x15
    copy = stored.with_name("copy.sqlite")
    copy.write_bytes(content)
    try:
        store = VoteStore(copy, {"seed": 0})
    except InputError:
        return
    assert [(entry.question, entry.verdict) for entry in store.answers()] == [(QUESTION, "second")]
    store.close()
