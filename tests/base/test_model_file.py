import contextlib
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kinesica
from kinesica import InputError
from kinesica.base import model_file
from kinesica.base.model_file import read_model, write_model

WEIGHTS = torch.arange(6.0).reshape(2, 3).T


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    write_model(path, "crowd", {"unit": "m", "step": 0.4}, {"weights": WEIGHTS})
    return path


def test_a_model_comes_back_whole(saved):
    stored = read_model(saved)
    assert (stored.kind, stored.settings) == ("crowd", {"unit": "m", "step": 0.4})
    assert torch.equal(stored.tensors["weights"], WEIGHTS)


@given(st.data())
def test_damage_is_refused_unless_it_changes_nothing(saved, data):
    content = bytearray(saved.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    damaged = saved.with_name("damaged")
    damaged.write_bytes(content[:place])
    with pytest.raises(InputError, match="damaged"):
        read_model(damaged)
    damaged.write_bytes(content)
    with contextlib.suppress(InputError):
        assert read_model(damaged).digest() == read_model(saved).digest()


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        write_model(tmp_path / "new", "crowd", {}, {})
    with pytest.raises(InputError, match=r"format \d.*upgrade"):
        kinesica.load(tmp_path / "new")


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "model.safetensors").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="not a kinesica model"):
        kinesica.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_the_wrong_kind_an_incomplete_model_and_no_model_are_told_apart(saved, tmp_path):
    with pytest.raises(InputError, match="holds a crowd model, where a gesture"):
        kinesica.load(saved, kind="gesture")
    with pytest.raises(InputError, match="complete crowd model"):
        kinesica.load(saved.parent)
    with pytest.raises(InputError, match="No model at"):
        kinesica.load(tmp_path)
