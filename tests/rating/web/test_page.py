"""The voting page in a real browser, against a server in this process, on loopback."""

import shlex
import shutil
from threading import Thread

import pandas as pd
import pytest
from werkzeug.serving import make_server

from kinesica import Ranking, Study
from kinesica.gesture.data.audio import read_audio
from kinesica.rating.web.access import Access
from kinesica.rating.web.app import create_app
from kinesica.rating.web.schedule import Schedule


@pytest.fixture
def study(generator, one_file, speech, tmp_path, request):
    (folder := tmp_path / "speech").mkdir()
    for file in speech.glob("*.wav") if hasattr(request, "param") else [one_file]:
        shutil.copy(file, folder)
    with Study(generator, folder, tmp_path / "my study", tuner="dbgd") as study:
        yield study


with_three_blind_clips = pytest.mark.parametrize("study", ["all speech"], indirect=True)


@pytest.fixture
def host():
    servers = []

    def host_study(study, votes, blind=0, check_every=0):
        app = create_app(study, Schedule(votes, blind, check_every), Access("127.0.0.1", ""))
        servers.append(server := make_server("127.0.0.1", 0, app, threaded=True))
        Thread(target=server.serve_forever, args=[0.05]).start()
        return f"http://127.0.0.1:{server.port}/"

    yield host_study
    for server in servers:
        server.shutdown()


def rate(study, rater, votes, blind=0, verdict="first", checks=()):
    """Answers from Python. `verdict` is about the contenders, whichever way they are shown."""
    for number in range(votes + blind):
        duel = study.ask(rater) if number < votes else study.ask_blind(rater)
        swapped = study.find(duel).question.swapped
        study.tell(duel, "first" if (verdict == "first") != swapped else "second")
    for passes in checks:
        check = study.ask_check(rater)
        study.tell(check, check.expected if passes else "tie")


def table(study):
    return pd.read_csv(study.folder / "votes.csv")


def served(tab, link, rater):
    """The parts of the results that the server gives out, and its status for the table."""
    request = tab.page.request
    results = request.post(f"{link}api/results", data={"rater": rater, "example": 0}).json()
    return set(results), request.get(f"{link}votes.csv").status


def test_agreement_and_votes_leave_out_the_excluded_and_the_blind_test(study, host, visit):
    rate(study, "ana", 5, blind=1, checks=[True, True])
    rate(study, "bo", 5, blind=1, verdict="second", checks=[False, False])
    rate(study, "cy", 5, checks=[True, True])
    rate(study, "cy", 0, blind=1, verdict="second")
    tab = visit(host(study, 5, blind=1), "bo")
    assert tab.raters() == [
        ["ana", "5", "2 of 2", "100%"],
        ["bo (not counted)", "5", "0 of 2", "0%"],
        ["cy", "5", "2 of 2", "100%"],
    ]
    tab.sees("#standing", "missed 2 of 2 attention checks. Your votes are kept on record, but do")
    tab.sees("#learned", "From 10 votes")
    tab.sees("#blind", "won 50%")
    with tab.page.expect_download() as download:
        tab.page.click("#download")
    assert download.value.path().read_text() == (study.folder / "votes.csv").read_text()
    votes = table(study).query("counted and kind == 'vote'")
    shared = votes.pivot(index="duel", columns="rater", values="score").dropna()
    assert (len(votes), shared.to_numpy().tolist()) == (10, [[1, 1]])


