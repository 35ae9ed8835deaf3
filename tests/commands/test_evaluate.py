import inspect
import shutil
from pathlib import Path

import pandas as pd
import pytest

import kinesica
from kinesica.commands.conf import read_conf
from kinesica.loading import SHIPPED

HOSTILE = "=<img src=x onerror=alert(1)>$a_b$"


@pytest.fixture(scope="module")
def crowd():
    return kinesica.simulate_crowd(30)


@pytest.fixture
def tracks(cli, crowd):
    crowd.to_frame().to_csv("tracks.csv", index=False)
    return "input=tracks.csv"


def test_the_configs_defaults_are_the_functions():
    config, parameters = read_conf("evaluate/config"), inspect.signature(kinesica.evaluate_site)
    defaults = {n: p.default for n, p in parameters.parameters.items() if p.default is not p.empty}
    assert {name: config[name] for name in defaults} == defaults


def test_a_folder_gets_every_format_with_the_librarys_figures(cli, tracks, crowd, page):
    kinesica.Joint().fit(kinesica.PedestrianGP(), crowd).save(HOSTILE)
    outcome = cli("evaluate", tracks, f"model=[pedestrians,./{HOSTILE}]", "output=out", "ahead=2")
    assert outcome.status == 0, outcome.err
    found = kinesica.evaluate_site({"shipped": kinesica.load("pedestrians")}, crowd, ahead=2)
    table = pd.read_csv("out/report.csv", index_col="model")
    for name in found.table.index:
        assert table.ade[name] == pytest.approx(found.table.ade[name])
        assert table["ade interval"][name] == pytest.approx(found.intervals.ade[name])
        assert f"{table.ade[name]:.3f}"[:-1] in outcome.out
    assert "pedestrians" not in table.index
    assert all("Warning: " in Path(f"out/report.{end}").read_text() for end in ("md", "tex"))
    assert Path("out/flows.png").stat().st_size > 20_000

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(Path("out/report.html").resolve().as_uri())
    assert page.locator(".warning").first.inner_text().startswith(f"./{HOSTILE} was trained on")
    drawn = dict(page.evaluate("[...document.images].map(i => [i.alt, i.naturalWidth])"))
    assert {"Flows", "ade", "gain", "coverage/90"} <= drawn.keys()
    assert all(drawn.values())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_table_written_among_the_tracks_is_not_read_as_tracks(cli, crowd):
    Path("site").mkdir()
    centimetres = crowd.to_frame().assign(x=lambda f: 100 * f.x, y=lambda f: 100 * f.y)
    centimetres.to_csv("site/monday.csv", index=False)
    command = "evaluate", "input=site", "scale=0.01", "output=site/t.csv", "most_cases=20"
    first, second = cli(*command), cli(*command)
    assert (first.status, second.status, first.out) == (0, 0, second.out)
    assert Path("site/t_flows.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("output=tracks.csv", "also an input"),
        ("input=. output=tracks.csv", "also an input"),
        ("model=model.csv output=model.csv", "also an input"),
        ("output=mine.md", "mine_flows.png would be overwritten"),
        ("output=report.xls", "Choose from: .csv"),
        ("output=notes", "is a file"),
        ("picture=flows.gif", "picture's ending"),
        ("model=nowhere", "No model at nowhere"),
        ("ahead=30", "up to 20"),
        ("ahead=20 seen=20", "such as seen="),
        ("labels=[Biker]", "has no effect"),
        ("input=[a,b]", "takes one path"),
    ],
)
def test_a_mistake_gets_one_line_and_no_file_changes(cli, tracks, arguments, message):
    if "model.csv" in arguments:
        shutil.copy(SHIPPED["pedestrians"], "model.csv")
    for name in ("mine_flows.png", "notes"):
        Path(name).write_text("mine")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    outcome = cli("evaluate", tracks, *arguments.split())
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert message in outcome.err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
