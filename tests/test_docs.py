"""The manual's Python examples run as they are printed, and its links lead somewhere."""

import re
import shutil
from functools import partial
from pathlib import Path

import pytest

import kinesica
from kinesica.gesture.data.audio import read_audio

REPOSITORY = Path(__file__).parents[1]
PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "CHANGELOG.md",
    *sorted(REPOSITORY.glob("docs/*.md")),
]
STORED = REPOSITORY / "tests" / "stored" / "0.1.0"


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def briefly(training=kinesica.MixtureTraining, **settings):
    return training(**settings | {"steps": 20})


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    brief = partial(kinesica.Recipe, batches=2)  # the default would train for a minute
    for name in ("kinesica.Recipe", "kinesica.gesture.training.fit.Recipe"):
        monkeypatch.setattr(name, brief)
    monkeypatch.setattr("kinesica.MixtureTraining", briefly)
    kinesica.simulate_crowd(30).to_frame().to_csv("tracks.csv", index=False)
    for folder in ("RUN", "outputs/speaker"):
        shutil.copytree(STORED / "runs" / "lively", folder)
    read_audio(STORED / "speech.flac").save("speech/talk.wav")
    shutil.copy("speech/talk.wav", "speech.wav")
    names = {}
    for example in examples(page):
        exec(example, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], file