@with_three_blind_clips
def test_nothing_unblinds_a_rater_and_what_was_shown_is_final(study, host, visit):
    rate(study, "bo", 2, blind=3)
    rate(study, "ana", 1)
    tab = visit(link := host(study, 2, blind=3), "ana")
    tab.press("b")
    tab.sees("#learned", "so that your blind test stays blind")
    tab.press("b")
    tab.answer()
    tab.answer()
    tab.press("b")
    tab.sees("#count", "Blind test 2 of 3")
    assert tab.page.is_hidden("#results")
    assert served(tab, link, "ana") == ({"votes", "confidence"}, 403)

    assert "blind" in served(tab, link, "bo")[0]
    tab.press("u")
    tab.sees("#trouble", "That answer is final")
    tab.answer()
    tab.sees("#hint", "it cannot be undone")
    tab.answer()
    tab.sees("#blind", "6 duels")
    assert tab.page.is_hidden("#undo")
    assert served(tab, link, "ana")[1] == 200
    assert study.undo("ana") is None


def test_a_ranking_shows_no_score_before_the_end(make_generator, one_file, tmp_path, host, visit):
    with Ranking({"a": make_generator(0), "b": make_generator(1)}, one_file, tmp_path) as ranking:
        rate(ranking, "ana", 2)
    with Ranking({"b": make_generator(1), "a": make_generator(0)}, one_file, tmp_path) as ranking:
        tab = visit(link := host(ranking, 3), "ana")
        tab.press("b")
        assert tab.page.is_hidden("#results")
        assert served(tab, link, "ana") == ({"votes"}, 403)
        tab.answer("ArrowDown")
        best = pd.read_csv(tmp_path / "ranking.csv").iloc[0]
        tab.sees("#ranking tbody tr:first-child", f"a+{best.elo:.0f}")
        assert ranking.undo("ana") is None


def test_a_name_is_only_a_label(study, host, visit):
    rate(study, "bo", 1)
    tab = visit(link := host(study, 5), "x" * 61)
    tab.sees("#trouble", "1 to 60 characters")
    tab.answer()
    tab.call_oneself("bo")
    tab.sees("#trouble", "Another rater is called bo")
    tab.call_oneself("=Ana")
    tab.page.wait_for_url(link)
    tab.page.reload()
    tab.answer()
    tab.sees("#count", "Duel 3 of 5")
    assert list(table(study).rater) == ["bo", "'=Ana", "'=Ana"]

    tab.page.on("dialog", lambda dialog: dialog.accept())
    tab.page.click("#newcomer")
    tab.sees("#count", "Duel 1 of 5")
    tab.wait()
    tab.call_oneself("=Ana")
    tab.sees("#count", "Duel 3 of 5")


def test_a_lone_careless_rater_is_told_and_loses_nothing_unawares(study, host, visit):
    rate(study, "ana", 6, verdict="second", checks=[False])
    tab = visit(host(study, 6, check_every=None), "ana")
    assert tab.page.is_hidden("#standing")
    tab.answer(attentive=False)
    tab.sees("#standing", "missed 2 of 2 attention checks. Your votes count for now")
    assert tab.page.is_hidden("#undo")
    saved = (study.folder / "model.safetensors").read_bytes()
    assert study.best().controls.values.any()

    rate(study, "bo", 1)
    assert table(study).counted.all()
    rate(study, "bo", 5)
    assert [study.save().read_bytes() == saved for _ in range(2)] == [False, False]
    (earlier,) = study.earlier_models()
    assert earlier.read_bytes() == saved
    tab.page.reload()
    tab.sees("#standing", "do not count")
    tab.sees("#caveats", earlier.name)


@with_three_blind_clips
def test_voting_on_supersedes_the_blind_test_in_the_file_too(study, host, visit):
    rate(study, "ana", 1, blind=2)
    rate(study, "ana", 1, blind=1, verdict="second")
    tab = visit(host(study, 2, blind=2), "ana")
    tab.answer("ArrowDown")
    tab.sees("#blind", "won 25%")
    blind = table(study).query("kind == 'blind'")
    assert list(blind.reason.fillna("")) == ["superseded", "superseded", "", ""]
    assert blind[blind.counted].score.mean() == 0.25
    assert blind.head(3).groupby(["speech", "start"]).ngroups == 3


