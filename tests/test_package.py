import inspect
import re

import pytest

import kinesica


@pytest.mark.parametrize("name", kinesica.__all__)
def test_every_public_name_documents_its_arguments(name):
    public = getattr(kinesica, name)
    if name in ("InputError", "Forecast") or getattr(public, "_is_protocol", False):
        assert public.__doc__  # users do not construct these
        return
    owners = public.__mro__[:-1] if inspect.isclass(public) else [public]
    words = set(re.findall(r"\w+", " ".join(owner.__doc__ or "" for owner in owners)))
    assert set(inspect.signature(public).parameters) <= words


def test_a_run_named_like_the_shipped_model_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pedestrians").mkdir()
    kinesica.load("pedestrians").save("pedestrians/model.safetensors")
    with pytest.raises(kinesica.InputError, match="both a run here and the model that ships"):
        kinesica.load("pedestrians")
    assert kinesica.load("./pedestrians").unit == "m"
