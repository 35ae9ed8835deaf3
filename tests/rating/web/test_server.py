"""`kinesica refine` as a real process, on loopback."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import pytest

import kinesica


@pytest.fixture
def model(generator, tmp_path):
    generator.save(tmp_path / "run" / "model.safetensors")
    return tmp_path / "run"


@pytest.fixture
def start(model, speech, tmp_path):
    started = []

    def start_server(*overrides):
        command = [sys.executable, "-m", "kinesica", "refine", f"model={model}", f"input={speech}"]
        server = subprocess.Popen(
            [*command, f"study={tmp_path / 'study'}", *overrides], stdout=subprocess.PIPE, text=True
        )
        started.append(server)
        return server, next(line for line in server.stdout if "http" in line).split()[-1]

    yield start_server
    for server in started:
        server.kill()
        server.communicate()


def test_a_browser_finishes_a_study_whose_server_was_killed(start, page, model, tmp_path):
    plan = "votes=6", "blind=2", "check_every=4"
    original = (model / "model.safetensors").read_bytes()
    server, link = start("port=0", *plan)
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def press(key, count):
        page.keyboard.press(key)
        page.locator("body[aria-busy=false] #count", has_text=count).wait_for()

    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(f"{link}?rater=<i>Ana</i>")
    page.locator("body[aria-busy=false]").wait_for()
    press("ArrowLeft", "Duel 2 of 6")
    press("ArrowLeft", "Duel 3 of 6")
    press("u", "Duel 2 of 6")
    press("ArrowRight", "Duel 3 of 6")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#undo").bounding_box()["y"] < 600
    while not page.evaluate("document.querySelector('audio').currentTime"):
        page.wait_for_timeout(50)
    left, right = page.eval_on_selector_all("canvas", "all => all.map(each => each.toDataURL())")
    assert left != right

    server.kill()
    server.wait()
    page.keyboard.press("ArrowDown")
    page.locator("#trouble", has_text="not answering").wait_for()
    start(f"port={urlsplit(link).port}", *plan)
    page.locator("body[aria-busy=false] #count", has_text="Duel 4 of 6").wait_for()

    press("ArrowLeft", "Duel 5 of 6")
    side = page.inner_text("#question").removeprefix("Attention check: choose ")
    press(f"Arrow{side}", "Duel 5 of 6")
    press("b", "Duel 5 of 6")
    assert "From 4 votes" in page.inner_text("#learned")
    press("b", "Duel 5 of 6")
    for count in ("Duel 6 of 6", "Blind test 1 of 2", "Blind test 2 of 2", "Finished"):
        press("ArrowRight", count)
    assert "2 duels on unused speech; 95% interval" in page.inner_text("#blind")
    page.click("#save")
    page.locator("#saved", has_text="model.safetensors").wait_for()

    votes = pd.read_csv(tmp_path / "study" / "votes.csv")
    answers = votes[votes.kind != "check"].answer
    assert list(answers) == ["first", "second", "tie", "first", *["second"] * 4]
    assert set(votes.rater) == {"<i>Ana</i>"}
    assert kinesica.load(tmp_path / "study").controls.values.any()
    assert (model / "model.safetensors").read_bytes() == original
    assert all(url.startswith((link, "data:")) for url in requested)
    assert not errors


def test_twenty_raters_at_once_lose_no_vote(start, generator, speech, tmp_path):
    server, link = start("port=0")

    def post(route, **body):
        headers = {"Content-Type": "application/json"}
        request = Request(f"{link}api/{route}", json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)

    def rate(number):
        rater, given = f"rater {number}", []
        state = post("next", rater=rater)
        for answer in ("first", "second", "tie")[number % 2 :][:2]:
            state = post("vote", rater=rater, duel=state["duel"]["id"], answer=answer)
            assert state["counted"]
            given.append(answer)
        return rater, given

    with ThreadPoolExecutor(20) as pool:
        acknowledged = dict(pool.map(rate, range(20)))
    server.kill()
    server.wait()
    with kinesica.Study(generator, speech, tmp_path / "study", seconds=5) as study:
        assert study.votes().groupby("rater").answer.agg(list).to_dict() == acknowledged


def test_bad_settings_get_one_line(cli, model, one_file):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for override, message in [
            (f"port={taken.getsockname()[1]}", "port=0 picks a free one"),
            ("host=not_an_address", "must be an IP address"),
            ("votes=0", "votes must be"),
            (f"study={model}", "also an input"),
            (f"model=[{model},{model}]", "two or more different models"),
        ]:
            settings = f"model={model}", f"input={one_file}", "study=study"
            outcome = cli("refine", *settings, override)
            assert outcome.status == 1
            assert message in outcome.err
            assert outcome.err.count("\n") == 1