def test_a_double_press_acts_once_and_a_stale_tab_says_so(study, host, visit):
    rate(study, "ana", 3)
    tab = visit(link := host(study, 9), "ana")
    stale = visit(link)
    # However quickly the server answers, the second press comes before the next clip has played.
    tab.page.eval_on_selector("audio", "clip => clip.defaultPlaybackRate = 0")
    tab.page.keyboard.press("ArrowLeft")
    tab.sees("#count", "Duel 5 of 9")
    tab.page.keyboard.press("ArrowLeft")
    tab.page.eval_on_selector("audio", "clip => clip.playbackRate = clip.defaultPlaybackRate = 8")
    tab.wait()
    assert len(table(study)) == 4

    stale.answer("ArrowRight")
    stale.sees("#trouble", "not recorded")
    stale.sees("#count", "Duel 5 of 9")
    assert list(table(study).answer[3:]) == ["first"]

    tab.page.hover("#undo")
    for count in (1, 2):
        tab.page.mouse.down(click_count=count)
        tab.page.mouse.up(click_count=count)
        tab.wait()
    assert len(table(study)) == 3
    tab.page.evaluate("() => { performance.now = () => 1e9; }")
    tab.press("u")
    tab.press("u")
    assert len(table(study)) == 2


def test_moved_speech_plays_on_and_a_clip_that_will_not_play_takes_no_vote(study, host, visit):
    tab = visit(host(study, 9), "ana")
    shutil.rmtree(study.speech.files[0].parent)
    with tab.page.expect_request("**/api/prepare"):
        tab.answer()
    tab.page.route("**/clips/*", lambda route: route.abort())
    tab.answer()
    tab.sees("#silent", "voting waits")
    tab.page.keyboard.press("ArrowLeft")
    tab.page.unroute("**/clips/*")
    tab.page.wait_for_selector("#answers button:enabled")
    assert len(table(study)) == 2


def test_moments_are_marked_by_touch_key_and_mouse_and_can_be_undone(study, host, visit):
    tab = visit(host(study, 9), phone=True, drawn=True)
    page, pins = tab.page, tab.page.locator(".pins button")
    timeline = page.locator("[type=range]").first

    def stop_at(share):
        timeline.tap(position={"x": share * timeline.bounding_box()["width"], "y": 16})

    stop_at(0.5)
    page.tap("[data-side=first] .dislike")
    page.tap("[data-side=second] .dislike")
    stop_at(0.2)
    page.keyboard.press("d")
    stop_at(0.8)
    page.click("[data-side=first] .dislike")
    assert pins.count() == 4
    page.keyboard.press("u")
    page.locator("[data-side=second] .pins button").first.tap()
    page.wait_for_timeout(600)  # for the figures to be drawn, and Undo to take another press
    assert len({*page.eval_on_selector_all("canvas", "all => all.map(c => c.toDataURL())")}) == 2
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#undo").bounding_box()["y"] < 600

    tab.answer()
    marked = table(study)[["first_marks", "second_marks"]].iloc[0]
    assert list(marked) == pytest.approx([2.5, 1], abs=0.2)
    assert pins.count() == 0
    tab.press("u")
    assert (pins.count(), len(table(study))) == (2, 0)


def test_too_little_speech_is_told_and_save_gives_a_command_that_runs(
    generator, one_file, tmp_path, host, visit, cli
):
    read_audio(one_file, 0, 6).save(tmp_path / "Ana's line.wav")
    with Study(generator, tmp_path / "Ana's line.wav", tmp_path / "a, b", tuner="dbgd") as study:
        tab = visit(host(study, 1, blind=12))
        tab.sees("#toggle", "Before and after")
        tab.finish()
        tab.sees("#caveats", "There is no blind test")
        tab.page.click("#save")
        tab.sees("#command", "kinesica animate")
    assert cli(*shlex.split(tab.page.inner_text("#command"))[1:]).status == 0
    assert (study.folder / "tuned.html").exists()
