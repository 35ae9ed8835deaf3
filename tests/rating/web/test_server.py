"""`kinesica refine` as a real process, on loopback."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import ifaddr
import pandas as pd
import pytest

import kinesica
from kinesica.rating.web.access import Access
from kinesica.rating.web.schedule import Schedule
from kinesica.rating.web.server import links, serve


@pytest.fixture
def model(generator, tmp_path):
    generator.save(tmp_path / "run" / "model.safetensors")
    return tmp_path / "run"


@pytest.fixture
def start(model, one_file, tmp_path):
    started = []

    def start_server(*overrides):
        paths = f"model={model}", f"input={one_file}", f"study={tmp_path / 'study'}"
        command = [sys.executable, "-m", "kinesica", "refine", *paths, *overrides]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        started.append(server)
        return server, next(line for line in server.stdout if "http" in line).split()[-1]

    yield start_server
    for server in started:
        server.kill()
        server.communicate()


def test_a_browser_finishes_a_study_whose_server_was_killed(start, visit, model, tmp_path):
    plan = "port=0", "votes=4", "blind=1", "check_every=3"
    original, table = (model / "model.safetensors").read_bytes(), tmp_path / "study" / "votes.csv"
    server, link = start(*plan)
    tab = visit(link, "<i>Ana</i>", phone=True)
    tab.answer("ArrowLeft")
    tab.answer("ArrowLeft")
    tab.press("u")
    tab.answer("ArrowRight")

    server.kill()
    server.wait()
    assert list(pd.read_csv(table).answer) == ["first", "second"]
    tab.page.keyboard.press("ArrowDown")
    tab.sees("#trouble", "not answering")
    server, same_link = start(*plan)
    assert same_link == link
    tab.sees("#question", "Attention check")
    tab.finish()
    tab.sees("#blind", "1 duel on unused speech; 95% interval")
    assert tab.page.is_hidden("#trouble")
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360

    server.terminate()
    assert f"kinesica animate model={table.parent} input=" in server.stdout.read()
    votes = pd.read_csv(table)
    assert list(votes[votes.kind != "check"].answer) == ["first", "second", "tie", "first", "first"]
    assert set(votes.rater) == {"<i>Ana</i>"}
    assert kinesica.load(table.parent).controls.values.any()
    assert (model / "model.safetensors").read_bytes() == original


def test_twenty_raters_at_once_lose_no_vote(start, generator, one_file, tmp_path):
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
    with kinesica.Study(generator, one_file, tmp_path / "study", seconds=5) as study:
        for votes in (study.votes(), pd.read_csv(study.folder / "votes.csv")):
            assert votes.groupby("rater").answer.agg(list).to_dict() == acknowledged


def test_a_port_that_was_taken_meanwhile_and_what_the_study_lacks_are_announced(
    generator, one_file, tmp_path, monkeypatch, caplog
):
    server = SimpleNamespace(run=lambda: None)
    monkeypatch.setattr("waitress.create_server", lambda *_, **__: server)
    announced = []
    with kinesica.Study(generator, one_file, tmp_path, tuner="dbgd") as study:
        serve(study, Schedule(4, 12), "127.0.0.1", 0, announced.extend)
        port = urlsplit(announced[0]).port
        with socket.create_server(("127.0.0.1", port)):
            serve(study, Schedule(40, 0), "127.0.0.1", 0, announced.extend)
    assert announced[0] != announced[1]
    blind, checks, moved = caplog.messages
    assert blind.startswith("The blind test has 1 of its 12 duels: a full one takes 240 s")
    assert checks.startswith("No rater can be left out")
    assert moved.startswith(f"Port {port} is taken")


@pytest.mark.parametrize(
    ("host", "names", "expected"),
    [
        ("0.0.0.0", "lo docker0 eth1 wlan0", ["192.168.1.20", "172.17.0.1"]),
        ("::", "lo wlan0", ["[fd00::20]"]),
        ("0.0.0.0", "lo eth1", ["127.0.0.1"]),
    ],
)
def test_a_server_on_every_network_gives_addresses_that_a_phone_can_use(
    host, names, expected, monkeypatch
):
    addresses = {
        "lo": ["127.0.0.1", ("::1", 0, 0)],
        "docker0": ["172.17.0.1"],
        "eth1": ["169.254.3.4"],
        "wlan0": [("fe80::1", 0, 3), ("fd00::20", 0, 0), "192.168.1.20"],
    }
    adapters = [
        ifaddr.Adapter(name, name, [ifaddr.IP(ip, 24, name) for ip in addresses[name]])
        for name in names.split()
    ]
    monkeypatch.setattr("ifaddr.get_adapters", lambda: adapters)
    monkeypatch.setattr("socket.socket", None)
    assert links(Access(host, "key"), 80) == [f"http://{each}:80/key/" for each in expected]


@pytest.mark.parametrize("ranks", [False, True])
def test_the_terminal_shows_no_score_until_a_rater_has_finished(
    cli, make_generator, model, one_file, tmp_path, monkeypatch, ranks
):
    make_generator(1).save(other := tmp_path / "other.safetensors")
    chosen = [f"model=[{model},{other}]"] if ranks else [f"model={model}", "tuner=dbgd"]

    def rate(study, schedule, *_):
        for rater in ("ana", "bo"):
            study.tell(schedule.duel(study, rater), "first")

    def stopped(*plan):
        return cli("refine", *chosen, f"input={one_file}", "study=study", *plan).out

    monkeypatch.setattr("kinesica.commands.refine.serve", rate)
    assert stopped(f"votes={1 + ranks}", "check_every=0").splitlines()[1:3] == [
        "2 votes count.",
        "No rater has finished, so no score is shown. The same command resumes.",
    ]
    # The study remembers how many votes it takes.
    assert ("Elo" if ranks else "The tuned model won") in stopped()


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
