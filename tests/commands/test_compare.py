import shutil
import subprocess
from unittest.mock import Mock

import pandas as pd
import pytest

from kinesica.commands.conf import read_goals
from kinesica.runs.result import Result
from kinesica.runs.terminal import print_result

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
    assert r"\textbar{}\$a\_b\$ & 3 & \textbf{1.100{\scriptsize\,$\pm$0.248}}" in latex


def test_crowds_and_gestures_get_a_table_each(cli, sweep, tmp_path):
    Result("finished", {"gesture/auc": 0.6}, "gesture", settings={"takes": 3}).save(sweep / "g")
    outcome = cli("compare", sweep, "-o", "t.md", "-o", "t.tex", "-o", "t.csv")
    assert outcome.out.count("It broke.") == 1
    headers = [line for line in (tmp_path / "t.md").read_text().splitlines() if "| runs" in line]
    assert headers == ["| label | runs | ade ↓ | fde ↓ |", "| runs | gesture/auc ↓ |"]
    assert r"\label{tab:t-gesture}" in (tmp_path / "t.tex").read_text()
    assert pd.read_csv(tmp_path / "t.csv").job.tolist() == ["crowd", "crowd", "gesture"]
    assert "job=gesture" not in cli("compare", sweep, "--metrics", "ade").out


def test_a_browser_shows_the_report_with_its_plots(cli, sweep, tmp_path, page):
    cli("compare", sweep, "-o", "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("td").first.inner_text() == HOSTILE
    assert page.locator("td.best").first.inner_text() == "1.100 ± 0.248"
    drawn = page.evaluate("[...document.images].map(image => [image.alt, image.naturalWidth > 0])")
    assert drawn == [["ade", True], ["fde", True]]


@pytest.fixture
def wide(tmp_path):
    """A sweep with long settings, six headline metrics and a baseline that beats one row."""
    names = ["entropy", "ade", "fde", "min_ade", "min_fde", "kde_nll"]
    for index, strategy in enumerate(["stochastic", "best_single"]):
        for seed in range(2):
            metrics = dict.fromkeys(names, index - 10.5 + seed / 100) | {
                "constant_velocity/ade": -10
            }
            typed = {
                "dataset": "ewap_eth",
                "strategy": strategy,
                "interaction": f"weighted_{index}",
            }
            overrides = [f"{key}={value}" for key, value in typed.items()]
            result = Result("finished", metrics, "crowd", seed, overrides, typed, {"unit": "m"})
            result.save(tmp_path / "wide" / f"{index}-{seed}")
    return tmp_path / "wide"


def test_the_report_says_what_was_run_and_fits_every_screen(cli, wide, tmp_path, page):
    cli("compare", wide, "-o", "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    text = " ".join(page.locator("body").inner_text().split())
    for expected in [
        "dataset=ewap_eth",
        "ade (m) ↓",
        "constant_velocity baseline -10.000",
        "constant_velocity beats 1 of 2 configurations on ade.",
        "The best single path's mean distance from the truth.",
    ]:
        assert expected in text
    assert page.locator("td.beaten").all_inner_texts()[0].startswith("-9.495")
    for width in range(320, 1700, 60):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert width < 1280 or page.locator("th").last.is_visible()


def test_a_narrow_terminal_splits_the_table_and_no_word(cli, wide, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("kinesica.runs.terminal.sys", Mock(**{"stdout.isatty.return_value": True}))
    out = cli("compare", wide).out
    assert max(map(len, out.splitlines())) <= 80
    assert {"constant_velocity", "entropy", "kde_nll"} <= set(out.split())
    assert out.split().count("-10.495") == 6


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("layout", [[], ["--pivot"]])
def test_the_latex_table_fits_a_paper_as_it_is(cli, sweep, wide, tmp_path, layout):
    cli("compare", wide, "-o", "wide.tex", *layout)
    cli("compare", sweep, "-o", "hostile.tex", *layout)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{wide}\input{hostile}\end{document}"
    )
    typeset = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], capture_output=True, text=True
    )
    assert typeset.returncode == 0, typeset.stdout
    assert "Overfull" not in typeset.stdout
    assert r"\newlabel{tab:wide}" in (tmp_path / "paper.aux").read_text()


def test_a_dropped_tuning_is_announced(cli, tmp_path, capsys):
    for seed, kept in enumerate([1.0, 0.0]):
        result = Result("finished", {"gesture/auc": 0.7, "duel_metric/kept": kept}, "gesture", seed)
        result.save(tmp_path / "tuned" / str(seed))
    print_result(result, read_goals())
    assert "validation data, and was dropped" in capsys.readouterr().out
    outcome = cli("compare", "tuned", "-o", "t.md", "-o", "t.tex", "-o", "t.html")
    for text in [outcome.out, *(file.read_text() for file in tmp_path.glob("t.*"))]:
        assert "in 1 of 2 runs, and was dropped" in text


def test_every_headline_metric_is_explained():
    goals = read_goals()
    assert [name for name in goals.headline if not goals.describe(name).meaning] == []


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
