import pandas as pd
import pytest

from kinesica.runs.result import Result

HOSTILE = "=<img src=x onerror=alert(1)>|$a_b$"


@pytest.fixture
def sweep(tmp_path):
    folder = tmp_path / "sweep"
    for index, name in enumerate([HOSTILE, "plain"]):
        for seed in range(3):
            metrics = {"ade": 1 + index + seed / 10, "fde": 2.0 - index, "extra": 7.0}
            result = Result("finished", metrics, "crowd", seed, settings={"label": name})
            result.save(folder / f"{index}-{seed}")
    Result("failed", overrides=["label=broken"], error="It broke.").save(folder / "failed")
    (folder / "killed" / "tensorboard").mkdir(parents=True)
    (folder / "killed" / "config.yaml").touch()
    (folder / "damaged").mkdir()
    (folder / "damaged" / "result.json").write_text('{"status": "fini')
    return folder


def test_the_terminal_shows_the_grid_and_every_run_that_is_not_in_it(cli, sweep):
    outcome = cli("compare", sweep)
    assert outcome.status == 0
    assert "1.100 ± 0.248 *" in outcome.out
    assert HOSTILE in outcome.out
    for cause in ("label=broken", "It broke.", "interrupted", "damaged"):
        assert cause in outcome.out


def test_each_format_has_the_figures_and_keeps_text_as_text(cli, sweep, tmp_path):
    cli("compare", sweep, "-o", "t.csv", "-o", "t.md", "-o", "t.tex")
    table = pd.read_csv(tmp_path / "t.csv")
    assert table["label"].tolist() == [f"'{HOSTILE}", "plain"]
    assert table["ade"].tolist() == pytest.approx([1.1, 2.1])
    assert table["extra count"].tolist() == [3, 3]
    markdown, latex = (tmp_path / "t.md").read_text(), (tmp_path / "t.tex").read_text()
    assert r"| =\<img src=x onerror=alert(1)\>\|\$a_b\$ | 3 | **1.100 ± 0.248** |" in markdown
    assert r"\textbar{}\$a\_b\$ & 3 & \textbf{1.100 $\pm$ 0.248}" in latex


def test_a_browser_shows_the_report_with_its_plots(cli, sweep, tmp_path, page):
    cli("compare", sweep, "-o", "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("td").first.inner_text() == HOSTILE
    assert page.locator("td.best").first.inner_text() == "1.100 ± 0.248"
    drawn = page.evaluate("[...document.images].map(image => [image.alt, image.naturalWidth > 0])")
    assert drawn == [["ade", True], ["fde", True]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no such folder"),
        (["sweep/failed"], "no finished run"),
        (["sweep", "--metrics", "adee"], "Did you mean 'ade'"),
        (["sweep", "--metrics", "ade,fdee"], "Did you mean 'fde'"),
        (["sweep", "-o", "table.xls"], "Choose from: .csv"),
        (["sweep", "--average", "dataset"], "Choose from: label"),
    ],
)
def test_mistakes_are_named(cli, sweep, arguments, message):
    outcome = cli("compare", *arguments)
    assert outcome.status == 1
    assert message in outcome.err
