import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinesica.base.errors import InputError
from kinesica.rating.store import Question, VoteStore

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
